"""Rewrites a module so that its 16-bit sums accumulate in float32, as most runtimes' do.

TVM accumulates in the dtype of the result. If only the rewritten module agrees with an outside
reference, the difference is lost precision.
"""

import re
from typing import Any

import tvm
from tvm import relax

_NARROW = ("float16", "bfloat16")
_ACCUMULATES = re.compile(
    r"relax\.(matmul|einsum|sum|mean|variance|std|prod|cumsum|cumprod"
    r"|nn\.(conv.*|.*softmax|.*_norm|.*avg_pool.*|attention.*))"
)


def widened(module: Any) -> Any | None:
    """None if the module has no such sum."""
    result = module.clone()
    widener = _Widener(result)
    for var, function in module.functions.items():
        if isinstance(function, relax.Function):
            result[var] = widener.visit_expr(function)
    return result if widener.changed else None


@relax.expr_functor.mutator
class _Widener(relax.PyExprMutator):
    """A mutator that makes 16-bit sums accumulate in float32."""

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.changed = False

    def visit_call_(self, call: Any) -> Any:
        ty, call = call.ty, self.visit_expr_post_order(call)
        is_sum = isinstance(call.op, tvm.ir.Op) and _ACCUMULATES.fullmatch(call.op.name)
        if not is_sum or not _is_narrow(ty):
            return call
        self.changed = True
        wide = relax.Call(call.op, list(map(self._wide, call.args)), call.attrs)
        return relax.op.astype(self.builder_.emit(wide), ty.dtype.dtype)

    def _wide(self, value: Any) -> Any:
        if isinstance(value, relax.Tuple):
            return relax.Tuple(list(map(self._wide, value.fields)))
        if _is_narrow(value.ty):
            return self.builder_.emit(relax.op.astype(value, "float32"))
        return value


def _is_narrow(ty: Any) -> bool:
    return isinstance(ty, relax.TensorType) and str(getattr(ty.dtype, "dtype", "")) in _NARROW
