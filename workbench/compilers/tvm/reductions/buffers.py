"""Turns a kernel's own buffers into parameters, and drops the parameters that it does not use.

A parameter starts with seeded values, so the statements that filled it can then be dropped.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import tvm
from tvm import s_tir, tirx

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    for name, kernel in editing.roots(module, tirx.PrimFunc).items():
        if isinstance(kernel.body, s_tir.SBlockRealize):
            own = [b for b in kernel.body.block.alloc_buffers if b.ty.storage_scope == "global"]
            for buffers in editing.chunks(own):
                yield partial(_as_parameters, module, name, buffers)
        used = set(editing.nodes_of(kernel.body, tvm.ir.Var))
        kept = [p for p in kernel.params if p in used or not isinstance(p.ty, tirx.BufferType)]
        if 0 < len(kept) < len(kernel.params):
            yield partial(_rebuilt, module, name, kept, kernel.body)


def _as_parameters(module: Any, name: str, buffers: Sequence[Any]) -> Any:
    kernel, moved = module[name], set(buffers)
    root = kernel.body.block
    block = s_tir.SBlock(
        iter_vars=root.iter_vars,
        reads=root.reads,
        writes=root.writes,
        name_hint=root.name_hint,
        body=root.body,
        init=root.init,
        alloc_buffers=[buffer for buffer in root.alloc_buffers if buffer not in moved],
        match_buffers=root.match_buffers,
        annotations=root.annotations,
    )
    body = s_tir.SBlockRealize(kernel.body.iter_values, kernel.body.predicate, block)
    return _rebuilt(module, name, [*kernel.params, *buffers], body)


def _rebuilt(module: Any, name: str, parameters: Sequence[Any], body: Any) -> Any:
    kernel = module[name]
    made = tirx.PrimFunc(parameters, body, kernel.ret_type, kernel.attrs)
    return editing.with_function(module, name, made)
