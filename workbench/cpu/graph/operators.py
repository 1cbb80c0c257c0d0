"""Operators that importers spell in ways which the later passes cannot see through."""

from typing import Any

import numpy as np
import tvm
from tvm import relax, s_tir, tirx

from workbench.cpu.graph.rewriting import (
    CallRewriter,
    array,
    constant,
    has_shape,
    is_constant,
    operator,
    rewriting_pass,
    same_shape,
    shape,
)
from workbench.cpu.rules.blocks import Declined, indices, is_indexed_by, read_blocks

_EXACT_IN_NUMPY: dict[str, Any] = {
    "isnan": np.isnan,
    "where": np.where,
    "less": np.less,
    "equal": np.equal,
}


def CanonicalizeOperators() -> Any:
    """Rewrite some operators as the simpler ones that the other passes know.

    `attention` becomes two products and a softmax. The kernels that ONNX's `Clip` is imported as
    become `maximum` and `minimum`, and the checks on its constant bounds are folded.
    """
    return rewriting_pass("CanonicalizeOperators", _rewrite)


def LegalizeDynamicSlices() -> Any:
    """Run `LegalizeOps` on `dynamic_strided_slice` alone.

    `FoldConstant` leaves an ill-formed module if it meets that operator before it is legalized.
    """
    others = set(tvm.ir.Op.list_op_names()) - {"relax.dynamic_strided_slice"}
    legalize = relax.transform.LegalizeOps(skip_ops=[n for n in others if n.startswith("relax.")])

    def transform(mod: Any, _context: Any) -> Any:
        return legalize(mod)

    return tvm.transform.module_pass(transform, opt_level=0, name="LegalizeDynamicSlices")


def _rewrite(graph: CallRewriter, call: Any) -> Any:
    name = operator(call)
    if name in _EXACT_IN_NUMPY:
        values = [graph.value(argument) for argument in call.args]
        if all(map(is_constant, values)):
            return constant(_EXACT_IN_NUMPY[name](*(array(value) for value in values)))
    if name in ("nn.attention", "nn.attention_bias"):
        return _attention(graph, call)
    if name == "call_tir":
        return _bound(graph, call)
    return None


def _attention(graph: CallRewriter, call: Any) -> Any:
    attrs = call.attrs
    query, key, value, *bias = call.args
    heads, size = shape(query)[2:]
    if attrs.causal_mask is not None or attrs.window_size is not None or not isinstance(size, int):
        return None
    if not same_shape([shape(key)[2], shape(value)[2]], [heads, heads]):
        return None
    scale = size**-0.5 if attrs.scale is None else float(attrs.scale)
    query, value = graph.permute(query, [0, 2, 1, 3]), graph.permute(value, [0, 2, 1, 3])
    scores = graph.emit(relax.op.matmul(query, graph.permute(key, [0, 2, 3, 1])))
    scores = graph.emit(relax.op.multiply(scores, relax.const(scale, str(call.ty.dtype))))
    if bias:
        scores = graph.emit(relax.op.add(scores, bias[0]))
    mixed = graph.emit(relax.op.matmul(graph.emit(relax.op.nn.softmax(scores)), value))
    return graph.permute(mixed, [0, 2, 1, 3])


def _bound(graph: CallRewriter, call: Any) -> Any:
    """A kernel that takes the maximum or the minimum of a tensor and a scalar."""
    func, arguments = graph.module[call.args[0]], list(call.args[1].fields)
    if not isinstance(func, tirx.PrimFunc) or len(func.params) != len(arguments) + 1:
        return None
    if not (arguments and has_shape(call) and has_shape(arguments[0])):
        return None
    try:
        blocks = read_blocks(s_tir.Schedule(func))
    except (Declined, tvm.error.InternalError):
        return None
    (block, *others), tensor = blocks, arguments[0]
    store = block.stores[0]
    value = store.value
    if others or block.reduced or not isinstance(value, tirx.Max | tirx.Min):
        return None
    if not (
        store.buffer.same_as(func.params[-1])
        and same_shape(shape(tensor), shape(call))
        and same_shape([axis.extent for axis in block.spatial], _without_ones(shape(call)))
        and _loads(value.a, func.params[0])
        and is_indexed_by(indices(value.a), block.spatial)
    ):
        return None
    if isinstance(value.b, tirx.FloatImm | tirx.IntImm):
        bound = relax.const(value.b.value, str(call.ty.dtype))
    elif len(arguments) == 2 and _loads(value.b, func.params[1]) and not value.b.indices:
        bound = arguments[1]
    else:
        return None
    return (relax.op.maximum if isinstance(value, tirx.Max) else relax.op.minimum)(tensor, bound)


def _loads(expr: Any, buffer: Any) -> bool:
    return isinstance(expr, tvm.ir.TensorLoad) and bool(expr.source.same_as(buffer))


def _without_ones(extents: list[Any]) -> list[Any]:
    return [size for size in extents if not (isinstance(size, int) and size == 1)]
