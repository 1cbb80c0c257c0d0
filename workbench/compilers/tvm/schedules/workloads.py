"""The modules that a tuning database was tuned for."""

import base64
from collections.abc import Iterator
from typing import Any

import tvm
import tvm_ffi
from tvm import tirx

from workbench.compilers.tvm.schedules.plain_steps import without_attrs
from workbench.model.errors import UserError

_LENGTH_BYTES = 8


def text_of(stored: str) -> str:
    return base64.b64decode(stored)[_LENGTH_BYTES:].decode()


def load(stored: str) -> Any:
    try:
        module = tvm.ir.load_json(text_of(stored))
    except Exception:
        module = None
    if not isinstance(module, tvm.IRModule):
        raise UserError(
            f"TVM {tvm.__version__} cannot read the workload: a module's JSON does not load "
            "across releases."
        )
    return module


def prim_funcs(module: Any) -> dict[str, Any]:
    named = ((str(var.name_hint), function) for var, function in module.functions.items())
    return dict(sorted((n, f) for n, f in named if isinstance(f, tirx.PrimFunc)))


def matches(module: Any, stored: dict[int, str]) -> Iterator[tuple[int, str]]:
    """Match each workload with a function that has the same body, ignoring attributes and names."""
    by_hash: dict[int, list[tuple[str, Any]]] = {}
    for name, function in prim_funcs(module).items():
        by_hash.setdefault(tvm_ffi.structural_hash(without_attrs(function)), []).append(
            (name, function)
        )
    for number, text in stored.items():
        try:
            (tuned,) = map(without_attrs, prim_funcs(load(text)).values())
        except (UserError, ValueError):
            continue
        for name, function in by_hash.get(tvm_ffi.structural_hash(tuned), ()):
            if tvm_ffi.structural_equal(tuned, without_attrs(function)):
                yield number, name
