"""Reads printed functions as graphs, so that no compiler is needed to show one.

Each module or package here is named after a `Function.dialect` and has a `read` like this one.
"""

import importlib

from workbench.members import names_in
from workbench.model.errors import UserError
from workbench.model.graph import Graph
from workbench.model.ir import Function


def read(function: Function) -> Graph:
    """Raises UserError for text that cannot be read. Text that is no function has no nodes."""
    if function.dialect not in names_in(__name__):
        raise UserError(f"This version cannot draw graphs of {function.dialect[:40]} text.")
    graph: Graph = importlib.import_module(f"{__name__}.{function.dialect}").read(function)
    return graph


def lowers(dialect: str) -> bool:
    """Whether text of this dialect can come to hold kernels and allocations."""
    return dialect not in names_in(__name__) or hasattr(
        importlib.import_module(f"{__name__}.{dialect}"), "allocations"
    )


def allocations(dialect: str, graph: Graph) -> list[int | None]:
    """The bytes of each allocation in a graph that `read` gave; None where they are not fixed.

    A dialect whose text does not show allocations need not have this function.
    """
    sizes = getattr(importlib.import_module(f"{__name__}.{dialect}"), "allocations", None)
    return sizes(graph) if sizes else []
