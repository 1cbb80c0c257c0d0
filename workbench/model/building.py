"""Building a pipeline's result.

A build is an ordinary run with one more step, which holds whatever lowering is left. So it has a
timeline, snapshots and a failure like any other, and can be reused, replayed and saved.
"""

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.pipeline import Call
from workbench.model.project import Project

BUILDING = "generate code"
"""The name of the ability."""

BUILD = Call("Build", uid="build")
"""It is in no catalogue, and so never in a document."""

LOWER_RELAX = "lower Relax"
BIND_HOST = "bind the host"
LOWER_TIR = "lower TIR"
FINALIZE_HOST = "finalize host"
FINALIZE_DEVICE = "finalize device"
LOWERING_PHASES = (LOWER_RELAX, BIND_HOST, LOWER_TIR, FINALIZE_HOST, FINALIZE_DEVICE)
"""The names of the Sequentials in which the Build step runs the compiler's lowering passes."""

GENERATE_BYTECODE = "VMCodeGen"
GENERATE_CODE = "generate code"
CODEGEN_PHASES = (GENERATE_BYTECODE, GENERATE_CODE)
"""The names of the passes in which the Build step generates code."""


class GeneratedCode(Struct, frozen=True):
    """One generated text. `language` is Pygments' name for it, and `suffix` ends its file.

    `definitions` has the line, from 1, at which each function of the IR does its work.
    """

    title: str
    language: str
    suffix: str
    text: str
    definitions: dict[str, int] = {}
    warning: str = ""


def is_build(project: Project) -> bool:
    return project.pipeline[-1:] == (BUILD,)


def without_build(project: Project) -> Project:
    """The project of a run, without the Build step."""
    return replace(project, pipeline=project.pipeline[:-1]) if is_build(project) else project


def with_build(project: Project) -> Project:
    return replace(project, pipeline=(*project.pipeline, BUILD))
