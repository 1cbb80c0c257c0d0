"""Batch norm at inference is a scale and a shift, and the scale can go into the weights."""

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
)


def FoldBatchNorm() -> Any:
    """Replace an inference batch norm with constant statistics by a scale and a shift.

    After a convolution with constant weights, with or without a bias, the scale is folded into
    the weights.
    """
    return rewriting_pass("FoldBatchNorm", _fold)


def _fold(graph: CallRewriter, call: Any) -> Any:
    if operator(call) != "nn.batch_norm" or call.attrs.training:
        return None
    data, *parameters = call.args
    if not all(map(is_constant, parameters)):
        return None
    gamma, beta, mean, variance = (array(p).astype("float64") for p in parameters)
    attrs, dtype = call.attrs, data.ty.dtype
    axis = attrs.axis % data.ty.ndim
    per_channel = [-1] + [1] * (data.ty.ndim - axis - 1)
    with np.errstate(all="ignore"):
        scale = (gamma if attrs.scale else 1.0) / np.sqrt(variance + attrs.epsilon)
        shift = ((beta if attrs.center else 0.0) - mean * scale).reshape(per_channel)
    if not (np.isfinite(scale).all() and np.isfinite(shift).all()):
        return None

    source, bias = data, 0.0
    add = graph.producer(data, "add")
    if add is not None and graph.used_once(data) and is_constant(add.args[1]):
        source, bias = add.args[0], array(add.args[1])
    convolution = graph.producer(source, "nn.conv2d")
    if graph.used_once(source) and _takes_scale(convolution, axis, scale.size):
        image, weights = convolution.args
        weights = constant(array(weights) * scale.reshape(-1, 1, 1, 1), weights.ty.dtype)
        scaled = relax.Call(convolution.op, [image, weights], convolution.attrs)
        shift = shift + bias * scale.reshape(per_channel)
    else:
        scaled = relax.op.multiply(data, constant(scale.reshape(per_channel), dtype))
    result = graph.emit(relax.op.add(graph.emit(scaled), constant(shift, dtype)))
    return relax.Tuple([result, *parameters[2:]])


def _takes_scale(convolution: Any, axis: int, channels: int) -> bool:
    if convolution is None:
        return False
    weights, attrs = convolution.args[1], convolution.attrs
    return (
        is_constant(weights)
        and str(weights.ty.dtype) in ("float32", "float64")
        and attrs.kernel_layout == "OIHW"
        and int(weights.ty.shape[0]) == channels
        and attrs.out_layout.find("C") == axis
    )
