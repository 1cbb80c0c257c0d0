"""TVM's implementation of the Reducing ability."""

import math
import re
from typing import Any

import tvm
from tvm import relax, s_tir, tirx

from workbench.compilers.abilities.reducing import Reducing
from workbench.compilers.interface import Module
from workbench.compilers.tvm import renames
from workbench.compilers.tvm.reductions import REDUCTIONS, editing
from workbench.protocol.reduction import ModuleOutline

_MAX_PRINTED_SIZE = 300
_ONLY_GROUP = (tirx.SeqStmt, s_tir.SBlock, s_tir.SBlockRealize)


class TvmReducing(Reducing):
    """The Reducing implementation for TVM."""

    reductions = REDUCTIONS

    def outline(self, module: Module) -> ModuleOutline:
        functions = editing.functions_of(module)
        size = sum(map(_size, functions.values()))
        weights = map(renames.constant_value, editing.weights_of(list(functions.values())))
        types = [var.ty for function in editing.roots(module).values() for var in function.params]
        return ModuleOutline(
            size=size,
            functions=tuple(functions),
            symbols=tuple(str(var.name) for var in editing.nodes_of(types, tvm.ir.Var)),
            weight_elements=sum(math.prod(tensor.shape) for tensor in weights),
            text=_printed(module) if size <= _MAX_PRINTED_SIZE else None,
        )


def _printed(module: Any) -> str:
    """The printed module, without the comments at its top, which only list imports."""
    return re.sub(r"\A(?:#.*\n|\n)+", "", module.script(show_all_ty=False))


def _size(function: Any) -> int:
    """The calls and `if`s of a Relax function, or the statements of a kernel."""
    if isinstance(function, relax.Function):
        values = (binding.value for binding in editing.nodes_of(function, relax.Binding))
        return sum(isinstance(value, tvm.ir.Call | relax.If) for value in values)
    statements = editing.nodes_of(function, tirx.Stmt)
    return sum(not isinstance(statement, _ONLY_GROUP) for statement in statements)
