"""Memory planning that is safe for functions with branches."""

from typing import Any

import tvm
from tvm import relax


def PlanMemoryWithoutBranches() -> Any:
    """Run `StaticPlanBlockMemory` on the functions that have no `if`.

    That pass lets one branch reuse storage that only the other allocates, and the model then
    crashes. A function with an `if` allocates each tensor from the VM's pool instead.
    """

    def transform(mod: Any, _context: Any) -> Any:
        branching = {name: func for name, func in mod.functions_items() if _has_branch(func)}
        planned = tvm.transform.Sequential([relax.transform.StaticPlanBlockMemory()])(mod).clone()
        for name, func in branching.items():
            planned[name] = func
        return planned

    return tvm.transform.module_pass(transform, opt_level=0, name="PlanMemoryWithoutBranches")


def _has_branch(func: Any) -> bool:
    if not isinstance(func, relax.Function):
        return False
    values = [binding.value for block in func.body.blocks for binding in block.bindings]
    return any(isinstance(value, relax.If) or _has_branch(value) for value in values)
