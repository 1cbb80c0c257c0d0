"""The packed form of a product's right operand, and the kernel that multiplies by it.

A (K, N) matrix is cut into panels as wide as the register tile, and stored as (panels, K, width),
so that the innermost loop reads memory in order. The product is computed for whole tiles, which
may reach past the last row and column. That leaves the innermost loop without a condition.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tvm import te, tirx

from workbench.cpu.graph.rewriting import CallRewriter, array, constant, is_constant, shape
from workbench.cpu.processor import static

OUT_ELEMENTWISE_FUSABLE = 4
"""The `op_pattern` with which `FuseOps` appends element-wise operators to a kernel."""

PACKED_DTYPES = frozenset({"float16", "float32", "float64", "int8", "uint8", "int32", "int64"})


def round_up(extent: Any, multiple: int) -> Any:
    """In the form for which TVM can prove that the result is at least a symbolic `extent`."""
    return ((extent - 1) // multiple + 1) * multiple


def clamp(index: Any, extent: Any, multiple: int) -> Any:
    """An index that runs to `round_up(extent, multiple)`, held below `extent`."""
    size = static(extent)
    if multiple == 1 or (size is not None and size % multiple == 0):
        return index
    return tirx.min(index, extent - 1)


def pack(graph: CallRewriter, matrix: Any, width: int) -> Any:
    """(..., K, N) as (..., panels, K, width). A constant is packed now, the rest by a kernel."""
    if is_constant(matrix):
        values = array(matrix)
        if missing := -values.shape[-1] % width:
            values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)])
        return constant(values.reshape(*values.shape[:-1], -1, width).swapaxes(-2, -3))

    def compute(source: Any) -> Any:
        *batch, depth, columns = source.shape

        def element(*index: Any) -> Any:
            *outer, panel, k, lane = index
            return source(*outer, k, clamp(panel * width + lane, columns, width))

        return te.compute([*batch, (columns + width - 1) // width, depth, width], element, "panels")

    return graph.emit_kernel(compute, matrix, name="pack")


def tiled_product(
    extents: Sequence[Any], tile: tuple[int, int], element: Callable[..., Any], name: str
) -> Any:
    """The TE of a result (..., rows, columns). `element` is asked for whole tiles."""
    *batch, rows, columns = extents
    height, width = tile
    tiles = te.compute(
        [*batch, round_up(rows, height), round_up(columns, width)],
        element,
        name,
    )
    return te.compute(extents, lambda *index: tiles(*index), "result")


def packed_matmul(
    graph: CallRewriter, left: Any, right: Any, tile: tuple[int, int], dtype: str
) -> Any:
    """(..., M, K) times (..., K, N). Both have the same rank, and batch axes of 1 broadcast."""
    width = tile[1]

    def compute(a: Any, b: Any, columns: Any) -> Any:
        k = te.reduce_axis((0, a.shape[-1]), "k")

        def element(*index: Any) -> Any:
            *outer, i, j = index
            x = a(*broadcast(outer, a), clamp(i, a.shape[-2], tile[0]), k)
            y = b(*broadcast(outer, b), j // width, k, j % width)
            return te.sum(x.astype(dtype) * y.astype(dtype), k)

        return tiled_product([*batch_shape(a, b), a.shape[-2], columns], tile, element, "matmul")

    return graph.emit_kernel(
        compute,
        left,
        pack(graph, right, width),
        shape(right)[-1],
        name="packed_matmul",
        op_pattern=OUT_ELEMENTWISE_FUSABLE,
    )


def broadcast(index: Sequence[Any], tensor: Any) -> list[Any]:
    """The leading indices of a tensor whose axes of extent 1 are broadcast."""
    return [0 if static(size) == 1 else i for i, size in zip(index, tensor.shape, strict=False)]


def batch_shape(left: Any, right: Any) -> list[Any]:
    pairs = zip(left.shape[:-2], right.shape, strict=False)
    return [second if static(first) == 1 else first for first, second in pairs]
