"""The ability to turn a pipeline's result into deployable code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.compilers.abilities.evaluation import TimedProgram
from workbench.compilers.interface import Ability, BuiltPass, Module
from workbench.model.building import BUILDING, GeneratedCode
from workbench.model.project import Context, Project
from workbench.model.traces.measurement import RpcAddress


class BuildArtifact(NamedTuple):
    """The result of a build.

    `executable` is the compiler's own object: for TVM an `Executable`, which is a `VMExecutable`
    if the module has Relax functions. `lowered` is the module that its code was generated from.
    `passes` has the ids of the lowering passes that `Building.build` ran, in order, and
    `kernels` the module of kernels that it gave to the low-level ones.
    """

    executable: Any
    lowered: Module
    context: Context
    passes: tuple[str, ...] = ()
    kernels: Module = None


class Building(Ability, ABC):
    """The interface for building a module as the compiler's own driver would."""

    name = BUILDING

    @abstractmethod
    def build(self, module: Module, project: Project) -> BuildArtifact:
        """Build a module that the project's pipeline gave, resuming where that pipeline stopped.

        For the project's input, pass a project with no pipeline. The module is not changed.
        """

    @abstractmethod
    def build_step(self, project: Project) -> BuiltPass:
        """The same build as a pass, for a run's Build step. It returns the lowered module."""

    @abstractmethod
    def joined(self, snapshots: Sequence[Module]) -> Module:
        """The whole module at a point inside `build_step`, whose passes may see only a part.

        `snapshots` are the step's input, and then the result of each pass up to that point.
        """

    @abstractmethod
    def artifact_of(self, lowered: Module, context: Context) -> BuildArtifact:
        """The artifact for a module that `build_step` returned."""

    @abstractmethod
    def code(self, artifact: BuildArtifact) -> list[GeneratedCode]:
        """The generated code: a device's first, then the host's, then any bytecode."""

    @abstractmethod
    def check_export(self, path: Path) -> None:
        """Raise UserError if `export` is certain to fail, so that nothing is built in vain."""

    @abstractmethod
    def export(self, artifact: BuildArtifact, path: Path) -> None:
        """Write a library that the compiler's runtime loads. A failure leaves `path` as it was."""

    @abstractmethod
    def why_not_runnable(self, context: Context) -> str | None:
        """A sentence on why this machine cannot run code for the target, or None if it can."""

    @abstractmethod
    def load(
        self,
        artifact: BuildArtifact,
        exported: Path | None,
        remote: RpcAddress | None,
        say: Callable[[str], None],
    ) -> TimedProgram:
        """Make a build ready to run: on a board, or here on the context's number of threads.

        With `exported`, what runs here is that file.
        """

    @abstractmethod
    def use_threads(self, context: Context) -> int:
        """Run parallel loops on the context's number of threads, and return the number in use.

        It holds for built code that the calling thread runs from now on.
        """
