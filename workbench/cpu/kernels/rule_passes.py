"""A pass for each rule, so that a pipeline can hold the rules as steps of their own."""

from collections.abc import Callable
from typing import Any

from workbench.cpu.kernels.apply_rules import RULES, rules_pass
from workbench.cpu.rules.base import CPURule


def _factory(rule: type[CPURule]) -> Callable[[], Any]:
    def factory() -> Any:
        return rules_pass([rule()], name=factory.__name__)

    factory.__name__ = f"Apply{rule.__name__}Rule"
    factory.__doc__ = rule.__doc__
    return factory


RULE_PASSES = {factory.__name__: factory for factory in map(_factory, RULES)}
"""The factories by name, such as `ApplyMatmulRule`. In this order they equal `ApplyCPURules`."""
