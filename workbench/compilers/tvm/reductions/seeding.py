"""Swaps the weights that have to stay constants for seeded values, which a script can make."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import tvm
from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.export import arrays
from workbench.compilers.tvm import renames
from workbench.compilers.tvm.reductions import editing


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    weights = editing.weights_of(list(editing.functions_of(module).values()))
    own = [
        (seed, weight)
        for seed, weight in enumerate(weights[: arrays.SEEDS])
        if arrays.seed_of(renames.constant_value(weight).numpy()) is None
    ]
    for chunk in editing.chunks(own):
        yield partial(_seeded, module, chunk)


def _seeded(module: Any, weights: Sequence[tuple[int, Any]]) -> Any:
    values = {}
    for seed, weight in weights:
        tensor = renames.constant_value(weight)
        array = arrays.seeded(seed, tuple(tensor.shape), str(tensor.dtype))
        values[weight.__chandle__()] = relax.const(tvm.runtime.tensor(array))
    result = module.clone()
    for var, function in module.functions.items():
        result[var] = editing.with_constants(function, values)
    return result
