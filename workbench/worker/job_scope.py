"""Sets a worker up for a job, and finds or makes what the job refers to."""

from msgspec.structs import replace

from workbench.compilers.abilities.evaluation import Evaluation
from workbench.compilers.checks.checking import OutputChecker
from workbench.compilers.interface import Module
from workbench.model.errors import UserError
from workbench.model.project import map_paths
from workbench.model.stored_module import StoredModule
from workbench.protocol.jobs import BuildSpec, JobEnvironment, ModuleRef, SnapshotRef, Workload
from workbench.protocol.messages import LimitsStarted, Progress
from workbench.worker.builds import BuiltModule, build_deployable, build_minimal
from workbench.worker.session import WorkerSession


class JobScope:
    """One job's view of the worker: the compiler with the job's plugins, and the job's store."""

    def __init__(self, session: WorkerSession, environment: JobEnvironment) -> None:
        self._session = session
        self.cache = session.job_cache(environment.store)
        paths = self.cache.local_paths(environment.files)
        project = map_paths(environment.project, lambda name: paths.get(name, name))
        self.project = replace(project, compiler=environment.compiler)
        session.drop_other_registrations(self.project)
        if environment.without_plugins:
            self.compiler = session.compiler_without_plugins(self.project)
        else:
            self.compiler = session.compiler(self.project)
        if (own := self.compiler.describe().versions) != environment.versions:
            raise UserError(
                f"The worker has {_listed(own)}, and the job needs {_listed(environment.versions)}."
            )
        if environment.runs_input:
            session.run_registrations(self.project, self.compiler)

    def restart_limits(self) -> None:
        """Start the request's time limit again, for the next build or run."""
        self._session.link.check()
        self._session.link.send(LimitsStarted())

    def say(self, text: str) -> None:
        self._session.link.send(Progress(text))

    def module(self, reference: ModuleRef) -> Module:
        """The job's module. Clone it before use."""
        if isinstance(reference, SnapshotRef):
            return self._session.module(reference.run, reference.number)
        serializer = self.cache.serializer(self.compiler)
        assert serializer is not None
        return self.cache.modules.get(reference, lambda: serializer.load(reference))

    def store(self, module: Module) -> StoredModule:
        """Put a module where any worker can get it."""
        serializer = self.cache.serializer(self.compiler)
        assert serializer is not None
        stored = serializer.save(module)
        self.cache.modules.put(stored, module)
        return stored

    def checker(self, workload: Workload) -> OutputChecker:
        def make() -> OutputChecker:
            return OutputChecker(
                evaluation=self.compiler.ability(Evaluation),
                project=self.project,
                module=self.module(workload.module),
                store=self.cache.store,
                before_each_run=self.restart_limits,
                default_size=workload.default_size,
            )

        return self.cache.checkers.get(workload, make)

    def built(self, spec: BuildSpec) -> BuiltModule:
        def make() -> BuiltModule:
            checker = self.checker(spec.workload) if spec.to_be_run else None
            module = self.module(spec.module)
            self.restart_limits()
            if checker and spec.mode != "deployable":
                return build_minimal(self.compiler, checker, module, spec.mode == "widened")
            store = self.cache.store
            return build_deployable(self.compiler, checker, module, self.project, spec, store)

        return self.cache.builds.get(spec, make)


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in versions.items())
