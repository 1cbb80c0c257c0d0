"""Reads printed functions as graphs, so that no compiler is needed to show one."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.analysis.dialects import torchscript, tvmscript
from workbench.analysis.dialects.torchscript.naming import NAMING as TORCHSCRIPT_NAMING
from workbench.analysis.dialects.tvmscript.naming import NAMING as TVMSCRIPT_NAMING
from workbench.analysis.diff.naming import NamingRules
from workbench.model.errors import UserError
from workbench.model.graph import Graph
from workbench.model.ir import Function


class Dialect(NamedTuple):
    """A syntax of printed IR. `allocations` is None if its text does not show them."""

    read: Callable[[Function], Graph]
    naming: NamingRules
    allocations: Callable[[Graph], list[int | None]] | None = None


DIALECTS = {
    "tvmscript": Dialect(tvmscript.read, TVMSCRIPT_NAMING, tvmscript.allocations),
    "torchscript": Dialect(torchscript.read, TORCHSCRIPT_NAMING),
}
"""By `Function.dialect`. A run file from a later version may name others."""


def read(function: Function) -> Graph:
    """Read a printed function as a graph.

    Raises UserError if the text cannot be read. Text that is not a function gives an empty graph.
    """
    if function.dialect not in DIALECTS:
        raise UserError(f"This version cannot draw graphs of {function.dialect[:40]} text.")
    return DIALECTS[function.dialect].read(function)


def naming_of(dialect: str) -> NamingRules | None:
    return DIALECTS[dialect].naming if dialect in DIALECTS else None


def lowers(dialect: str) -> bool:
    """Whether lowering can give this dialect's IR kernels and allocations."""
    return dialect not in DIALECTS or DIALECTS[dialect].allocations is not None


def allocations(dialect: str, graph: Graph) -> list[int | None]:
    """The bytes of each allocation in a graph that `read` gave; None where they are not fixed."""
    sizes = DIALECTS[dialect].allocations
    return sizes(graph) if sizes else []
