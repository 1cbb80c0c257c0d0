"""Makes the build that a job names: the minimal reference, or the deployable module."""

import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from workbench.compilers.abilities.building import Building
from workbench.compilers.abilities.evaluation import Evaluation, Program
from workbench.compilers.checks.checking import OutputChecker
from workbench.compilers.interface import Compiler, Module, explain
from workbench.model.building import BUILDING
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol.jobs import BuildInfo, BuildSpec
from workbench.storage.content_store import ContentStore

Say = Callable[[str], None]


class BuiltModule(NamedTuple):
    """A finished build. `load` makes it ready to run, which for a board means connecting."""

    info: BuildInfo
    load: Callable[[Say], Program]


def build_minimal(
    compiler: Compiler, checker: OutputChecker, module: Module, widened: bool = False
) -> BuiltModule:
    if cause := checker.why_not_callable(module):
        raise UserError(cause)
    evaluation = compiler.ability(Evaluation)
    if widened and not evaluation.has_16_bit_sums(module):
        raise UserError("It has no 16-bit sum.")
    began = time.perf_counter()
    try:
        program = evaluation.build_widened(module) if widened else evaluation.build(module)
    except Exception as error:
        raise UserError(f"It cannot be built. {explain(error)}") from None
    return BuiltModule(BuildInfo(time.perf_counter() - began), lambda say: program)


def build_deployable(
    compiler: Compiler,
    checker: OutputChecker | None,
    module: Module,
    project: Project,
    spec: BuildSpec,
    store: ContentStore,
) -> BuiltModule:
    """A compiler that generates no code runs its modules as they are, as its minimal build does."""
    if BUILDING not in compiler.describe().abilities and checker and not spec.library:
        return build_minimal(compiler, checker, module)
    building, began = compiler.ability(Building), time.perf_counter()
    artifact = building.build(module, replace(project, pipeline=spec.pipeline))
    info = BuildInfo(
        seconds=time.perf_counter() - began,
        passes=artifact.passes,
        not_runnable=None if spec.remote else building.why_not_runnable(project.context),
        incompatible=checker.why_not_callable(module) if checker else None,
    )
    library = None
    if spec.library:
        library = store.draft(spec.library)
        building.export(artifact, library)
        info = replace(info, library=store.link(library))
    return BuiltModule(info, lambda say: building.load(artifact, library, spec.remote, say))
