"""TVM's implementation of the Building ability."""

from collections.abc import Callable, Sequence
from pathlib import Path

import tvm

from workbench.compilers.abilities.building import BuildArtifact, Building
from workbench.compilers.abilities.evaluation import TimedProgram
from workbench.compilers.interface import BuiltPass, Compiler, Module, explain
from workbench.compilers.tvm import contexts, error_names, host_cpu
from workbench.compilers.tvm.building import libraries, listings, programs
from workbench.compilers.tvm.building.lowering import Lowering, as_pass, generate_code, joined
from workbench.model.building import BUILD, GeneratedCode, without_build
from workbench.model.errors import UserError
from workbench.model.gating import PassInfoFields, forecast
from workbench.model.pipeline import Call, walk
from workbench.model.project import Context, Project
from workbench.model.traces.measurement import RpcAddress


class TvmBuilding(Building):
    """The builder of TVM executables.

    It keeps the artifact of the latest Build step, so that reading its code generates none again.
    """

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._latest: BuildArtifact | None = None

    def build(self, module: Module, project: Project) -> BuildArtifact:
        context, lowering = project.context, self._lowering(project)
        try:
            with (
                error_names.restoring(),
                contexts.target_of(context),
                contexts.pass_context(context),
            ):
                lowered = lowering.lower(module.clone())
        except Exception as error:
            raise UserError(f"TVM cannot lower the result. {explain(error)}") from None
        artifact = self._generate(lowered, context)
        return artifact._replace(passes=tuple(lowering.added), kernels=lowering.kernels)

    def build_step(self, project: Project) -> BuiltPass:
        context, lowering = project.context, self._lowering(project)

        def build(module: Module) -> Module:
            self._latest = None
            lowered = lowering.lower(module)
            if executable := generate_code(lowered, contexts.target_of(context)):
                self._latest = BuildArtifact(executable, lowered.clone(), context)
            return lowered

        return BuiltPass(as_pass(BUILD.id, build), PassInfoFields(BUILD.id, 0, ()))

    def joined(self, snapshots: Sequence[Module]) -> Module:
        return joined(snapshots)

    def artifact_of(self, lowered: Module, context: Context) -> BuildArtifact:
        latest = self._latest
        if (
            latest
            and latest.context == context
            and latest.lowered.functions.same_as(lowered.functions)
        ):
            return latest
        return self._generate(lowered, context)

    def code(self, artifact: BuildArtifact) -> list[GeneratedCode]:
        return listings.of(artifact)

    def check_export(self, path: Path) -> None:
        libraries.check(path)

    def export(self, artifact: BuildArtifact, path: Path) -> None:
        libraries.write(artifact, path)

    def why_not_runnable(self, context: Context) -> str | None:
        target = contexts.target_of(context)
        host = contexts.host_of(target)
        if obstacle := host_cpu.why_not_runnable(host):
            return obstacle
        if not tvm.device(target.get_target_device_type()).exist:
            return f"This machine has no {target.kind.name} device that TVM can use."
        return None

    def load(
        self,
        artifact: BuildArtifact,
        exported: Path | None,
        remote: RpcAddress | None,
        say: Callable[[str], None],
    ) -> TimedProgram:
        if remote:
            return programs.load_remotely(artifact, remote, say)
        self.use_threads(artifact.context)
        return programs.load_here(artifact, exported)

    def use_threads(self, context: Context) -> int:
        return host_cpu.use_threads(context.threads or host_cpu.physical_cores())

    def _lowering(self, project: Project) -> Lowering:
        project = without_build(project)
        verdicts = forecast(project, self._compiler.describe())
        ran = [
            step
            for _, step in walk(project.pipeline)
            if isinstance(step, Call) and verdicts[step.uid].reason is None
        ]
        return Lowering(project.context, ran)

    def _generate(self, lowered: Module, context: Context) -> BuildArtifact:
        try:
            with contexts.target_of(context) as target, contexts.pass_context(context):
                return BuildArtifact(generate_code(lowered, target), lowered, context)
        except Exception as error:
            raise UserError(f"TVM cannot generate code for the result. {explain(error)}") from None
