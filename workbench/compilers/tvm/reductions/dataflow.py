"""Keeps some bindings of a Relax function. What fed them becomes its parameters.

def main(x):                        def main(a):
    a = R.exp(x)                        b = R.tanh(a)
    b = R.tanh(a)            ->         return b
    return R.add(b, x)
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import Any

import tvm
from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing

_MIN_WINDOW = 6
_SMALL_WINDOW = 32
_SMALL_WINDOWS = 8


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    for name, function in editing.roots(module, relax.Function).items():
        bindings = [binding for block in function.body.blocks for binding in block.bindings]
        # Without a call that only fills a tensor, that tensor would be read uninitialized.
        if executed and any(_gives_nothing(binding.var) for binding in bindings):
            continue
        cut, count = partial(_cut, module, name), len(bindings)
        for window in _windows(count):
            yield partial(cut, window)
        for dropped in editing.chunks(range(count)):
            if len(dropped) < count:
                yield partial(cut, range(dropped[0]), range(dropped[-1] + 1, count))
        if count and not set(function.params) <= set(relax.analysis.free_vars(function.body)):
            yield partial(cut, range(count))


def _gives_nothing(var: Any) -> bool:
    return isinstance(var.ty, tvm.ir.TupleType) and not var.ty.fields


def _windows(count: int) -> Iterator[range]:
    """Overlapping runs of bindings, the short ones first since they are the quickest to try."""

    def of_size(size: int) -> Iterator[range]:
        starts = [*range(0, count - size, size * 3 // 4), count - size]
        return (range(start, start + size) for start in starts)

    if count // 16 > 2 * _SMALL_WINDOW:  # A fault of every layer shows in the first one.
        yield from islice(of_size(_SMALL_WINDOW), _SMALL_WINDOWS)
    for size in sorted({max(count // parts, _MIN_WINDOW) for parts in (16, 4, 2)}):
        if size < count:
            yield from of_size(size)


def _cut(module: Any, name: str, *parts: Sequence[int]) -> Any:
    function = module[name]
    blocks = list(function.body.blocks)
    placed = [(n, binding) for n, block in enumerate(blocks) for binding in block.bindings]
    kept = [placed[position] for part in parts for position in part]
    defined = dict.fromkeys(binding.var for _, binding in kept)
    used = dict.fromkeys(v for _, b in kept for v in relax.analysis.free_vars(b.value))
    returned = set(relax.analysis.free_vars(function.body.body))
    outputs = [
        var for var in defined if var in returned or not (var in used or _gives_nothing(var))
    ]
    inputs = [b.var for _, b in placed if b.var in used and b.var not in defined]
    # Neither a parameter nor a result may be a DataflowVar.
    renewed = {var: relax.Var(str(var.name), var.ty) for var in (*inputs, *outputs)}
    results = [renewed[var] for var in outputs]
    new_blocks = [
        type(blocks[n])([editing.substituted(binding, renewed) for _, binding in group])
        for n, group in groupby(kept, key=lambda pair: pair[0])
    ]
    made = editing.with_parameters(
        function,
        added=[renewed[var] for var in inputs],
        kept=[var for var in function.params if var in used],
        body=relax.SeqExpr(new_blocks, results[0] if len(results) == 1 else relax.Tuple(results)),
    )
    return editing.with_function(module, name, made)
