"""The ability to make a module smaller, in search of the smallest one with a fault."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

from workbench.compilers.interface import Ability, Module
from workbench.protocol.reduction import REDUCING, ModuleOutline

Edit = Callable[[], Module]
"""Makes a smaller module, and leaves the original as it was. It may raise, or be ill-formed."""


class ModuleReduction(NamedTuple):
    """A way to make a module smaller. `activity` names it in the progress.

    `edits` takes a module and whether it will be executed. If so, no edit may bring in undefined
    behaviour. The same arguments give the same edits, in the same order, in any process.
    """

    activity: str
    edits: Callable[[Module, bool], Iterator[Edit]]
    changes_sizes: bool = False


class Reducing(Ability, ABC):
    """The interface for reducing a module. `reductions` are tried in order."""

    name = REDUCING
    reductions: tuple[ModuleReduction, ...] = ()

    @abstractmethod
    def outline(self, module: Module) -> ModuleOutline: ...
