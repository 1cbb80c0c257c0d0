"""The loop that every graph pass shares: visit each call of a dataflow block, and replace some."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tvm
from tvm import relax

from workbench.cpu.processor import static

NUMPY_DTYPES = frozenset(
    {"float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool"}
)

ELEMENTWISE = frozenset(
    {
        *("abs", "add", "astype", "ceil", "clip", "cos", "divide", "erf", "exp", "floor", "log"),
        *("maximum", "minimum", "multiply", "negative", "power", "round", "rsqrt", "sigmoid"),
        *("sign", "sin", "sqrt", "square", "subtract", "tanh", "where", "equal", "not_equal"),
        *("greater", "greater_equal", "less", "less_equal", "logical_not", "nn.gelu"),
        *("nn.gelu_tanh", "nn.leakyrelu", "nn.relu", "nn.selu", "nn.silu", "nn.softplus"),
    }
)
"""Operators that broadcast their tensors against each other, and have no axis."""

REDUCTIONS = frozenset({"max", "mean", "min", "sum", "variance"})


def operator(expr: Any) -> str:
    """The name of the operator that a call applies, without `relax.`, or else an empty string."""
    if isinstance(expr, tvm.ir.Call) and isinstance(expr.op, tvm.ir.Op):
        return str(expr.op.name).removeprefix("relax.")
    return ""


def is_tensor(expr: Any) -> bool:
    return isinstance(expr.ty, relax.TensorType)


def is_constant(expr: Any) -> bool:
    """Whether this is a constant tensor that NumPy can hold."""
    return (
        isinstance(expr, tvm.ir.GenericConst)
        and is_tensor(expr)
        and str(expr.ty.dtype) in NUMPY_DTYPES
    )


def array(tensor: Any) -> Any:
    """A constant's values, not copied. Never write to them."""
    return np.from_dlpack(tensor.value)


def constant(values: Any, dtype: Any = None) -> Any:
    values = np.asarray(values, dtype=None if dtype is None else str(dtype), order="C")
    return relax.const(tvm.runtime.tensor(values))


def shape(expr: Any) -> list[Any]:
    """A tensor's extents, with the static ones as `int`."""
    return [int(size) if static(size) is not None else size for size in expr.ty.shape.values]


def same_shape(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(_same_extent, first, second))


def _same_extent(first: Any, second: Any) -> bool:
    if isinstance(first, int) or isinstance(second, int):
        return static(first) == static(second)
    return bool(tvm.sym.Analyzer().can_prove_equal(first, second))


def has_shape(expr: Any) -> bool:
    """Whether this is a tensor with a known dtype and known extents, none of them 0."""
    return (
        is_tensor(expr)
        and expr.ty.dtype is not None
        and isinstance(expr.ty.shape, relax.ShapeExpr)
        and all(static(size) != 0 for size in expr.ty.shape.values)
    )


@relax.expr_functor.mutator
class CallRewriter(relax.PyExprMutator):
    """A mutator that offers each call to a function, and helps it to build the replacement.

    Only calls in dataflow blocks are offered, and only if all their tensors have known shapes.
    """

    def __init__(self, mod: Any, rewrite: Callable[[Any, Any], Any]) -> None:
        super().__init__(mod)
        self.module = mod
        self.rewrite = rewrite
        self.old_users: defaultdict[Any, list[Any]] = defaultdict(list)
        self.users: dict[Any, list[Any]] = {}

    def rewritten(self, function: Any) -> Any:
        for block in function.body.blocks:
            for binding in block.bindings:
                for var in relax.analysis.free_vars(binding.value):
                    self.old_users[var].append(binding.value)
        return relax.analysis.remove_all_unused(self.visit_expr(function))

    def visit_call_(self, old: Any) -> Any:
        call = self.visit_expr_post_order(old)
        if not operator(call) or not self.builder_.current_block_is_dataflow():
            return call
        for before, after in zip(old.args, call.args, strict=True):
            if isinstance(before, relax.Var):
                self.users[after] = self.old_users[before]
        if not all(has_shape(value) for value in (*call.args, call) if is_tensor(value)):
            return call
        replacement = self.rewrite(self, call)
        return call if replacement is None else replacement

    def consumers(self, var: Any) -> list[Any]:
        """The values that used this argument of a call before the pass began."""
        return self.users.get(var, [])

    def used_once(self, var: Any) -> bool:
        return len(self.consumers(var)) <= 1

    def value(self, expr: Any) -> Any:
        """What a variable of the current dataflow block is bound to, or else the expression."""
        while isinstance(expr, relax.DataflowVar):
            bound = self.lookup_binding(expr)
            if bound is None:
                break
            expr = bound
            if isinstance(expr, relax.TupleGetItem):
                fields = self.value(expr.tuple_value)
                expr = fields.fields[expr.index] if isinstance(fields, relax.Tuple) else expr
        return expr

    def producer(self, expr: Any, name: str) -> Any:
        """The call of the operator `name` that gives this value, or None."""
        call = self.value(expr)
        if operator(call) == name and all(map(has_shape, filter(is_tensor, call.args))):
            return call
        return None

    def emit(self, expr: Any) -> Any:
        return self.builder_.emit(expr)

    def emit_kernel(
        self, compute: Callable[..., Any], *tensors: Any, name: str, **attrs: Any
    ) -> Any:
        """Call a new PrimFunc that `compute` describes in TE."""
        return self.builder_.emit_te(
            compute, *tensors, primfunc_name_hint=name, primfunc_attrs=attrs or None
        )

    def reshape(self, tensor: Any, extents: Sequence[Any]) -> Any:
        """A reshape that is folded into a constant, merged with another, or left out."""
        if (earlier := self.producer(tensor, "reshape")) is not None:
            tensor = earlier.args[0]
        if same_shape(shape(tensor), extents):
            return tensor
        if is_constant(self.value(tensor)) and all(isinstance(size, int) for size in extents):
            return constant(array(self.value(tensor)).reshape(extents))
        return self.emit(relax.op.reshape(tensor, list(extents)))

    def permute(self, tensor: Any, axes: Sequence[int]) -> Any:
        """A transpose that is folded into a constant, merged with another, or left out."""
        if (earlier := self.producer(tensor, "permute_dims")) is not None:
            tensor, axes = earlier.args[0], [permutation(earlier)[axis] for axis in axes]
        if list(axes) == sorted(axes):
            return tensor
        if is_constant(self.value(tensor)):
            return constant(array(self.value(tensor)).transpose(axes))
        return self.emit(relax.op.permute_dims(tensor, list(axes)))


def permutation(call: Any) -> list[int]:
    """The axes of a `permute_dims`, none of them negative."""
    rank = call.args[0].ty.ndim
    if call.attrs.axes is None:
        return list(reversed(range(rank)))
    return [int(axis) % rank for axis in call.attrs.axes]


def reduced_axes(call: Any) -> list[int]:
    rank = call.args[0].ty.ndim
    if call.attrs.axis is None:
        return list(range(rank))
    return sorted(int(axis) % rank for axis in call.attrs.axis)


def rewrite_calls(mod: Any, rewrite: Callable[[CallRewriter, Any], Any]) -> Any:
    """Visit each call, and replace it by what `rewrite` returns, unless that is None."""
    rewriter = CallRewriter(mod, rewrite)
    for name, function in mod.functions_items():
        if is_graph(function):
            rewriter.builder_.update_func(name, rewriter.rewritten(function))
    return rewriter.builder_.get()


def is_graph(function: Any) -> bool:
    """Whether this is a Relax function that was not set aside for fusion or for another codegen."""
    return isinstance(function, relax.Function) and not any(
        key in function.attrs for key in ("Primitive", "Codegen", "Composite")
    )


def rewriting_pass(name: str, rewrite: Callable[[CallRewriter, Any], Any]) -> Any:
    def transform(mod: Any, _context: Any) -> Any:
        return rewrite_calls(mod, rewrite)

    return tvm.transform.module_pass(transform, opt_level=0, name=name)
