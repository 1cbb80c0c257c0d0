"""Lets `FuseOps` put a whole softmax or norm in one kernel, however the model spells it."""

from typing import Any

import tvm
from tvm import tirx

from workbench.cpu.rules.blocks import Declined, KernelBlock, read_blocks, uses

_INJECTIVE = 2


def AnnotateRowReductions() -> Any:
    """Give kernels that reduce along the last axis the `op_pattern` of an injective operator.

    `FuseOps` then fuses them with the operators before and after them. Run it after
    `AnnotateTIROpPattern`.
    """

    def transform(func: Any, _mod: Any, _context: Any) -> Any:
        if int(func.attrs.get("op_pattern", 0)) > _INJECTIVE and _reduces_rows(func):
            return func.with_attr("op_pattern", _INJECTIVE)
        return func

    return tirx.transform.prim_func_pass(transform, opt_level=0, name="AnnotateRowReductions")


def _reduces_rows(func: Any) -> bool:
    try:
        blocks = read_blocks(tvm.s_tir.Schedule(func))
    except Declined:
        return False
    reductions = [block for block in blocks if block.reduced]
    return bool(reductions) and all(
        block.reduces_rows() and _reduces_one_tensor(block) for block in reductions
    )


def _reduces_one_tensor(block: KernelBlock) -> bool:
    """Whether the block reduces a single tensor, unlike a product, which reads two."""
    var = block.reduced[-1].var
    return len({load.source for load in block.loads if uses(load.indices, var)}) == 1
