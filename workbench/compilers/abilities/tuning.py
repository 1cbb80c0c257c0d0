"""The ability to search for faster schedules of kernels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from workbench.compilers.interface import Ability, Module
from workbench.model.project import Context
from workbench.model.stored_module import StoredModule
from workbench.model.traces.trace import Trace
from workbench.model.tuning import TUNING
from workbench.protocol.tuning import KernelListing, NextCandidates


class Tuning(Ability, ABC):
    """The interface to the compiler's own search. It proposes schedules, and measures none."""

    name = TUNING

    @abstractmethod
    def on_this_machine(self, context: Context) -> tuple[str, int]:
        """The target and the number of threads, in a form that means the same on any machine."""

    @abstractmethod
    def kernels(
        self, module: Module, context: Context, store: Callable[[Module], StoredModule]
    ) -> KernelListing: ...

    @abstractmethod
    def next_candidates(self, request: NextCandidates, kernel: Module) -> Sequence[Trace]: ...

    @abstractmethod
    def scheduled(self, kernel: Module, trace: Trace) -> Module:
        """The kernel with the trace applied, marked so that no later pass schedules it again."""
