"""Reshapes and transposes: folding them, and moving them out of the way of fusion."""

import math
from typing import Any

from tvm import relax, topi

from workbench.cpu.graph.rewriting import (
    ELEMENTWISE,
    REDUCTIONS,
    CallRewriter,
    constant,
    is_tensor,
    operator,
    permutation,
    reduced_axes,
    rewriting_pass,
    same_shape,
    shape,
)
from workbench.cpu.processor import static

_RESHAPES = frozenset({"reshape", "expand_dims", "squeeze", "flatten", "nn.batch_flatten"})


def FoldViews() -> Any:
    """Merge chains of reshapes and of transposes, and apply them to constants with NumPy.

    `FoldConstant` would compile a kernel for each weight that it transposes.
    """
    return rewriting_pass("FoldViews", _fold)


def SinkReshapes() -> Any:
    """Move reshapes behind the element-wise and row-wise operators that follow them.

    A reshape costs nothing when the model runs, but nothing is fused across it.
    """
    return rewriting_pass("SinkReshapes", _sink)


def _fold(graph: CallRewriter, call: Any) -> Any:
    name = operator(call)
    if name in _RESHAPES or (name == "broadcast_to" and _keeps_size(call)):
        return graph.reshape(call.args[0], shape(call))
    if name == "permute_dims":
        return graph.permute(call.args[0], permutation(call))
    if name == "shape_to_tensor" and (extents := call.args[0].ty.values) is not None:
        sizes = [static(extent) for extent in extents]
        return None if None in sizes else constant(sizes, "int64")
    return None


def _keeps_size(call: Any) -> bool:
    before, after = shape(call.args[0]), shape(call)
    return same_shape([1] * (len(after) - len(before)) + before, after)


def _sink(graph: CallRewriter, call: Any) -> Any:
    name = operator(call)
    if name == "reshape":
        if _is_slice(graph, call.args[0]) and all(isinstance(size, int) for size in shape(call)):
            # The slice is copied anyway, so a kernel lets it fuse with what follows the reshape.
            extents = shape(call)
            return graph.emit_kernel(lambda x: topi.reshape(x, extents), call.args[0], name=name)
        return graph.reshape(call.args[0], shape(call))
    if name == "permute_dims":
        extents = shape(call.args[0])
        moved = [axis for axis in permutation(call) if static(extents[axis]) != 1]
        return graph.reshape(call.args[0], shape(call)) if moved == sorted(moved) else None
    if name in ELEMENTWISE or _works_on_rows(call):
        return _apply_before_reshape(graph, call)
    return None


def _is_slice(graph: CallRewriter, tensor: Any) -> bool:
    """Whether the value is a slice, with or without a bias added."""
    add = graph.producer(tensor, "add")
    terms = [tensor] if add is None else add.args
    return any(graph.producer(term, "strided_slice") is not None for term in terms)


def _works_on_rows(call: Any) -> bool:
    name = operator(call)
    if name in REDUCTIONS:
        return bool(call.attrs.keepdims) and reduced_axes(call) == [call.ty.ndim - 1]
    if name in ("nn.softmax", "nn.log_softmax"):
        return int(call.attrs.axis) in (-1, call.ty.ndim - 1)
    if name in ("nn.layer_norm", "nn.rms_norm"):
        return [int(axis) for axis in call.attrs.axes] in ([-1], [call.ty.ndim - 1])
    return False


def _apply_before_reshape(graph: CallRewriter, call: Any) -> Any:
    """Only for a reshape that keeps the last axis, so that it only renumbers the rows."""
    if not call.ty.ndim:
        return None
    rows = shape(call)[:-1]
    full = [a for a in call.args if is_tensor(a) and a.ty.ndim and same_shape(shape(a)[:-1], rows)]
    sources = []
    for tensor in full:
        reshape = graph.producer(tensor, "reshape")
        if reshape is not None and same_shape(shape(reshape.args[0])[-1:], shape(tensor)[-1:]):
            sources.append(reshape.args[0])
        elif operator(graph.value(tensor)) and graph.used_once(tensor):
            return None  # The call can fuse with this operand's producer as it stands.
    if not sources:
        return None
    new_rows = shape(sources[-1])[:-1]
    arguments = []
    for argument in call.args:
        if any(argument.same_as(tensor) for tensor in full):
            argument = graph.reshape(argument, new_rows + shape(argument)[-1:])
        elif is_tensor(argument):
            if static(math.prod(shape(argument)[:-1])) != 1:
                return None
            argument = graph.reshape(argument, shape(argument)[-1:])
        arguments.append(argument)
    return graph.reshape(graph.emit(_on_last_axis(call, arguments)), shape(call))


def _on_last_axis(call: Any, arguments: list[Any]) -> Any:
    """The same call on tensors of another rank."""
    name, attrs = operator(call), call.attrs
    if name in REDUCTIONS:
        return getattr(relax.op, name)(*arguments, axis=-1, keepdims=True)
    if name in ("nn.softmax", "nn.log_softmax"):
        return getattr(relax.op.nn, name.removeprefix("nn."))(*arguments, axis=-1)
    if name == "nn.layer_norm":
        return relax.op.nn.layer_norm(*arguments, -1, attrs.epsilon, attrs.center, attrs.scale)
    if name == "nn.rms_norm":
        return relax.op.nn.rms_norm(*arguments, -1, attrs.epsilon)
    return relax.Call(call.op, arguments, attrs)
