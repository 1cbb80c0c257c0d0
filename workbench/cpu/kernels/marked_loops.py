"""Threads for the loops that `Schedule.parallel` cannot prove safe."""

from typing import Any

import tvm_ffi
from tvm import tirx

from workbench.cpu.rules.row_reduction import PARALLEL_ANNOTATION


def ParallelizeMarkedLoops() -> Any:
    """Make each loop with the annotation `cpu.parallel` a parallel loop.

    `RowReduction` marks its loop over rows when a size is symbolic or leaves part of a vector.
    """

    def parallelize(loop: Any) -> Any:
        if PARALLEL_ANNOTATION not in loop.annotations:
            return loop
        return tirx.For(loop.loop_var, loop.min, loop.extent, tirx.ForKind.PARALLEL, loop.body)

    def transform(func: Any, _mod: Any, _context: Any) -> Any:
        body = tvm_ffi.structural_map(func.body, (tirx.For, parallelize))
        return func if body.same_as(func.body) else func.with_body(body)

    return tirx.transform.prim_func_pass(transform, opt_level=0, name="ParallelizeMarkedLoops")
