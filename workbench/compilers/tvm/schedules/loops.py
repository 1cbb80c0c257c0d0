"""A schedule's tree of loops and blocks, and what the trace's variables stand for in it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tvm import s_tir, tirx
from tvm.s_tir import schedule

from workbench.compilers.tvm.renames import buffer_of
from workbench.model.traces import spelling
from workbench.model.traces.replay import GONE, LoopNode
from workbench.model.traces.trace import UNBOUND, Trace

_LOOP_KINDS = {1: "parallel", 2: "vectorized", 3: "unrolled"}
_AXES = {0: "S", 2: "R"}


def variables_of(sch: Any, trace: Trace) -> dict[str, Any]:
    """TVM's random variables, by the names that the trace gives them."""
    return {
        name: variable
        for ours, theirs in zip(trace, sch.trace.insts, strict=False)
        for name, variable in zip(ours.outputs, theirs.outputs, strict=False)
        if name != UNBOUND
    }


def survey(sch: Any, trace: Trace) -> tuple[tuple[LoopNode, ...], dict[str, str]]:
    """The loop tree, and a short description of each variable."""
    names: dict[Any, list[str]] = defaultdict(list)
    meanings = {}
    for name, variable in variables_of(sch, trace).items():
        meanings[name], statement = meaning(sch, variable)
        if statement is not None:
            names[statement].append(name)
    nodes: list[LoopNode] = []
    for var, function in sch.mod.functions.items():
        nodes += _nodes(function.body, 0, 0, str(var.name_hint), names)
    return tuple(nodes), meanings


def meaning(sch: Any, variable: Any) -> tuple[str, Any]:
    """A variable's description, and its loop or block if it refers to one."""
    if not isinstance(variable, schedule.LoopRV | schedule.SBlockRV):
        return ("inferred" if variable is None else str(sch.get(variable))), None
    try:
        statement = sch.get_sref(variable).stmt
    except Exception:
        return GONE, None
    if statement is None:
        return "no loop: inlined, or at the root", None
    if isinstance(statement, tirx.For):
        return f"loop {statement.loop_var.name}, extent {_number(statement.extent)}", statement
    return f"block {statement.name_hint}", statement


def _nodes(
    statement: Any, depth: int, loops_above: int, function: str, names: dict[Any, list[str]]
) -> Iterator[LoopNode]:
    """`loops_above` counts those inside the nearest block, as `get_loops` does."""

    def block_reference(block: Any) -> str:
        quoted = ", ".join(map(spelling.literal, (str(block.name_hint), function)))
        return spelling.identifier(names[block][-1]) if block in names else f"get_sblock({quoted})"

    own = tuple(names.get(statement, ()))
    if isinstance(statement, s_tir.SBlock):
        name, detail = str(statement.name_hint), _block_detail(statement)
        yield LoopNode("block", name, detail, depth, own, block_reference(statement))
        depth, loops_above = depth + 1, 0
    elif isinstance(statement, tirx.For):
        reference = spelling.identifier(own[-1]) if own else ""
        if not own and (block := _first_block(statement)) is not None:
            reference = f"get_loops({block_reference(block)})[{loops_above}]"
        name, detail = str(statement.loop_var.name), _loop_detail(statement)
        yield LoopNode("loop", name, detail, depth, own, reference)
        depth, loops_above = depth + 1, loops_above + 1
    for child in _children(statement):
        yield from _nodes(child, depth, loops_above, function, names)


def _children(statement: Any) -> list[Any]:
    parts = (getattr(statement, n, None) for n in ("block", "body", "then_case", "else_case"))
    return [*getattr(statement, "seq", ()), *(part for part in parts if part is not None)]


def _first_block(statement: Any) -> Any:
    if isinstance(statement, s_tir.SBlock):
        return statement
    found = map(_first_block, _children(statement))
    return next((block for block in found if block is not None), None)


def _loop_detail(loop: Any) -> str:
    thread = loop.thread_binding
    how = str(thread.thread_tag) if thread is not None else _LOOP_KINDS.get(int(loop.kind))
    return ", ".join(filter(None, [_number(loop.extent), how, *_annotations(loop)]))


def _block_detail(block: Any) -> str:
    axes = "".join(_AXES.get(int(axis.iter_type), "O") for axis in block.iter_vars)
    reads, writes = (
        ", ".join(buffer_of(r).name for r in side) for side in (block.reads, block.writes)
    )
    flow = f"{reads} → {writes}".strip() if writes else ""
    return ", ".join(filter(None, [axes, flow, *_annotations(block)]))


def _annotations(statement: Any) -> list[str]:
    return [f"{key}={value}" for key, value in statement.annotations.items()]


def _number(extent: Any) -> str:
    return str(extent.value if isinstance(extent, tirx.IntImm) else extent)
