"""Replaces an op with an operand of the same type. This also works in branches and in callees."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import tvm
import tvm_ffi
from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    for name, function in editing.functions_of(module, relax.Function).items():
        bindings = editing.nodes_of(function, relax.VarBinding)
        calls = [binding for binding in bindings if isinstance(binding.value, tvm.ir.Call)]
        for binding in calls if len(calls) > 1 else ():
            # An integer may be an index, which the op keeps within bounds.
            if executed and "float" not in str(getattr(binding.var.ty, "dtype", "")):
                continue
            for operand in relax.analysis.free_vars(binding.value):
                if tvm_ffi.structural_equal(operand.ty, binding.var.ty):
                    yield partial(_bypassed, module, name, binding, operand)


def _bypassed(module: Any, name: str, binding: Any, operand: Any) -> Any:
    function = editing.replaced(module[name], binding, relax.VarBinding(binding.var, operand))
    result = editing.with_function(module, name, relax.analysis.remove_all_unused(function))
    return relax.transform.CanonicalizeBindings()(result)
