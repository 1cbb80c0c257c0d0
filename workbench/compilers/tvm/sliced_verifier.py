"""Verifies long Relax functions in linear time.

Outside dataflow blocks, the time of TVM's check of types grows with the square of the number of
bindings. So scopes are checked on the whole module, and types on slices of each long function.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tvm
from tvm import relax

from workbench.compilers.tvm import verifier

SLICE_BINDINGS = 400


def verify(module: Any) -> None:
    """Raises if the module is ill-formed, with TVM's own message on the whole module."""
    long = {var for var, function in module.functions.items() if _is_long(function)}
    if long and _slices_are_well_formed(module, long):
        verifier.verify_kernels(module)
    else:
        verifier.verify(module)


def _is_long(function: Any) -> bool:
    if not isinstance(function, relax.Function):
        return False
    blocks = function.body.blocks
    if any(isinstance(block, relax.DataflowBlock) for block in blocks):
        return False
    return sum(len(block.bindings) for block in blocks) > 2 * SLICE_BINDINGS


def _slices_are_well_formed(module: Any, long: set[Any]) -> bool:
    others = {var: f for var, f in module.functions.items() if var not in long}
    with suppress(Exception):
        relax.analysis.well_formed(module, check_ty=False)
        for var in long:
            for function in _slices(module[var]):
                functions = {**others, tvm.ir.GlobalVar(var.name_hint): function}
                relax.analysis.well_formed(
                    tvm.IRModule(functions, attrs=module.attrs, global_infos=module.global_infos)
                )
        return True
    return False


def _slices(function: Any) -> Iterator[Any]:
    """Each takes as parameters the earlier variables that it uses, or that may define a size."""
    bindings = [binding for block in function.body.blocks for binding in block.bindings]
    earlier: set[Any] = set()
    defining = list(function.params)
    for start in range(0, len(bindings), SLICE_BINDINGS):
        part = bindings[start : start + SLICE_BINDINGS]
        is_last = start + SLICE_BINDINGS >= len(bindings)
        result = function.body.body if is_last else relax.const(0)
        body = relax.SeqExpr([relax.BindingBlock(part)], result)
        relax.expr._update_type(body, function.body.ty if is_last else result.ty)
        used = [var for var in relax.analysis.free_vars(body) if var in earlier]
        yield relax.Function(
            params=list(dict.fromkeys([*defining, *used])),
            body=body,
            ret_ty=function.ret_ty if is_last else None,
            is_pure=function.is_pure,
            attrs=function.attrs,
        )
        earlier.update(binding.var for binding in part)
        defining += (binding.var for binding in part if isinstance(binding, relax.MatchCast))
