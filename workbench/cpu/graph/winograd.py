"""Winograd's F(2x2, 3x3), which takes 16 multiplications for 4 pixels instead of 36.

Larger tiles would save more, but they round worse and spread a NaN to pixels that never read it.
"""

from typing import Any

import numpy as np
from tvm import te, tirx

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
    return graph.emit_kernel(transform_output, products, name="winograd_output", op_pattern=fusable)


def _input_term(index: Any, d: Any) -> Any:
    """Element `index` of (d0 - d2, d1 + d2, d2 - d1, d1 - d3)."""
    first = tirx.Select(index == 3, index - 2, index)
    second = tirx.Select(index == 3, index, 2 - index // 2)
    return d(first) + tirx.Select(index == 1, 1.0, -1.0) * d(second)


def _output_term(index: Any, m: Any) -> Any:
    """Element `index` of (m0 + m1 + m2, m1 - m2 - m3)."""
    return m(index) + tirx.Select(index == 0, 1.0, -1.0) * (m(index + 1) + m(index + 2))
