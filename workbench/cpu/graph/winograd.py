"""Winograd's F(2x2, 3x3), which takes 16 multiplications for 4 pixels instead of 36.

Larger tiles would save more, but they round worse and spread a NaN to pixels that never read it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tvm import relax, te, tirx

from workbench.cpu.graph import panels
from workbench.cpu.graph.convolution import is_channels_last_convolution, padded_pixel
from workbench.cpu.graph.rewriting import (
    CallRewriter,
    array,
    constant,
    is_constant,
    rewriting_pass,
    shape,
)
from workbench.cpu.processor import Processor, static

_WEIGHT_TRANSFORM = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], "float32")
_OPAQUE = 8
"""The `op_pattern` of a kernel that `FuseOps` leaves by itself."""


def WinogradConvolution(min_channels: int = 32, min_tiles: int = 16) -> Any:
    """Compute float32 3x3 convolutions of stride 1 with Winograd's F(2x2, 3x3).

    It takes NHWC convolutions with constant weights and a static image size. With fewer than
    `min_channels` channels, or `min_tiles` tiles of 2x2 pixels, the transforms and the larger
    weights cost more than they save.
    """

    def rewrite(graph: CallRewriter, call: Any) -> Any:
        if not is_channels_last_convolution(call) or not _is_plain_3x3(call):
            return None
        batch, height, width, outputs = shape(call)
        tiles = (static(batch) or 1) * -(-height // 2) * -(-width // 2)
        if min(shape(call.args[0])[3], outputs) < min_channels or tiles < min_tiles:
            return None
        return _winograd(graph, call)

    return rewriting_pass("WinogradConvolution", rewrite)


def _is_plain_3x3(call: Any) -> bool:
    attrs, weights = call.attrs, call.args[1]
    return (
        is_constant(weights)
        and str(weights.ty.dtype) == str(call.ty.dtype) == "float32"
        and shape(weights)[:2] == [3, 3]
        and (*attrs.strides, *attrs.dilation, attrs.groups) == (1, 1, 1, 1, 1)
        and all(isinstance(size, int) for size in shape(call.args[0])[1:])
    )


def _winograd(graph: CallRewriter, call: Any) -> Any:
    image, weights = call.args
    batch, height, width, outputs = shape(call)
    inputs = shape(image)[3]
    down, across = -(-height // 2), -(-width // 2)
    top, left = call.attrs.padding[:2]

    def transform_input(source: Any) -> Any:
        def element(a: Any, b: Any, n: Any, y: Any, x: Any, c: Any) -> Any:
            def along_row(dy: Any) -> Any:
                row, column = 2 * y + dy - top, 2 * x - left
                return _input_term(b, lambda dx: padded_pixel(source, n, row, column + dx, c))

            return _input_term(a, along_row)

        return te.compute([4, 4, source.shape[0], down, across, inputs], element, "winograd_input")

    def transform_output(products: Any) -> Any:
        def element(n: Any, y: Any, x: Any, c: Any) -> Any:
            def along_row(a: Any) -> Any:
                return _output_term(x % 2, lambda b: products[a, b, n, y // 2, x // 2, c])

            return _output_term(y % 2, along_row)

        return te.compute([products.shape[2], height, width, outputs], element, "winograd_output")

    tiles = batch * down * across
    fusable = panels.OUT_ELEMENTWISE_FUSABLE
    data = graph.emit_kernel(transform_input, image, name="winograd_input", op_pattern=fusable)
    matrices = np.kron(_WEIGHT_TRANSFORM, _WEIGHT_TRANSFORM) @ array(weights).reshape(9, -1)
    products = panels.packed_matmul(
        graph,
        left=graph.reshape(data, [16, tiles, inputs]),
        right=constant(matrices.reshape(16, inputs, outputs)),
        tile=Processor.of().register_tile(tiles, outputs, "float32"),
        dtype="float32",
    )
    products = graph.reshape(products, [4, 4, batch, down, across, outputs])
    kernel = _non_finite_kernel(shape(image), shape(products), top, left)
    products = graph.emit(
        relax.call_tir_inplace(
            graph.builder_.add_func(kernel, "winograd_non_finite"),
            [image, weights, products],
            inplace_indices=2,
            out_ty=products.ty,
        )
    )
    return graph.emit_kernel(transform_output, products, name="winograd_output", op_pattern=fusable)


def _non_finite_kernel(
    image_shape: list[Any], products_shape: list[Any], top: Any, left: Any
) -> Any:
    """A kernel that replaces, in place, the products of each tile that read an infinity or a NaN.

    The transforms would subtract infinities and give NaN. Each corner of a tile's 4x4 products goes
    into only one pixel, so the direct sums are put there, and zeros elsewhere. Between them, the
    corners of any one channel have read all of the tile's input, so only four values are tested.
    """
    batch, height, width, inputs = image_shape
    down, across, outputs = products_shape[3:]
    batch = static(batch) or tirx.Var("batch", "int64")
    image = tirx.decl_buffer([batch, height, width, inputs], "float32", "image")
    weights = tirx.decl_buffer([3, 3, inputs, outputs], "float32", "weights")
    products = tirx.decl_buffer([4, 4, batch, down, across, outputs], "float32", "products")

    def tile(n: Any, y: Any, x: Any) -> Any:
        def clear(a: Any, b: Any, o: Any) -> Any:
            return tirx.BufferStore(products, tirx.const(0, "float32"), [a, b, n, y, x, o])

        def add_term(dy: Any, dx: Any, ky: Any, kx: Any, c: Any, o: Any) -> Any:
            pixel = padded_pixel(image, n, 2 * y + dy + ky - top, 2 * x + dx + kx - left, c)
            term = tirx.Select(dy == dx, 1.0, -1.0) * pixel * weights[ky, kx, c, o]
            corner = 3 * dy, 3 * dx, n, y, x, o
            return tirx.BufferStore(products, products[corner] + term, list(corner))

        corners = sum(products[a, b, n, y, x, 0] for a in (0, 3) for b in (0, 3))
        non_finite = tirx.any(tirx.isnan(corners), tirx.abs(corners) > tirx.max_value("float32"))
        direct = [_loops([4, 4, outputs], clear), _loops([2, 2, 3, 3, inputs, outputs], add_term)]
        return tirx.IfThenElse(non_finite, tirx.SeqStmt(direct), None)

    kernel = tirx.PrimFunc([image, weights, products], _loops([batch, down, across], tile))
    return kernel.with_attr(
        {"op_pattern": _OPAQUE, "tirx.is_scheduled": True, "tirx.noalias": True}
    )


def _loops(extents: Sequence[Any], body: Callable[..., Any]) -> Any:
    """Nested serial loops around the statement that `body` makes of their variables."""
    indices = [tirx.Var(f"i{axis}", "int64") for axis in range(len(extents))]
    statement, zero = body(*indices), tirx.const(0, "int64")
    for index, extent in zip(reversed(indices), reversed(extents), strict=True):
        statement = tirx.For(index, zero, zero + extent, tirx.ForKind.SERIAL, statement)
    return statement


def _input_term(index: Any, d: Any) -> Any:
    """Element `index` of (d0 - d2, d1 + d2, d2 - d1, d1 - d3)."""
    first = tirx.Select(index == 3, index - 2, index)
    second = tirx.Select(index == 3, index, 2 - index // 2)
    return d(first) + tirx.Select(index == 1, 1.0, -1.0) * d(second)


def _output_term(index: Any, m: Any) -> Any:
    """Element `index` of (m0 + m1 + m2, m1 - m2 - m3)."""
    return m(index) + tirx.Select(index == 0, 1.0, -1.0) * (m(index + 1) + m(index + 2))
