"""A transposed convolution as a plain one, which never multiplies by the zeros between pixels."""

from typing import Any

import numpy as np
from tvm import relax

from workbench.cpu.graph.rewriting import (
    CallRewriter,
    array,
    constant,
    is_constant,
    operator,
    rewriting_pass,
    shape,
)


def DecomposeTransposedConvolution() -> Any:
    """Rewrite `conv2d_transpose` with constant weights as `conv2d` and a pixel shuffle.

    The convolution computes one set of channels for each position within a stride.
    """
    return rewriting_pass("DecomposeTransposedConvolution", _decompose)


def _decompose(graph: CallRewriter, call: Any) -> Any:
    if operator(call) != "nn.conv2d_transpose" or not _is_plain(call):
        return None
    image, weights = call.args
    inputs, outputs, *window = shape(weights)
    strides, padding = list(call.attrs.strides), call.attrs.padding
    taps = [-(-size // stride) for size, stride in zip(window, strides, strict=True)]
    missing = [(0, taps[n] * strides[n] - window[n]) for n in (0, 1)]
    kernel = np.pad(array(weights), [(0, 0), (0, 0), *missing])
    kernel = kernel.reshape(inputs, outputs, taps[0], strides[0], taps[1], strides[1])
    kernel = kernel[:, :, ::-1, :, ::-1].transpose(2, 4, 0, 3, 5, 1).reshape(*taps, inputs, -1)

    # Output pixel y is position (y + padding) % stride of block (y + padding) // stride.
    batch, _, *size = shape(call)
    source = shape(image)[2:]
    blocks = [-(-(size[n] + padding[n]) // strides[n]) for n in (0, 1)]
    before = [taps[n] - 1 for n in (0, 1)]
    after = [max(blocks[n] - source[n], 0) for n in (0, 1)]
    result = graph.emit(
        relax.op.nn.conv2d(
            graph.permute(image, [0, 2, 3, 1]),
            constant(kernel),
            padding=[*before, *after],
            data_layout="NHWC",
            kernel_layout="HWIO",
            out_dtype=call.attrs.out_dtype,
        )
    )
    down, across = shape(result)[1:3]
    result = graph.reshape(result, [batch, down, across, *strides, outputs])
    result = graph.permute(result, [0, 1, 3, 2, 4, 5])
    result = graph.reshape(result, [batch, down * strides[0], across * strides[1], outputs])
    if shape(result)[1:3] != size:
        ends = [padding[n] + size[n] for n in (0, 1)]
        result = graph.emit(relax.op.strided_slice(result, [1, 2], padding[:2], ends))
    return graph.permute(result, [0, 3, 1, 2])


def _is_plain(call: Any) -> bool:
    attrs = call.attrs
    return (
        is_constant(call.args[1])
        and (attrs.data_layout, attrs.kernel_layout, attrs.out_layout) == ("NCHW", "IOHW", "NCHW")
        and (*attrs.dilation, attrs.groups) == (1, 1, 1)
        and min(attrs.padding) >= 0
        and all(isinstance(size, int) for size in shape(call.args[0])[1:])
    )
