"""A pipeline built into real passes, with the order in which its hooks will fire."""

from typing import NamedTuple

from workbench.compilers.abilities.building import Building
from workbench.compilers.interface import BuiltPass, Compiler
from workbench.model.building import BUILD
from workbench.model.errors import UserError
from workbench.model.gating import Reason, gate, info_of
from workbench.model.pipeline import Call, SequentialStep, Step
from workbench.model.project import Project
from workbench.model.run import Role


class PlannedPass(NamedTuple):
    """A pass that a Sequential of ours will reach. One with a `reason` fires no hook."""

    name: str
    id: str | None
    role: Role
    step: str
    reason: Reason | None = None
    children: "tuple[PlannedPass, ...] | None" = None


class PipelinePlan(NamedTuple):
    """A pipeline built into real passes, with the passes that each Sequential will reach."""

    root: BuiltPass
    children: tuple[PlannedPass, ...]


def plan(compiler: Compiler, sequential: SequentialStep, project: Project) -> PipelinePlan:
    """Build the pipeline's passes.

    Steps that are switched off are not built, so they need not be valid.
    """
    catalogue, context = compiler.describe(), project.context
    passes: list[BuiltPass] = []
    expected: list[PlannedPass] = []

    def required_id(name: str) -> str | None:
        return catalogue.pass_named(name).id if name in catalogue.pass_names() else None

    for step in sequential.steps:
        if not step.enabled:
            name = info_of(step, catalogue).name
            expected.append(PlannedPass(name, step.id, "step", step.uid, "switched-off"))
            continue
        try:
            built, children = build_step(compiler, step, project)
        except UserError as error:
            raise UserError(f"{step.label}: {error}") from None
        passes.append(built)
        reason = gate(built.info, context)
        if reason is None:
            expected += (
                PlannedPass(name, required_id(name), "required", step.uid)
                for name in built.info.required
            )
        expected.append(PlannedPass(built.info.name, step.id, "step", step.uid, reason, children))
    return PipelinePlan(compiler.sequential(sequential, passes, context), tuple(expected))


def build_step(
    compiler: Compiler, step: Step, project: Project
) -> tuple[BuiltPass, tuple[PlannedPass, ...] | None]:
    """A step's pass, and for a Sequential, the passes that it will reach."""
    if step == BUILD:
        return compiler.ability(Building).build_step(project), None
    if isinstance(step, Call):
        return compiler.build(step, project.context), None
    return plan(compiler, step, project)
