"""Layout conversion to NHWC, where a vector holds neighboring channels of one pixel."""

from typing import Any

from tvm import relax

from workbench.cpu.graph.rewriting import (
    ELEMENTWISE,
    REDUCTIONS,
    CallRewriter,
    has_shape,
    is_tensor,
    operator,
    permutation,
    reduced_axes,
    rewriting_pass,
    same_shape,
    shape,
)

_TO_NHWC = [0, 2, 3, 1]
_TO_NCHW = [0, 3, 1, 2]


def ConvertToChannelsLast() -> Any:
    """Run convolutions in NHWC with HWIO weights, and keep that layout for as long as possible.

    Element-wise operators, pooling, padding, resizing, reductions, slices and concatenation
    follow. Any other operator gets its input transposed back.
    """
    return rewriting_pass("ConvertToChannelsLast", _convert)


def _convert(graph: CallRewriter, call: Any) -> Any:
    name = operator(call)
    if name == "permute_dims":
        return graph.permute(call.args[0], permutation(call))
    if name == "nn.conv1d":
        return _conv1d(graph, call)
    if name == "nn.conv2d":
        return _conv2d(graph, call)
    if name == "concat":
        return _concat(graph, call)
    if not any(_was_channels_last(graph, argument) for argument in call.args):
        return None
    if name in REDUCTIONS:
        return _reduction(graph, call)
    if name == "split":
        return _split(graph, call)
    if name == "reshape":
        return _flatten_pixels(graph, call)
    if not is_tensor(call) or call.ty.ndim != 4:
        return None
    if name in ELEMENTWISE:
        arguments = [_to_nhwc(graph, a) if is_tensor(a) else a for a in call.args]
        converted = relax.Call(call.op, arguments, call.attrs)
    elif _was_channels_last(graph, call.args[0]):
        converted = _spatial(call, _to_nhwc(graph, call.args[0]))
    else:
        return None
    return None if converted is None else graph.permute(graph.emit(converted), _TO_NCHW)


def _was_channels_last(graph: CallRewriter, tensor: Any) -> bool:
    transpose = graph.producer(tensor, "permute_dims")
    return transpose is not None and permutation(transpose) == _TO_NCHW


def _to_nhwc(graph: CallRewriter, tensor: Any) -> Any:
    if not tensor.ty.ndim:
        return tensor
    if tensor.ty.ndim < 4:
        tensor = graph.reshape(tensor, [1] * (4 - tensor.ty.ndim) + shape(tensor))
    return graph.permute(tensor, _TO_NHWC)


def _conv2d(graph: CallRewriter, call: Any) -> Any:
    attrs = call.attrs
    layouts = attrs.data_layout, attrs.kernel_layout, attrs.out_layout
    if any(len(layout) != 4 for layout in layouts) or layouts == ("NHWC", "HWIO", "NHWC"):
        return None
    image = graph.permute(call.args[0], [attrs.data_layout.index(axis) for axis in "NHWC"])
    weights = graph.permute(call.args[1], [attrs.kernel_layout.index(axis) for axis in "HWIO"])
    window = attrs.strides, attrs.padding, attrs.dilation, attrs.groups
    result = relax.op.nn.conv2d(image, weights, *window, "NHWC", "HWIO", "NHWC", attrs.out_dtype)
    return graph.permute(graph.emit(result), ["NHWC".index(axis) for axis in attrs.out_layout])


def _conv1d(graph: CallRewriter, call: Any) -> Any:
    """Rewrite a 1-D convolution as a 2-D one over an image of one row."""
    attrs = call.attrs
    if (attrs.data_layout, attrs.kernel_layout, attrs.out_layout) != ("NCW", "OIW", "NCW"):
        return None
    image, weights = graph.permute(call.args[0], [0, 2, 1]), graph.permute(call.args[1], [2, 1, 0])
    batch, channels, width = shape(call)
    result = relax.op.nn.conv2d(
        graph.reshape(image, [batch, 1, *shape(image)[1:]]),
        graph.reshape(weights, [1, *shape(weights)]),
        strides=(1, attrs.strides[0]),
        padding=(0, attrs.padding[0], 0, attrs.padding[1]),
        dilation=(1, attrs.dilation[0]),
        groups=attrs.groups,
        data_layout="NHWC",
        kernel_layout="HWIO",
        out_dtype=attrs.out_dtype,
    )
    return graph.permute(graph.reshape(graph.emit(result), [batch, width, channels]), [0, 2, 1])


def _concat(graph: CallRewriter, call: Any) -> Any:
    parts = graph.value(call.args[0])
    if not isinstance(parts, relax.Tuple) or call.attrs.axis is None:
        return None
    if not all(map(has_shape, parts.fields)):
        return None
    if not any(_was_channels_last(graph, part) for part in parts.fields):
        return None
    converted = [_to_nhwc(graph, part) for part in parts.fields]
    joined = relax.op.concat(converted, _TO_NCHW[call.attrs.axis])
    return graph.permute(graph.emit(joined), _TO_NCHW)


def _split(graph: CallRewriter, call: Any) -> Any:
    """Rewrite a split as slices, which fuse with their consumers."""
    axis, image = call.attrs.axis, _to_nhwc(graph, call.args[0])
    sizes = [field.shape.values[axis] for field in call.ty.fields]
    start, parts = 0, []
    for size in sizes:
        part = relax.op.strided_slice(
            image, [_TO_NCHW[axis]], [start], [start + size], assume_inbound=True
        )
        parts.append(graph.permute(graph.emit(part), _TO_NCHW))
        start += size
    return relax.Tuple(parts)


def _reduction(graph: CallRewriter, call: Any) -> Any:
    axes = reduced_axes(call)
    reduce = getattr(relax.op, operator(call))
    reduced = reduce(_to_nhwc(graph, call.args[0]), [_TO_NCHW[a] for a in axes], keepdims=True)
    return graph.reshape(graph.permute(graph.emit(reduced), _TO_NCHW), shape(call))


def _flatten_pixels(graph: CallRewriter, call: Any) -> Any:
    """The reshape to (N, C, H * W) of a patch embedding, which a transpose usually follows."""
    batch, channels, height, width = shape(call.args[0])
    if not same_shape(shape(call), [batch, channels, height * width]):
        return None
    rows = graph.reshape(_to_nhwc(graph, call.args[0]), [batch, height * width, channels])
    return graph.permute(rows, [0, 2, 1])


def _spatial(call: Any, image: Any) -> Any:
    """The same call on an NHWC image, or None for an operator that is not known."""
    name, attrs, nn = operator(call), call.attrs, relax.op.nn
    if name == "nn.pad":
        widths = [attrs.pad_width[2 * axis + side] for axis in _TO_NHWC for side in (0, 1)]
        return nn.pad(image, widths, attrs.pad_mode, attrs.pad_value)
    if name == "nn.prelu" and attrs.axis == 1:
        return nn.prelu(image, call.args[1], axis=3)
    if name == "strided_slice" and isinstance(call.args[1], relax.Tuple):
        axes = relax.Tuple([relax.prim_value(_TO_NCHW[int(a)]) for a in call.args[1].fields])
        return relax.Call(call.op, [image, axes, *call.args[2:]], attrs)
    if {getattr(attrs, "layout", None), getattr(attrs, "out_layout", "NCHW")} != {"NCHW"}:
        return None
    if name in ("nn.max_pool2d", "nn.avg_pool2d"):
        window = attrs.pool_size, attrs.strides, attrs.padding, attrs.dilation
        pool = nn.max_pool2d if name == "nn.max_pool2d" else nn.avg_pool2d
        return pool(image, *window, attrs.ceil_mode, attrs.count_include_pad, layout="NHWC")
    if name == "nn.adaptive_avg_pool2d":
        if same_shape(shape(call)[2:], [1, 1]):
            return relax.op.mean(image, [1, 2], keepdims=True)
        return nn.adaptive_avg_pool2d(image, attrs.output_size, layout="NHWC")
    if name == "image.resize2d":
        return relax.op.image.resize2d(
            image,
            call.args[1],
            roi=[float(edge) for edge in attrs.roi],
            layout="NHWC",
            method=attrs.method,
            coordinate_transformation_mode=attrs.coordinate_transformation_mode,
            rounding_method=attrs.rounding_method,
            cubic_alpha=attrs.cubic_alpha,
            cubic_exclude=attrs.cubic_exclude,
            extrapolation_value=attrs.extrapolation_value,
            out_dtype=attrs.out_dtype,
        )
    return None
