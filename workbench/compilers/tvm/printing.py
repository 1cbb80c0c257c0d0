"""Prints a module one function at a time. Passes leave most functions as the same object, so
each is printed once.
"""

import math
import re
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import tvm
import tvm_ffi
from tvm import relax

from workbench.compilers.tvm import renames
from workbench.model.ir import Constant, Function, Packed

DIALECT = "tvmscript"
MODULE_HEADER = "(module)"
_IMPORTS = re.compile(r"\A(?:# (?:from|import) .*\n|\n)+")
_OMITTED = re.compile(r"\s*# Metadata omitted.*\s*\Z")

Value = TypeVar("Value")


class _Recent(Generic[Value]):
    """A cache whose keys are large objects: it drops those unused between two calls of `age`."""

    def __init__(self) -> None:
        self._young: dict[Hashable, Value] = {}
        self._old: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._young:
            self._young[key] = self._old.pop(key) if key in self._old else make()
        return self._young[key]

    def age(self) -> None:
        self._young, self._old = {}, self._young


class Printer:
    def __init__(self) -> None:
        self._functions = _Recent[Packed]()
        self._constants = _Recent[tuple[Any, Constant | None]]()
        self._spelled_out: dict[tuple[str, str], bool] = {}

    def functions(self, module: Any) -> dict[str, Packed]:
        named = [(str(var.name_hint), function) for var, function in module.functions.items()]
        named.sort(key=lambda n: (n[0] != "main", not isinstance(n[1], relax.Function), n[0]))
        printed = {name: self._function(name, function) for name, function in named}
        if module.attrs or module.global_infos:
            header = tvm.IRModule(global_infos=module.global_infos)
            header = header.with_attrs(module.attrs) if module.attrs else header
            printed[MODULE_HEADER] = self._print(header, None)
        return printed

    def forget(self) -> None:
        self._functions.age()
        self._constants.age()

    def _function(self, name: str, function: Any) -> Packed:
        return self._functions.get((name, function), lambda: self._print(function, name))

    def _print(self, node: Any, name: str | None) -> Packed:
        try:
            text = _IMPORTS.sub("", node.script(name=name))
        except Exception as error:
            # Ill-formed IR is what the user most needs to look at; the rest of it may print.
            lines = f"TVM cannot print {name}: {error}".splitlines()
            text = "\n".join(f"# {line}" for line in lines)
        text = text[:-200] + _OMITTED.sub("", text[-200:])
        constants = self._constants_of(node) if 'metadata["' in text else ()
        return Packed.of(Function(DIALECT, text, constants))

    def _constants_of(self, node: Any) -> tuple[Constant, ...]:
        """In the printer's order, which is that of first use. It spells most scalars out."""
        found: list[Any] = []
        tvm_ffi.structural_walk(node, (tvm.ir.GenericConst, found.append))
        # By address, which is its hash: == on a constant goes through slow Python.
        distinct = {hash(constant): constant for constant in found}
        return tuple(filter(None, map(self._constant, distinct.values())))

    def _constant(self, constant: Any) -> Constant | None:
        """The cache holds the constant, so that its address stays its own."""
        return self._constants.get(hash(constant), lambda: (constant, self._describe(constant)))[1]

    def _describe(self, constant: Any) -> Constant | None:
        value = renames.constant_value(constant)
        if self._is_spelled_out(constant, value):
            return None
        digest = f"{tvm_ffi.structural_hash(value) % 2**64:016x}"
        if not isinstance(value, tvm_ffi.Tensor):
            return Constant(digest, type(value).__name__, 0)
        shape, dtype = tuple(value.shape), value.dtype
        size = math.prod(shape) * dtype.bits * dtype.lanes // 8
        return Constant(digest, f"{dtype}{list(shape)}", size)

    def _is_spelled_out(self, constant: Any, value: Any) -> bool:
        """For a scalar tensor the printer goes by type and device, so it is asked once for each."""
        if not isinstance(value, tvm_ffi.Tensor):
            return "metadata[" not in constant.script()
        if len(value.shape):
            return False
        sort = (str(value.dtype), str(value.device))
        if sort not in self._spelled_out:
            self._spelled_out[sort] = "metadata[" not in constant.script()
        return self._spelled_out[sort]
