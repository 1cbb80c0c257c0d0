"""Makes modules of some of a module's functions."""

from collections.abc import Iterable
from typing import Any

import tvm
import tvm_ffi


def callees_of(module: Any) -> dict[Any, list[Any]]:
    """For each GlobalVar, those of the module's other functions that its function refers to."""
    functions = dict(module.functions.items())
    callees: dict[Any, list[Any]] = {}
    for var, function in functions.items():
        found: list[Any] = []
        tvm_ffi.structural_walk(function, (tvm.ir.GlobalVar, found.append))
        callees[var] = [callee for callee in found if callee != var and callee in functions]
    return callees


def part_of(module: Any, global_vars: Iterable[Any]) -> Any:
    """A module with only these functions, and all of the module's attributes."""
    functions = {var: module[var] for var in global_vars}
    return tvm.IRModule(functions, attrs=module.attrs, global_infos=module.global_infos)
