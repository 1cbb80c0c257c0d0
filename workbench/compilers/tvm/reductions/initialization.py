"""Tells which statements of a kernel can be left out without an uninitialized read.

Such a read would make two correct builds differ, and so pass for a wrong result.
"""

from typing import Any

import tvm
from tvm import s_tir, tirx

from workbench.compilers.tvm import renames
from workbench.compilers.tvm.reductions.editing import nodes_of


class SkippableStatements:
    """The statements of a kernel that may run in part or not at all. Ask with `in`.

    The parameters of an entry function are initialized. Those of a callee may be its outputs.
    """

    def __init__(self, kernel: Any, is_entry: bool) -> None:
        self._skippable = set(kernel.params) if is_entry else set()
        blocks = nodes_of(kernel, s_tir.SBlock)
        has_aliases = nodes_of(kernel, tirx.DeclBuffer) or any(b.match_buffers for b in blocks)
        if not has_aliases and not nodes_of(kernel, tirx.Evaluate):
            read = set(map(renames.buffer_of, nodes_of(kernel, tvm.ir.TensorLoad)))
            self._skippable |= _written(kernel) - read - set(kernel.params)

    def __contains__(self, statement: Any) -> bool:
        has_calls = bool(nodes_of(statement, tirx.Evaluate))
        return not has_calls and _written(statement) <= self._skippable


def _written(root: Any) -> set[Any]:
    return {store.buffer for store in nodes_of(root, tirx.BufferStore)}
