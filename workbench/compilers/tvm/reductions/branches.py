"""Replaces an `if` of a Relax function with one of its branches."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    for name, function in editing.functions_of(module, relax.Function).items():
        if name in editing.callees_of(function):  # Its condition ends the recursion.
            continue
        for choice in editing.nodes_of(function, relax.If):
            for branch in (choice.true_branch, choice.false_branch):
                yield partial(_taking, module, name, choice, branch)


def _taking(module: Any, name: str, choice: Any, branch: Any) -> Any:
    nested = editing.replaced(module[name], choice, branch)
    return relax.transform.Normalize()(editing.with_function(module, name, nested))
