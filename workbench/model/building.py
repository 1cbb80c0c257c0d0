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
    """The project of a run, as the user had it."""
    return replace(project, pipeline=project.pipeline[:-1]) if is_build(project) else project


def with_build(project: Project) -> Project:
    return replace(project, pipeline=(*project.pipeline, BUILD))
