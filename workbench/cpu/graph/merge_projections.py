"""The projections to q, k and v as one matrix product."""

from typing import Any

import numpy as np
import tvm
from tvm import relax

from workbench.cpu.graph.rewriting import (
    CallRewriter,
    array,
    constant,
    is_constant,
    operator,
    rewrite_calls,
    shape,
)


def MergeProjections(min_products: int = 3) -> Any:
    """Merge products of one tensor with several constant matrices, such as q, k and v.

    The merged product reads its input once and starts the threads once. Its slices fuse with the
    transposes that follow. Shapes must be static. Two products, as in a gated feed-forward block,
    are better left apart, where each fuses with its activation.
    """

    def transform(mod: Any, _context: Any) -> Any:
        merged: dict[Any, Any] = {}

        def rewrite(graph: CallRewriter, call: Any) -> Any:
            if not _is_projection(call) or not isinstance(call.args[0], relax.DataflowVar):
                return None
            source, weights = call.args
            matrices = [c.args[1] for c in graph.consumers(source) if _is_projection(c)]
            if len(matrices) < min_products:
                return None
            if source not in merged:
                joined = np.concatenate([array(matrix) for matrix in matrices], axis=1)
                merged[source] = graph.emit(relax.op.matmul(source, constant(joined)))
            position = next(n for n, matrix in enumerate(matrices) if matrix.same_as(weights))
            start = sum(shape(matrix)[1] for matrix in matrices[:position])
            end = start + shape(weights)[1]
            return relax.op.strided_slice(merged[source], [call.ty.ndim - 1], [start], [end])

        return rewrite_calls(mod, rewrite)

    return tvm.transform.module_pass(transform, opt_level=0, name="MergeProjections")


def _is_projection(call: Any) -> bool:
    if operator(call) != "matmul":
        return False
    source, weights = call.args
    return (
        is_constant(weights)
        and weights.ty.ndim == 2
        and str(source.ty.dtype) == str(weights.ty.dtype) == str(call.ty.dtype)
        and isinstance(call.ty.shape, relax.ShapeExpr)
        and all(isinstance(size, int) for size in shape(call))
    )
