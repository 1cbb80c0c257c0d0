"""Turns weights into parameters, which get seeded values like any other input."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    for name, function in editing.roots(module, relax.Function).items():
        for weights in editing.chunks(editing.weights_of(function.body)):
            yield partial(_as_parameters, module, name, weights)


def _as_parameters(module: Any, name: str, weights: Sequence[Any]) -> Any:
    function = module[name]
    taken = {str(var.name) for var in function.params}
    names = (f"w{n}" for n in range(len(weights) + len(taken)) if f"w{n}" not in taken)
    added = {weight.__chandle__(): relax.Var(next(names), weight.ty) for weight in weights}
    body = editing.with_constants(function.body, added)
    made = editing.with_parameters(function, list(added.values()), function.params, body)
    return editing.with_function(module, name, made)
