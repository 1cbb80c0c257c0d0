"""The entry functions of a module, and their parameters with every size made a number."""

from typing import Any

import tvm
import tvm_ffi
from tvm import relax, tirx

from workbench.compilers.abilities.evaluation import ParameterSpec, ResultSpec, Sizes
from workbench.compilers.tvm.evaluation.lowering import is_packed
from workbench.compilers.tvm.presets import has_relax
from workbench.model.errors import UserError

_PACKED_PREFIX = "__tvm_ffi_"


def entries(module: Any) -> dict[str, Any]:
    """The Relax functions, or in a module without any the PrimFuncs: the public ones, or `main`."""
    kind = relax.Function if has_relax(module) else tirx.PrimFunc
    named = {
        str(symbol).removeprefix(_PACKED_PREFIX): function
        for function in module.functions.values()
        if isinstance(function, kind) and (symbol := function.attrs.get("global_symbol"))
    }
    if not named and "main" in module and isinstance(module["main"], kind):
        named["main"] = module["main"]
    return dict(sorted(named.items(), key=lambda item: (item[0] != "main", item[0])))


def results(function: Any) -> list[ResultSpec] | None:
    """A Relax function's tensors, named as the variables that it returns; a PrimFunc's buffers."""
    if isinstance(function, tirx.PrimFunc):
        buffers = [param for param in function.params if isinstance(param.ty, tirx.BufferType)]
        returns = isinstance(function.ret_type, tvm.ir.PrimType) and str(function.ret_type.dtype)
        found = [ResultSpec(str(buffer.name), str(buffer.ty.dtype.dtype)) for buffer in buffers]
        return [*found, ResultSpec("", "")] if returns not in (False, "", "void") else found
    bound = {b.var: b.value for block in function.body.blocks for b in block.bindings}

    def leaves(value: Any, ty: Any) -> list[ResultSpec | None]:
        name = str(value.name) if isinstance(value, tvm.ir.Var) else ""
        if isinstance(ty, relax.TensorType):
            return [ResultSpec(name, str(getattr(ty.dtype, "dtype", "")))]
        if isinstance(ty, relax.ShapeType | tvm.ir.PrimType):
            return [ResultSpec(name, "")]
        if not isinstance(ty, tvm.ir.TupleType):
            return [None]
        while isinstance(value, tvm.ir.Var) and value in bound:
            value = bound[value]
        fields = value.fields if isinstance(value, relax.Tuple) else [None] * len(ty.fields)
        return [leaf for pair in zip(fields, ty.fields, strict=True) for leaf in leaves(*pair)]

    flat = leaves(function.body.body, function.body.ty)
    return None if None in flat else [leaf for leaf in flat if leaf]


class Signature:
    """A function's parameters under one choice of sizes."""

    def __init__(self, function: Any, sizes: Sizes) -> None:
        self._function, self._sizes = function, sizes
        self._symbols: dict[Any, int] = {}
        self._unnamed = 0

    def specs(self) -> list[ParameterSpec] | None:
        if is_packed(self._function):
            return None
        params = self._function.params
        specs = [self._spec(str(param.name), param.ty) for param in params]
        return [
            spec._replace(shape=(self._symbols[param],), symbols=(spec.name,))
            if param in self._symbols
            else spec
            for param, spec in zip(params, specs, strict=True)
        ]

    def extent(self, size: Any) -> int | None:
        """A size in terms of the parameters' symbols; None if it depends on anything else."""

        def bound(var: Any) -> Any:
            known = var in self._symbols
            return tvm.prim.IntImm(var.ty.dtype, self._symbols[var]) if known else var

        value = tvm.sym.Analyzer().simplify(tvm_ffi.structural_map(size, (tvm.ir.Var, bound)))
        return int(value) if isinstance(value, tvm.prim.IntImm) else None

    def _spec(self, name: str, ty: Any) -> ParameterSpec:
        if isinstance(ty, tvm.ir.TupleType):
            fields = (self._spec(f"{name}.{n}", field) for n, field in enumerate(ty.fields))
            return ParameterSpec(name, "tuple", fields=tuple(fields))
        if isinstance(ty, tvm.ir.PrimType) and str(ty.dtype) != "handle":
            return ParameterSpec(name, "number", str(ty.dtype))
        if isinstance(ty, relax.ShapeType):
            return ParameterSpec(name, "shape", "int64", *self._shape(ty.values, ty.ndim))
        if isinstance(ty, relax.TensorType | tirx.BufferType):
            dtype = str(getattr(ty.dtype, "dtype", "float32"))
            rank = getattr(ty, "ndim", -1)
            return ParameterSpec(name, "tensor", dtype, *self._shape(dimensions(ty), rank))
        raise UserError(f"No value can be made for the parameter {name}, which is {ty}.")

    def _shape(self, dims: Any, rank: int) -> tuple[tuple[int, ...], tuple[str | None, ...]]:
        if dims is None:
            first, self._unnamed = self._unnamed, self._unnamed + (2 if rank < 0 else rank)
            names = tuple(f"?{number}" for number in range(first, self._unnamed))
            return tuple(map(self._sizes, names)), names
        tvm_ffi.structural_walk(dims, (tvm.ir.Var, self._meet))
        symbols = (str(dim.name) if isinstance(dim, tvm.ir.Var) else None for dim in dims)
        return tuple(max(self.extent(dim) or 0, 0) for dim in dims), tuple(symbols)

    def _meet(self, var: Any) -> None:
        """Memory planning relies on the bounds that the function declares."""
        name, attrs = str(var.name), self._function.attrs
        size = self._sizes(name)
        size = min(size, int(attrs.get("tir_var_upper_bound", {}).get(name, size)))
        self._symbols[var] = max(size, int(attrs.get("tir_var_lower_bound", {}).get(name, size)))


def dimensions(ty: Any) -> Any:
    """The sizes of a tensor or a buffer, or None where its type does not list them."""
    if isinstance(ty, tirx.BufferType):
        return ty.shape
    shape = ty.shape if isinstance(ty, relax.TensorType) else None
    return shape.values if isinstance(shape, relax.ShapeExpr) else None
