"""Keeps a vectorized loop vectorized where the vector length does not divide the extent."""

from typing import Any

import tvm
import tvm_ffi
from tvm import s_tir, tirx

from workbench.cpu.rules.blocks import nodes, uses


def SplitVectorTails() -> Any:
    """Give each vectorized loop that has a bounds check a path for whole vectors, without it.

    `VectorizeLoop` makes such a loop scalar for every vector, and not only for the last.
    """

    def transform(func: Any, _mod: Any, _context: Any) -> Any:
        body = tvm_ffi.structural_map(func.body, (tirx.For, _split))
        return func if body.same_as(func.body) else func.with_body(body)

    return tirx.transform.prim_func_pass(transform, opt_level=0, name="SplitVectorTails")


def _split(loop: Any) -> Any:
    realize, lane = loop.body, loop.loop_var
    if loop.kind != tirx.ForKind.VECTORIZED or not isinstance(realize, s_tir.SBlockRealize):
        return loop
    conditions = _conjuncts(realize.predicate)
    checks = [condition for condition in conditions if uses(condition, lane)]
    if not checks or not all(_is_monotonic(check, lane) for check in checks):
        return loop
    ends = loop.min, loop.min + loop.extent - 1
    whole = tirx.all(*(_at(check, lane, end) for check in checks for end in ends))
    others = [condition for condition in conditions if not uses(condition, lane)]
    unchecked = s_tir.SBlockRealize(
        realize.iter_values, tirx.all(*others) if others else True, realize.block
    )
    return tirx.IfThenElse(
        whole,
        tirx.For(lane, loop.min, loop.extent, tirx.ForKind.VECTORIZED, unchecked),
        _with_new_variables(tirx.For(lane, loop.min, loop.extent, tirx.ForKind.SERIAL, realize)),
    )


def _with_new_variables(loop: Any) -> Any:
    """A copy with fresh variables, since a variable may be defined only once in a function."""
    definitions = nodes(loop, (tirx.IterVar, tirx.Bind, tirx.Let))
    old = [loop.loop_var, *(definition.var for definition in definitions)]
    new = {var: tirx.Var(var.name, var.ty) for var in old}
    return tvm_ffi.structural_map(loop, (tirx.Var, lambda var: new.get(var, var)))


def _conjuncts(condition: Any) -> list[Any]:
    if isinstance(condition, tirx.And):
        return _conjuncts(condition.a) + _conjuncts(condition.b)
    return [condition]


def _is_monotonic(check: Any, lane: Any) -> bool:
    """Whether the condition is monotonic in the lane, so that checking the first and last lanes is
    enough.
    """
    return isinstance(check, tirx.LT | tirx.LE | tirx.GT | tirx.GE) and bool(
        tvm.sym.detect_linear_equation(check.a - check.b, [lane])
    )


def _at(check: Any, lane: Any, value: Any) -> Any:
    value = value.astype(lane.ty.dtype)
    return tvm_ffi.structural_map(check, (tirx.Var, lambda v: value if v.same_as(lane) else v))
