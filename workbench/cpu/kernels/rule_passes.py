"""A pass for each rule, so that a pipeline can hold the rules as steps of their own."""

from collections.abc import Callable
from typing import Any

import tvm

from workbench.cpu.kernels.apply_rules import DECLINED_ATTRIBUTE, RULE_ATTRIBUTE, RULES
from workbench.cpu.rules.base import CPURule
from workbench.cpu.rules.blocks import Declined


def _factory(rule: type[CPURule]) -> Callable[[], Any]:
    def transform(func: Any, _mod: Any, _context: Any) -> Any:
        if func.attrs.get("tirx.is_scheduled"):
            return func
        target = func.attrs.get("target") or tvm.target.Target.current(allow_none=False)
        try:
            scheduled = rule().schedule(func, target).mod["main"]
        except Declined as declined:
            reasons = dict(func.attrs.get(DECLINED_ATTRIBUTE) or {})
            return func.with_attr(DECLINED_ATTRIBUTE, reasons | {rule.__name__: str(declined)})
        marks = {"tirx.is_scheduled": True, RULE_ATTRIBUTE: rule.__name__}
        return scheduled.without_attr(DECLINED_ATTRIBUTE).with_attr(marks)

    def factory() -> Any:
        return tvm.tirx.transform.prim_func_pass(transform, opt_level=0, name=factory.__name__)

    factory.__name__ = f"Apply{rule.__name__}Rule"
    factory.__doc__ = rule.__doc__
    return factory


RULE_PASSES = {factory.__name__: factory for factory in map(_factory, RULES)}
"""The factories by name, such as `ApplyMatmulRule`. In this order they equal `ApplyCPURules`."""
