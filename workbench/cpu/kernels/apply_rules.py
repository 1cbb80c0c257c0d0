"""Applies the rules, and notes on each kernel which one took it or why none did."""

from collections.abc import Sequence
from typing import Any

import tvm
from tvm import tirx

from workbench.cpu.rules.base import CPURule
from workbench.cpu.rules.blocks import Declined
from workbench.cpu.rules.convolution import Convolution
from workbench.cpu.rules.elementwise import Elementwise
from workbench.cpu.rules.matmul import Matmul
from workbench.cpu.rules.pooling import Pooling
from workbench.cpu.rules.row_reduction import RowReduction

RULES: tuple[type[CPURule], ...] = (Matmul, Convolution, Pooling, RowReduction, Elementwise)
"""In the order in which they are tried."""

_NAMES = tuple(rule.__name__ for rule in RULES)

RULE_ATTRIBUTE = "cpu.rule"
"""The attribute of a scheduled PrimFunc that holds the name of its rule."""

DECLINED_ATTRIBUTE = "cpu.declined"
"""The attribute of an unscheduled PrimFunc that maps each rule's name to its reason."""


def ApplyCPURules(rules: Sequence[str] = _NAMES) -> Any:
    """Schedule each kernel with the first of the named rules that takes it.

    As in DLight's `ApplyDefaultSchedule`, a kernel marked `tirx.is_scheduled` is left alone. The
    attribute `cpu.rule` names the rule that was used, or `cpu.declined` says why none was.
    """
    known = {rule.__name__: rule for rule in RULES}
    if unknown := [name for name in rules if name not in known]:
        raise ValueError(f"There is no rule {unknown[0]}. The rules are {', '.join(known)}.")
    return rules_pass([known[name]() for name in rules], name="ApplyCPURules")


def rules_pass(rules: Sequence[CPURule], name: str) -> Any:
    """The pass that tries these rules on each kernel. It keeps the reasons of earlier passes."""

    def transform(func: Any, _mod: Any, _context: Any) -> Any:
        if func.attrs.get("tirx.is_scheduled"):
            return func
        target = func.attrs.get("target") or tvm.target.Target.current(allow_none=False)
        reasons = dict(func.attrs.get(DECLINED_ATTRIBUTE) or {})
        for rule in rules:
            try:
                scheduled = rule.schedule(func, target).mod["main"]
            except Declined as declined:
                reasons[rule.name] = str(declined)
                continue
            marks = {"tirx.is_scheduled": True, RULE_ATTRIBUTE: rule.name}
            return scheduled.without_attr(DECLINED_ATTRIBUTE).with_attr(marks)
        return func.with_attr(DECLINED_ATTRIBUTE, reasons)

    return tirx.transform.prim_func_pass(transform, opt_level=0, name=name)
