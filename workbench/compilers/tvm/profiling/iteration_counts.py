"""How many times a statement runs, given the loops and conditions around it."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tvm
from tvm import tirx

_MAX_POINTS = 2**24
"""The most iterations for which one condition is evaluated."""

_BINARY: dict[type, Callable[[Any, Any], Any]] = {
    tirx.Add: operator.add,
    tirx.Sub: operator.sub,
    tirx.Mul: operator.mul,
    tirx.FloorDiv: operator.floordiv,
    tirx.FloorMod: operator.mod,
    tirx.Min: np.minimum,
    tirx.Max: np.maximum,
    tirx.LT: operator.lt,
    tirx.LE: operator.le,
    tirx.GT: operator.gt,
    tirx.GE: operator.ge,
    tirx.EQ: operator.eq,
    tirx.NE: operator.ne,
    tirx.And: np.logical_and,
    tirx.Or: np.logical_or,
}


class NotCountable(Exception):
    """The error for a count that depends on the data, or on code that is not in the kernel."""


@dataclass(frozen=True)
class IterationDomain:
    """The iterations of some nested loops for which some conditions hold.

    Loop number n is axis -n - 1 of a NumPy array, so a condition is evaluated over only the loops
    that it mentions. `values` has a number or an expression for each other variable.
    """

    values: dict[Any, Any] = field(default_factory=dict)
    loops: dict[Any, int] = field(default_factory=dict)
    masks: tuple[Any, ...] = ()

    def bind(self, values: dict[Any, Any]) -> "IterationDomain":
        return replace(self, values=self.values | values)

    def loop(self, var: Any, start: Any, extent: Any) -> "IterationDomain":
        extents, counter = self.evaluate(extent), tirx.Var("counter", var.ty)
        inner = replace(self, loops=self.loops | {counter: max(int(extents.max(initial=0)), 0)})
        inner = inner.bind({var: tirx.Add(start.astype(var.ty.dtype), counter)})
        if extents.size == 1:
            return inner
        return inner._masked(_combined(operator.lt, inner.evaluate(counter), extents))

    def where(self, condition: Any, holds: bool = True) -> "IterationDomain":
        if holds and isinstance(condition, tirx.And):
            return self.where(condition.a).where(condition.b)
        return self._masked(self.evaluate(condition).astype(bool) == holds)

    def count(self) -> int:
        extents = list(self.loops.values())
        if 0 in extents:
            return 0
        operands: list[Any] = []
        masked: set[int] = set()
        for mask in self.masks:
            axes = [mask.ndim - 1 - n for n, size in enumerate(mask.shape) if size > 1]
            operands += [mask.squeeze().astype("int64"), axes]
            masked.update(axes)
        free = math.prod(extent for axis, extent in enumerate(extents) if axis not in masked)
        return free * int(np.einsum(*operands, [], optimize=True)) if operands else free

    def evaluate(self, expr: Any) -> Any:
        """An integer expression's value in each iteration."""
        if isinstance(expr, int | tirx.IntImm):
            return np.array(int(expr), "int64")
        if isinstance(expr, tirx.Var) and expr in self.values:
            return self.evaluate(self.values[expr])
        if isinstance(expr, tirx.Var) and self.loops.get(expr, math.inf) <= _MAX_POINTS:
            axis = next(n for n, counter in enumerate(self.loops) if counter.same_as(expr))
            return np.arange(self.loops[expr]).reshape(-1, *[1] * axis)
        if function := _BINARY.get(type(expr)):
            return _combined(function, self.evaluate(expr.a), self.evaluate(expr.b))
        if isinstance(expr, tirx.Not):
            return np.logical_not(self.evaluate(expr.a))
        if isinstance(expr, tirx.Cast) and "int" in str(expr.ty.dtype):
            return self.evaluate(expr.value)
        if isinstance(expr, tvm.ir.Call) and getattr(expr.op, "name", "").endswith(".likely"):
            return self.evaluate(expr.args[0])
        raise NotCountable

    def _masked(self, mask: Any) -> "IterationDomain":
        return self if mask.all() else replace(self, masks=(*self.masks, np.asarray(mask)))


def _combined(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if math.prod(np.broadcast_shapes(a.shape, b.shape)) > _MAX_POINTS:
        raise NotCountable
    with np.errstate(divide="ignore"):
        return np.asarray(function(a, b))
