"""Makes static extents smaller, each in all the places where it stands, and infers types again."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import relax, s_tir, tirx

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm import renames
from workbench.compilers.tvm.evaluation.parameters import dimensions
from workbench.compilers.tvm.reductions import editing

_TAKES_INDICES = re.compile(r"take|gather|scatter|index|one_hot|nll_loss|call_tir")


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    functions = editing.functions_of(module)
    fixed: set[int] = set()
    for kernel in editing.functions_of(module, tirx.PrimFunc).values():
        if not _has_plain_indices(kernel):
            fixed |= {number.value for number in editing.nodes_of(kernel, tvm.prim.IntImm)}
    extents = sorted({n for f in functions.values() for n in _extents(f) if n > 2} - fixed)
    seen = []
    for mapping in _mappings(extents):
        smaller = {old: new for old, new in mapping.items() if 0 < new < old}
        if smaller and smaller not in seen:
            seen.append(smaller)
            yield partial(_resized, module, smaller)


def _mappings(extents: list[int]) -> Iterator[dict[int, int]]:
    yield dict.fromkeys(extents, 2)
    yield {extent: 3 + rank for rank, extent in enumerate(extents)}
    for extent in reversed(extents):
        # A reshape needs the multiples of an extent to shrink along with it.
        for factor in (extent // 2, 2, 3):
            if factor > 1 and extent % factor == 0:
                yield {other: other // factor for other in extents if other % extent == 0}
        for smaller in (2, 8, extent // 2):
            yield {extent: max(smaller, 2)}


def _extents(function: Any) -> Iterator[int]:
    values = editing.nodes_of(function, (tvm.ir.Var, tvm.ir.GenericConst))
    sizes = (size for value in values for size in dimensions(value.ty) or ())
    return (size.value for size in sizes if isinstance(size, tvm.prim.IntImm))


def _has_plain_indices(kernel: Any) -> bool:
    """Whether each index is 0, or a variable that spans its axis. Those stay in bounds."""
    spans = {loop.loop_var: loop.extent for loop in editing.nodes_of(kernel, tirx.For)}
    uses: list[tuple[Any, Any]] = []
    for realize in editing.nodes_of(kernel, s_tir.SBlockRealize):
        spans |= {axis.var: axis.dom.extent for axis in realize.block.iter_vars}
        extents = (axis.dom.extent for axis in realize.block.iter_vars)
        uses += zip(realize.iter_values, extents, strict=True)
    for access in editing.nodes_of(kernel, (tirx.BufferStore, tvm.ir.TensorLoad)):
        uses += zip(access.indices, renames.buffer_of(access).ty.shape, strict=False)

    def is_plain(index: Any, extent: Any) -> bool:
        if isinstance(index, tvm.prim.IntImm):
            return bool(index.value == 0)
        return index in spans and str(spans[index]) == str(extent)

    opaque = editing.nodes_of(kernel, (tirx.Evaluate, tirx.DeclBuffer, tirx.IfThenElse))
    return not opaque and all(is_plain(index, extent) for index, extent in uses)


def _resized(module: Any, smaller: dict[int, int]) -> Any:
    def resize(number: Any) -> Any:
        new = smaller.get(number.value)
        return number if new is None else tvm.prim.IntImm(number.ty.dtype, new)

    builder, functions = relax.BlockBuilder(), {}
    for name, function in editing.functions_of(module).items():
        function = editing.with_constants(function, _cropped_constants(function, smaller))
        functions[name] = _retyped(tvm_ffi.structural_map(function, (tvm.prim.IntImm, resize)))
    variables = {name: builder.add_func(function, name) for name, function in functions.items()}
    result = tvm.IRModule(attrs=module.attrs, global_infos=module.global_infos)
    for name, function in functions.items():
        renew = (tvm.ir.GlobalVar, lambda var: variables[str(var.name_hint)])
        result[variables[name]] = tvm_ffi.structural_map(function, renew)
    for name, function in editing.roots(result, relax.Function).items():
        body = _TypeInference(result).visit_expr(function).body
        made = editing.with_parameters(function, [], function.params, body)
        result = editing.with_function(result, name, made)
    return result


def _retyped(function: Any) -> Any:
    """Rebuild the function, since its type is inferred only when it is constructed."""
    if isinstance(function, tirx.PrimFunc):
        return tirx.PrimFunc(function.params, function.body, function.ret_type, function.attrs)
    if isinstance(function, relax.Function):
        return editing.with_parameters(function, [], function.params, function.body)
    return function


def _cropped_constants(function: Any, smaller: dict[int, int]) -> dict[int, Any]:
    operators = editing.nodes_of(function, tvm.ir.Op)
    has_indices = any(_TAKES_INDICES.search(operator.name) for operator in operators)
    cropped = {}
    for constant in editing.nodes_of(function, tvm.ir.GenericConst):
        tensor = renames.constant_value(constant)
        if not isinstance(tensor, tvm_ffi.Tensor):
            continue
        may_index = has_indices and "int" in str(tensor.dtype)
        if may_index or smaller.keys() & set(tensor.shape):
            values = tensor.numpy()[tuple(slice(smaller.get(size)) for size in tensor.shape)]
            if may_index:
                values = values % min(smaller.values())
            made = relax.const(tvm.runtime.tensor(np.array(values, order="C")))
            cropped[constant.__chandle__()] = made
    return cropped


@relax.expr_functor.mutator
class _TypeInference(relax.PyExprMutator):
    """A mutator that infers the type of every call again, and raises where operands do not fit."""

    def visit_call_(self, call: Any) -> Any:
        call = self.visit_expr_post_order(call)
        if not isinstance(call.op, tvm.ir.Op) or not call.op.name.startswith("relax."):
            return call
        return relax.Call(call.op, call.args, call.attrs, call.ty_args)
