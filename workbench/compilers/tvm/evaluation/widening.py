"""Rewrites a module so that its 16-bit sums accumulate in float32, as most runtimes' do.

TVM accumulates in the dtype of the result. If only the rewritten module agrees with an outside
reference, the difference is lost precision.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import relax, tirx

from workbench.compilers.abilities.evaluation import Program
from workbench.compilers.tvm import renames
from workbench.compilers.tvm.evaluation import lowering, parameters

NARROW = {"float16": "float32", "bfloat16": "float32"}
ANY_FLOAT = NARROW | {"float32": "float64"}
"""For each dtype whose sums are widened, the dtype to accumulate in."""

_ACCUMULATES = re.compile(
    r"relax\.(matmul|einsum|sum|mean|variance|std|prod|cumsum|cumprod"
    r"|nn\.(conv.*|.*softmax|.*_norm|.*avg_pool.*|attention.*))"
)


def has_16_bit_sums(module: Any) -> bool:
    """Whether the module may accumulate in 16 bits.

    Any kernel with a 16-bit buffer is assumed to.
    """
    calls: list[Any] = []
    for function in module.functions.values():
        if isinstance(function, relax.Function):
            tvm_ffi.structural_walk(function, (tvm.ir.Call, calls.append))
    return _has_narrow_kernel(module) or any(_is_sum(c) and _dtype(c.ty) in NARROW for c in calls)


def build_widened(module: Any) -> Program:
    if _has_narrow_kernel(module):
        return _Float32Program(module)
    return lowering.build(with_wide_sums(module, NARROW))


def with_wide_sums(module: Any, dtypes: Mapping[str, str]) -> Any:
    """The module with each Relax operator that sums values of these dtypes done in a wider one."""
    result = module.clone()
    widener = _Widener(result, dtypes)
    for var, function in module.functions.items():
        if isinstance(function, relax.Function):
            result[var] = widener.visit_expr(function)
    return result


class _Float32Program:
    """A build with float32 in place of every 16-bit float, that is called as the module would be.

    A kernel accumulates in its output buffer, so its sums cannot be widened alone.
    """

    def __init__(self, module: Any) -> None:
        self._module = module
        graph = json.loads(
            tvm.ir.save_json(tvm_ffi.structural_map(module, (tvm.ir.GenericConst, _wide_constant)))
        )
        for node in graph["nodes"]:
            if node["type"] == "DataType":
                node["data"] = _wide_dtype(node["data"])
            elif isinstance(fields := node.get("data"), dict):
                fields.update({k: _wide_dtype(v) for k, v in fields.items() if isinstance(v, str)})
        self._program = lowering.build(tvm.ir.load_json(json.dumps(graph)))

    def run(self, entry: str, arguments: Sequence[Any]) -> list[Any]:
        outputs = self._program.run(entry, _wide_argument(list(arguments)))
        results = parameters.results(parameters.entries(self._module)[entry]) or ()
        for number, result in enumerate(results):
            if result.dtype in NARROW:
                outputs[number] = outputs[number].astype(result.dtype)
        return outputs


def _wide_dtype(name: str) -> str:
    """The wider dtype for a scalar or vector dtype, such as float16x4."""
    return re.sub(r"^b?float16(?=(x\d+)?$)", "float32", name)


def _wide_constant(constant: Any) -> Any:
    value = renames.constant_value(constant)
    if isinstance(value, tvm_ffi.Tensor) and str(value.dtype) in NARROW:
        return relax.const(value.numpy().astype("float32"))
    return constant


def _wide_argument(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_wide_argument, value))
    is_narrow = isinstance(value, np.ndarray) and value.dtype.name in NARROW
    return value.astype("float32") if is_narrow else value


@relax.expr_functor.mutator
class _Widener(relax.PyExprMutator):
    """A mutator that makes sums accumulate in a wider dtype."""

    def __init__(self, module: Any, dtypes: Mapping[str, str]) -> None:
        super().__init__(module)
        self._dtypes = dtypes

    def visit_call_(self, call: Any) -> Any:
        dtype, call = _dtype(call.ty), self.visit_expr_post_order(call)
        if not _is_sum(call) or dtype not in self._dtypes:
            return call
        arguments = [self._cast(argument, self._dtypes[dtype]) for argument in call.args]
        return relax.op.astype(
            self.builder_.emit(relax.Call(call.op, arguments, call.attrs)), dtype
        )

    def _cast(self, value: Any, dtype: str) -> Any:
        if isinstance(value, relax.Tuple):
            return relax.Tuple([self._cast(field, dtype) for field in value.fields])
        if _dtype(value.ty) in self._dtypes:
            return self.builder_.emit(relax.op.astype(value, dtype))
        return value


def _is_sum(call: Any) -> bool:
    return isinstance(call.op, tvm.ir.Op) and bool(_ACCUMULATES.fullmatch(call.op.name))


def _has_narrow_kernel(module: Any) -> bool:
    kernels = (f for f in module.functions.values() if isinstance(f, tirx.PrimFunc))
    return any(_dtype(param.ty) in NARROW for kernel in kernels for param in kernel.params)


def _dtype(ty: Any) -> str:
    is_array = isinstance(ty, relax.TensorType | tirx.BufferType)
    return str(getattr(ty.dtype, "dtype", "")) if is_array else ""
