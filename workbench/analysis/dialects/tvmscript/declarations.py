"""What the line that binds a variable of TVMScript says of its type."""

import ast
from collections.abc import Sequence
from typing import TypeVar

from workbench.analysis.dialects.tvmscript.source import dotted

Value = TypeVar("Value")

_AXES = {"S": "spatial", "R": "reduction"}


def type_of(name: str, line: str) -> str:
    """The type; for a loop or an axis, its range; or else the expression that it is bound to."""
    source = line.strip()
    statement = f"{source} pass" if source.endswith(":") else source
    try:
        node = _described(name, ast.parse(statement).body[0])
    except (SyntaxError, RecursionError, MemoryError, ValueError):
        return ""
    if isinstance(node, ast.expr):
        return source.encode()[node.col_offset : node.end_col_offset].decode()
    return node or ""


def _described(name: str, statement: ast.stmt) -> ast.expr | str | None:
    match statement:
        case ast.FunctionDef(args=ast.arguments(args=parameters)):
            return next((each.annotation for each in parameters if each.arg == name), None)
        case ast.AnnAssign():
            return statement.annotation
        case ast.For(target=ast.Tuple() as names, iter=ast.Call(args=extents)):
            extent = _element(name, names, extents)
            return f"loop over range({ast.unparse(extent)})" if extent else None
        case ast.For():
            return f"loop over {ast.unparse(statement.iter)}"
        case ast.Assign(targets=[ast.Tuple() as names], value=ast.Call() as call):
            return _remapped(name, names, call) or call
        case ast.Assign(value=ast.Call(keywords=keywords) as call):
            return next((k.value for k in keywords if k.arg in ("out_ty", "out_sinfo")), call)
        case ast.Assign():
            return statement.value
        case ast.With(items=[item]):
            return item.context_expr
    return None


def _remapped(name: str, names: ast.Tuple, call: ast.Call) -> str | None:
    match dotted(call.func), call.args:
        case "T.axis.remap", [ast.Constant(value=str(kinds)), ast.List(elts=loops)]:
            if found := _element(name, names, list(zip(kinds, loops, strict=False))):
                return f"{_AXES.get(found[0], 'block')} axis, bound to {ast.unparse(found[1])}"
    return None


def _element(name: str, names: ast.Tuple, values: Sequence[Value]) -> Value | None:
    pairs = zip(names.elts, values, strict=False)
    return next((value for target, value in pairs if dotted(target) == name), None)
