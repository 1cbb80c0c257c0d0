"""NHWC convolutions as kernels over packed panels, with all pixels as the rows of one product."""

from typing import Any

from tvm import relax, te, tirx

from workbench.cpu.graph import panels
from workbench.cpu.graph.rewriting import CallRewriter, operator, rewriting_pass, shape
from workbench.cpu.processor import Processor


def PackConvolution() -> Any:
    """Legalize NHWC `conv2d` to a kernel whose weights are packed in panels.

    Constant weights are packed at compile time. A depthwise convolution needs no packing, and
    gets a kernel that pads as it reads.
    """
    return rewriting_pass("PackConvolution", _pack)


def is_channels_last_convolution(call: Any) -> bool:
    """Whether this is a `conv2d` in NHWC and HWIO, with a static shape for its weights."""
    if operator(call) != "nn.conv2d":
        return False
    attrs, weights = call.attrs, call.args[1]
    return (
        (attrs.data_layout, attrs.kernel_layout, attrs.out_layout) == ("NHWC", "HWIO", "NHWC")
        and {str(call.ty.dtype), str(weights.ty.dtype)} <= panels.PACKED_DTYPES
        and all(isinstance(size, int) for size in shape(weights))
    )


def padded_pixel(image: Any, n: Any, y: Any, x: Any, channel: Any) -> Any:
    """An element of an NHWC image, or 0 outside it."""
    inside = tirx.all(y >= 0, y < image.shape[1], x >= 0, x < image.shape[2])
    return tirx.if_then_else(inside, image[n, y, x, channel], tirx.const(0, image.dtype))


def _pack(graph: CallRewriter, call: Any) -> Any:
    if not is_channels_last_convolution(call):
        return None
    image, weights = call.args
    attrs, dtype = call.attrs, str(call.ty.dtype)
    kernel_height, kernel_width, inputs, outputs = shape(weights)
    groups = int(attrs.groups)
    if inputs == 1 and outputs == groups > 1:
        return _depthwise(graph, call)
    batch, height, width, _ = shape(call)
    pixels = batch * height * width
    if any(attrs.padding):
        top, left, bottom, right = attrs.padding
        image = graph.emit(relax.op.nn.pad(image, [0, 0, top, bottom, left, right, 0, 0]))
    tile = Processor.of().register_tile(pixels, outputs // groups, dtype)
    matrices = graph.reshape(weights, [kernel_height * kernel_width * inputs, outputs])
    if groups > 1:
        matrices = graph.reshape(matrices, [shape(matrices)[0], groups, outputs // groups])
        matrices = graph.permute(matrices, [1, 0, 2])
    elif (kernel_height, kernel_width, *attrs.strides) == (1, 1, 1, 1):
        rows = graph.reshape(image, [pixels, inputs])
        return graph.reshape(panels.packed_matmul(graph, rows, matrices, tile, dtype), shape(call))

    def compute(x: Any, w: Any, batch: Any, height: Any, width: Any) -> Any:
        ky = te.reduce_axis((0, kernel_height), "ky")
        kx = te.reduce_axis((0, kernel_width), "kx")
        c = te.reduce_axis((0, inputs), "c")

        def element(*index: Any) -> Any:
            *group, pixel, j = index
            row = pixel // width % height * attrs.strides[0] + ky * attrs.dilation[0]
            column = pixel % width * attrs.strides[1] + kx * attrs.dilation[1]
            # Pixels past the end, in the last tile, read the last image again.
            n = tirx.min(pixel // width // height, batch - 1)
            value = x[n, row, column, sum(group) * inputs + c]
            k = (ky * kernel_width + kx) * inputs + c
            weight = w(*group, j // tile[1], k, j % tile[1])
            return te.sum(value.astype(dtype) * weight.astype(dtype), [ky, kx, c])

        extents = [*w.shape[:-3], batch * height * width, outputs // groups]
        return panels.tiled_product(extents, tile, element, "conv2d")

    result = graph.emit_kernel(
        compute,
        image,
        panels.pack(graph, matrices, tile[1]),
        *(batch, height, width),
        name="packed_conv2d",
        op_pattern=panels.OUT_ELEMENTWISE_FUSABLE,
    )
    return graph.reshape(graph.permute(result, [1, 0, 2]) if groups > 1 else result, shape(call))


def _depthwise(graph: CallRewriter, call: Any) -> Any:
    attrs, dtype = call.attrs, str(call.ty.dtype)

    def compute(image: Any, weights: Any, height: Any, width: Any) -> Any:
        ky = te.reduce_axis((0, weights.shape[0]), "ky")
        kx = te.reduce_axis((0, weights.shape[1]), "kx")

        def element(n: Any, y: Any, x: Any, c: Any) -> Any:
            row = y * attrs.strides[0] + ky * attrs.dilation[0] - attrs.padding[0]
            column = x * attrs.strides[1] + kx * attrs.dilation[1] - attrs.padding[1]
            value = padded_pixel(image, n, row, column, c)
            return te.sum(value.astype(dtype) * weights[ky, kx, 0, c].astype(dtype), [ky, kx])

        return te.compute([image.shape[0], height, width, image.shape[3]], element, "depthwise")

    return graph.emit_kernel(
        compute,
        *call.args,
        *shape(call)[1:3],
        name="depthwise_conv2d",
        op_pattern=panels.OUT_ELEMENTWISE_FUSABLE,
    )
