"""Gives TVM 0.26 the names of 0.27, which are the ones that this package uses.

Names are only added, never replaced, so scripts and plugins find the TVM that they expect.
"""

import ctypes
import pkgutil
from contextlib import suppress
from typing import Any

import tvm

_FORMERLY = {
    "tvm.prim": "tvm.tirx",
    "tvm.sym": "tvm.arith",
    "tvm.ir.GenericConst": "tvm.relax.Constant",
    "tvm.ir.TensorLoad": "tvm.tirx.BufferLoad",
    "tvm.relax.VDevice": "tvm.ir.VDevice",
    "tvm.s_tir.SBlock": "tvm.tirx.SBlock",
    "tvm.s_tir.SBlockRealize": "tvm.tirx.SBlockRealize",
    "tvm.s_tir.analysis.verify_well_formed": "tvm.tirx.analysis.verify_well_formed",
}


def add_missing() -> None:
    for name, former in _FORMERLY.items():
        holder, _, attribute = name.rpartition(".")
        # A name that is gone altogether fails where it is used, and disables only that feature.
        with suppress(ImportError, AttributeError):
            if not hasattr(module := pkgutil.resolve_name(holder), attribute):
                setattr(module, attribute, pkgutil.resolve_name(former))


def constant_value(constant: Any) -> Any:
    return constant.value if hasattr(constant, "value") else constant.data


def buffer_of(access: Any) -> Any:
    """The buffer of a load or a region."""
    return access.source if hasattr(access, "source") else access.buffer


def shift_nodes() -> tuple[type, ...]:
    """None in 0.26, where a shift is a call."""
    return tuple(getattr(tvm.prim, n) for n in ("LShift", "RShift") if hasattr(tvm.prim, n))


def loaded_libraries() -> list[Any]:
    """TVM's own shared libraries, as ctypes has loaded them."""
    held = [*vars(tvm.base).values(), *getattr(tvm.base, "_LOADED_LIBS", {}).values()]
    return [value for value in held if isinstance(value, ctypes.CDLL)]
