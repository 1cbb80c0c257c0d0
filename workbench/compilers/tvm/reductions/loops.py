"""Shortens the loops of a kernel, or replaces one with its first iteration."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import tvm
from tvm import tirx

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing
from workbench.compilers.tvm.reductions.initialization import SkippableStatements


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    entries = editing.roots(module)
    for name, kernel in editing.functions_of(module, tirx.PrimFunc).items():
        skippable = SkippableStatements(kernel, is_entry=name in entries)
        for loop in editing.nodes_of(kernel, tirx.For):
            if not isinstance(loop.extent, tvm.prim.IntImm) or loop.thread_binding is not None:
                continue
            if executed and loop not in skippable:
                continue
            for extent in sorted({1, 2, int(loop.extent) // 2}):
                if 0 < extent < loop.extent.value:
                    yield partial(_with_extent, module, name, loop, extent)


def _with_extent(module: Any, name: str, loop: Any, extent: int) -> Any:
    if extent == 1:
        made = editing.substituted(loop.body, {loop.loop_var: loop.min})
    else:
        made = tirx.For(
            loop_var=loop.loop_var,
            min=loop.min,
            extent=tvm.prim.IntImm(loop.extent.ty.dtype, extent),
            kind=loop.kind,
            body=loop.body,
            annotations=loop.annotations,
            step=loop.step,
        )
    return editing.with_function(module, name, editing.replaced(module[name], loop, made))
