"""Which fused call each call of FuseOps's input ended up in, read from the pass's output.

FuseOps renames variables, and shares one function between equal groups. But it keeps every call
and the order of its arguments. So with the fused functions inlined the two sides are the same
graph, and walking both back from their results pairs the calls exactly.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from workbench.analysis.dialects.tvmscript.bindings import RelaxBindings

FunctionLookup = Callable[[str], RelaxBindings | None]

_Value = int | tuple["_Value", ...] | None
"""An _Operation's number, a tuple of values, or None for a constant."""


class _Operation(NamedTuple):
    """A binding that computes something. `site` is the binding that it is, or was inlined at.

    Equal `expression` numbers mean the same operation on equal operands.
    """

    site: int
    is_inlined: bool
    operands: list[_Value]
    expression: int


def sites_after(
    name: str, before: FunctionLookup, after: FunctionLookup
) -> dict[int, tuple[int, bool]]:
    """For each call of the function before: the binding after that is or holds it, and whether it
    is inside a fused function. A call that FuseOps dropped as dead code is left out.
    """
    expressions: dict[Hashable, int] = {}
    old, new = (_InlinedFunction(name, side, expressions) for side in (before, after))
    pairs: dict[int, int] = {}
    taken: set[int] = set()

    def pair(ours: _Value, theirs: _Value) -> None:
        stack = [(ours, theirs)]
        while stack:
            a, b = stack.pop()
            if isinstance(a, tuple) and isinstance(b, tuple):
                stack += zip(a, b, strict=False)
            elif isinstance(a, int) and isinstance(b, int) and a not in pairs:
                pairs[a] = b
                taken.add(b)
                stack += zip(old.operations[a].operands, new.operations[b].operands, strict=False)

    pair(old.result, new.result)
    # What the result does not need is paired by what it computes, from the last binding up.
    unpaired: dict[int, list[int]] = {}
    for b, operation in enumerate(new.operations):
        unpaired.setdefault(operation.expression, []).append(b)
    for a in reversed(range(len(old.operations))):
        twins = unpaired.get(old.operations[a].expression, [])
        while twins and a not in pairs:
            if (b := twins.pop()) not in taken:
                pair(a, b)
    sites = {}
    for a, b in pairs.items():
        was, now = old.operations[a], new.operations[b]
        sites[was.site] = now.site, now.is_inlined and not was.is_inlined
    return sites


class _InlinedFunction:
    """A function's operations, with primitive functions inlined and tuples seen through."""

    def __init__(self, name: str, lookup: FunctionLookup, expressions: dict[Hashable, int]) -> None:
        self.operations: list[_Operation] = []
        self._lookup, self._expressions = lookup, expressions
        self.result = self._walk(lookup(name) or RelaxBindings(), [], None)

    def _walk(self, function: RelaxBindings, given: list[_Value], site: int | None) -> _Value:
        values: list[_Value] = []
        for index, binding in enumerate(function.bindings):
            operands = [None if i is None else values[i] for i in binding.arguments]
            callee = self._lookup(binding.callee) if site is None and not binding.op else None
            first = operands[0] if operands else None
            if binding.kind == "parameter" and index < len(given):
                values.append(given[index])
            elif binding.kind == "alias":
                values.append(first)
            elif binding.kind == "tuple":
                values.append(tuple(operands))
            elif binding.kind == "item" and isinstance(first, tuple) and binding.item < len(first):
                values.append(first[binding.item])
            elif binding.kind == "other" and not operands:
                values.append(None)
            elif callee and callee.is_primitive:
                values.append(self._walk(callee, operands, index))
            else:
                position = index if binding.kind == "parameter" else binding.item
                key = binding.kind, binding.op, binding.callee, position
                expression = self._number((key, *map(self._expression, operands)))
                own = index if site is None else site
                self.operations.append(_Operation(own, site is not None, operands, expression))
                values.append(len(self.operations) - 1)
        results = tuple(None if i is None else values[i] for i in function.results)
        return results[0] if len(results) == 1 else results

    def _expression(self, value: _Value) -> int | None:
        if isinstance(value, tuple):
            return self._number(tuple(map(self._expression, value)))
        return None if value is None else self.operations[value].expression

    def _number(self, key: Hashable) -> int:
        return self._expressions.setdefault(key, len(self._expressions))
