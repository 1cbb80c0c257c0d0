"""What the body of a Relax function requires of its parameters' shapes.

The requirements come from `R.match_cast`, and from the calls that use a KV cache.
"""

from typing import Any

import tvm
import tvm_ffi
from tvm import relax

_APPEND = "vm.builtin.attention_kv_cache_append"
_VIEW = "vm.builtin.attention_kv_cache_view"


class ShapeRequirements:
    """The requirements that one function's bindings put on its parameters.

    A parameter is named as in ParameterSpec. `types` has a more exact type for some, and `values`
    the elements of a tensor that is used as a shape. `equal` gives a symbolic size in terms of
    others. For a KV cache, `appended` has the types of the tensors that are added to it, and
    `viewed` the type of its first view with the number of tensors added before that. `passed` has
    the parameters that are arguments of some call.
    """

    def __init__(self, function: Any = None) -> None:
        self.types: dict[str, Any] = {}
        self.values: dict[str, Any] = {}
        self.equal: dict[Any, Any] = {}
        self.appended: dict[str, list[Any]] = {}
        self.viewed: dict[str, tuple[Any, int]] = {}
        self.passed: set[str] = set()
        self._same_shape: dict[Any, str] = {}
        self._shapes_of: dict[Any, str] = {}
        self._elements_of: dict[Any, str] = {}
        if isinstance(function, relax.Function):
            self._same_shape = {param: str(param.name) for param in function.params}
            self._defined = set(symbols_of([param.ty for param in function.params]))
            for block in function.body.blocks:
                for binding in block.bindings:
                    self._follow(binding.var, binding.value)
                    if isinstance(binding, relax.MatchCast):
                        self._match(binding.value, binding.var.ty)

    def _follow(self, var: Any, value: Any) -> None:
        if isinstance(value, tvm.ir.Var):
            for names in (self._same_shape, self._shapes_of, self._elements_of):
                if value in names:
                    names[var] = names[value]
        elif isinstance(value, relax.TupleGetItem) and value.tuple_value in self._same_shape:
            self._same_shape[var] = f"{self._same_shape[value.tuple_value]}.{value.index}"
        elif isinstance(value, tvm.ir.Call):
            self._call(var, value)

    def _call(self, var: Any, call: Any) -> None:
        callee, arguments = call.op, list(call.args)
        if arguments and isinstance(arguments[0], relax.ExternFunc):
            callee, *arguments = arguments
        self.passed.update(self._same_shape[a] for a in arguments if a in self._same_shape)
        if not arguments or (name := self._same_shape.get(arguments[0])) is None:
            return
        called = getattr(callee, "global_symbol", None) or getattr(callee, "name", "")
        if called == _APPEND:
            self.appended.setdefault(name, []).append(arguments[1].ty)
            self._same_shape[var] = name
        elif called == _VIEW:
            self.viewed.setdefault(name, (var.ty, len(self.appended.get(name, ()))))
        elif called == "relax.shape_of":
            self._shapes_of[var] = name
        elif called == "relax.tensor_to_shape":
            self._elements_of[var] = name
        elif _is_open(var.ty) and _rank(var.ty) == _rank(arguments[0].ty):
            # Its type does not say so, but such a call is most often elementwise.
            self._shapes_of[var] = name
            self._same_shape[var] = name

    def _match(self, value: Any, ty: Any) -> None:
        wanted, known = sizes_of(ty), sizes_of(value.ty)
        if wanted is not None and known is not None:
            for pair in zip(wanted, known, strict=False):
                self._equate(*pair)
        elif wanted is not None and value in self._elements_of:
            self.values.setdefault(self._elements_of[value], wanted)
        elif wanted is not None and value in self._shapes_of:
            self._require(self._shapes_of[value], relax.ShapeType(list(wanted)))
        elif value in self._same_shape and value not in self._shapes_of:
            self._require(self._same_shape[value], ty)
        self._defined.update(symbols_of(ty))

    def _require(self, name: str, ty: Any) -> None:
        if (known := sizes_of(self.types.get(name))) is None:
            self.types[name] = ty
            return
        for pair in zip(sizes_of(ty) or (), known, strict=False):
            self._equate(*pair)

    def _equate(self, wanted: Any, known: Any) -> None:
        """A symbol that the match defines follows the known size. Otherwise either may change."""
        is_new = isinstance(wanted, tvm.ir.Var) and wanted not in self._defined
        for symbol, size in [(wanted, known)] if is_new else [(known, wanted), (wanted, known)]:
            while symbol in self.equal:
                symbol = self.equal[symbol]
            if isinstance(symbol, tvm.ir.Var) and not self._depends(size, symbol):
                self.equal[symbol] = size
                self._defined.add(symbol)
                return

    def _depends(self, size: Any, symbol: Any) -> bool:
        return any(
            var.same_as(symbol) or (var in self.equal and self._depends(self.equal[var], symbol))
            for var in symbols_of(size)
        )


def sizes_of(ty: Any) -> Any:
    """The sizes that a tensor's or a shape's type lists, or None."""
    if isinstance(ty, relax.TensorType):
        return ty.shape.values if isinstance(ty.shape, relax.ShapeExpr) else None
    return ty.values if isinstance(ty, relax.ShapeType) else None


def symbols_of(node: Any) -> list[Any]:
    found: list[Any] = []
    tvm_ffi.structural_walk(node, (tvm.ir.Var, found.append))
    return found


def _is_open(ty: Any) -> bool:
    return isinstance(ty, relax.TensorType) and sizes_of(ty) is None


def _rank(ty: Any) -> int | None:
    return getattr(ty, "ndim", None)
