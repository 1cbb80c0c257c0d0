"""Matrix products as kernels over packed panels."""

import math
from typing import Any

from tvm import te

from workbench.cpu.graph import panels
from workbench.cpu.graph.rewriting import (
    CallRewriter,
    is_constant,
    operator,
    permutation,
    rewriting_pass,
    same_shape,
    shape,
)
from workbench.cpu.processor import Processor, estimate

_ROWS_THAT_REPAY_PACKING = 4


def PackMatmul() -> Any:
    """Legalize `matmul` to a kernel whose right operand is packed in panels.

    Constant weights are packed at compile time. The panels are as wide as the register tile of
    the current target.
    """
    return rewriting_pass("PackMatmul", _pack)


def _pack(graph: CallRewriter, call: Any) -> Any:
    if operator(call) != "matmul":
        return None
    left, right = call.args
    dtype = str(call.ty.dtype)
    if right.ty.ndim < 2 or not {dtype, str(right.ty.dtype)} <= panels.PACKED_DTYPES:
        return None
    *batch, depth, columns = shape(right)
    if estimate(*batch) == 1:
        # One matrix serves every batch, so all the rows can share tiles.
        left = graph.reshape(left, [math.prod(shape(left)[:-1]), shape(left)[-1]])
        rank = 2
    else:
        rank = max(left.ty.ndim, right.ty.ndim)
        left = graph.reshape(left, [1] * (rank - left.ty.ndim) + shape(left))
    right_shape = ([1] * rank + [*batch, depth, columns])[-rank:]
    rows = shape(left)[-2]
    if is_constant(right) or estimate(rows) >= _ROWS_THAT_REPAY_PACKING:
        tile = Processor.of().register_tile(rows, columns, dtype)
        result = panels.packed_matmul(graph, left, graph.reshape(right, right_shape), tile, dtype)
    elif (transposed := _transposed(graph, right)) is not None:
        transposed = graph.reshape(transposed, [*right_shape[:-2], columns, depth])
        result = _dot_products(graph, left, transposed, dtype)
    else:
        return None
    return graph.reshape(result, shape(call))


def _transposed(graph: CallRewriter, matrix: Any) -> Any:
    """The tensor of which this one holds the transposed matrices, or None."""
    reshape = graph.producer(matrix, "reshape")
    if reshape is not None and same_shape(shape(reshape.args[0])[-2:], shape(matrix)[-2:]):
        matrix = reshape.args[0]
    transpose, rank = graph.producer(matrix, "permute_dims"), matrix.ty.ndim
    if transpose is not None and permutation(transpose) == [*range(rank - 2), rank - 1, rank - 2]:
        return transpose.args[0]
    return None


def _dot_products(graph: CallRewriter, left: Any, transposed: Any, dtype: str) -> Any:
    """Compute the product as dot products.

    For a few rows, reading the operand in place is cheaper than packing it.
    """

    def compute(a: Any, b: Any) -> Any:
        k = te.reduce_axis((0, a.shape[-1]), "k")

        def element(*index: Any) -> Any:
            *outer, i, j = index
            x, y = a(*panels.broadcast(outer, a), i, k), b(*panels.broadcast(outer, b), j, k)
            return te.sum(x.astype(dtype) * y.astype(dtype), k)

        return te.compute([*panels.batch_shape(a, b), a.shape[-2], b.shape[-2]], element, "dot")

    return graph.emit_kernel(
        compute, left, transposed, name="dot", op_pattern=panels.OUT_ELEMENTWISE_FUSABLE
    )
