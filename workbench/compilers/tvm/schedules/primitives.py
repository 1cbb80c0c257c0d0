"""Schedule primitives: described from their signatures, and called with arguments as text.

An argument is a small part of Python, which is interpreted and never reaches `eval`: literals,
the trace's variables, lookups such as `get_loops("C")[0]`, and lambdas of index arithmetic.
"""

import ast
import inspect
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec.structs import replace
from tvm import s_tir, tirx

from workbench.compilers import signatures
from workbench.compilers.tvm.schedules import loops, native, replaying
from workbench.model import expressions
from workbench.model.errors import UserError, suggest
from workbench.model.traces import checks, edits, spelling
from workbench.model.traces.kinds import KINDS
from workbench.model.traces.replay import Primitive
from workbench.model.traces.trace import UNBOUND, Trace

_METHODS = {kind.method: name for name, kind in KINDS.items()}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitXor: operator.xor,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
}
_HELPERS = ("min", "max", "truncdiv", "truncmod", "Cast", "IntImm", "FloatImm")
_SCOPES = ("global", "local", "shared", "shared.dyn", "warp")
_THREADS = [f"{unit}.{axis}" for unit in ("threadIdx", "blockIdx", "vthread") for axis in "xyz"]
_SUGGESTED = {"storage_scope": _SCOPES, "thread_axis": _THREADS, "buf_type": ("read", "write")}
_EXAMPLES = {
    "factors": "[None, 8]",
    "n": "2",
    "candidates": "[0, 16, 64]",
    "probs": "[0.5, 0.25, 0.25]",
    "buffer": '("read", 0)',
    "index_map": "lambda i, j: (j, i)",
    "gen_new_ranges": "lambda i, j: (i, (j, j + 2))",
    "factor_axis": "0",
    **dict.fromkeys(("buffer_index", "read_buffer_index", "write_buffer_index"), "0"),
}


@cache
def described() -> tuple[Primitive, ...]:
    def primitive(name: str) -> Primitive:
        method = getattr(s_tir.Schedule, name)
        parameters = tuple(
            replace(
                p,
                example=_EXAMPLES.get(p.name),
                choices=tuple(map(spelling.literal, _SUGGESTED.get(p.name, ()))),
            )
            for p in signatures.parameters_of(method, skip=1)
        )
        return Primitive(name, signatures.doc_of(method).partition("\nParameters\n")[0], parameters)

    return tuple(primitive(name) for name in sorted(_METHODS) if hasattr(s_tir.Schedule, name))


def compose(sch: Any, trace: Trace, position: int, name: str, arguments: dict[str, str]) -> Trace:
    """Call a primitive on a schedule that has replayed `trace` up to `position`."""
    if name not in _METHODS:
        raise UserError(f"There is no primitive called {name}.{suggest(name, _METHODS)}")
    before = trace[:position]
    scope = {spelling.identifier(k): v for k, v in loops.variables_of(sch, before).items()}
    known = {loops.meaning(sch, variable)[1]: variable for variable in scope.values()}
    scope |= {m: _lookup(sch, m, known) for m in _METHODS if m.startswith("get_")}
    scope |= {f"T.{helper}": getattr(tirx, helper) for helper in _HELPERS}
    if len(sch.mod.functions) == 1:
        sch.work_on(str(sch.mod.get_global_vars()[0].name_hint))
    try:
        values = {key: _value(expressions.parse(text), scope) for key, text in arguments.items()}
        _check(name, values)
        if "tensor_intrin" in values:
            native.load_intrinsics([values["tensor_intrin"]], print)
        signatures.call(getattr(sch, name), values)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"TVM refuses {name}. {replaying.cause_of(error)}") from None
    recorded = native.recorded(sch)
    names = {
        theirs: ours
        for old, again in zip(before, recorded, strict=False)
        for ours, theirs in zip(old.outputs, again.outputs, strict=True)
    }
    new = _without_unused_lookups(recorded[position:])
    # TVM's name for a new variable may be the trace's name for an old one.
    names |= {name: f"{name}'" for i in new for name in i.outputs if name != UNBOUND}
    return edits.freshened(tuple(instruction.renamed(names) for instruction in new), trace)


def _lookup(sch: Any, method: str, known: dict[Any, Any]) -> Callable[..., Any]:
    """A method such as `get_loops`, which gives the variable that a loop or block already has.

    `known` has the variable of each statement, and takes in what is looked up for the first time.
    """

    def reused(variable: Any) -> Any:
        return known.setdefault(sch.get_sref(variable).stmt, variable)

    def lookup(*arguments: Any, **keywords: Any) -> Any:
        found = getattr(sch, method)(*arguments, **keywords)
        return list(map(reused, found)) if KINDS[_METHODS[method]].listed else reused(found)

    return lookup


def _without_unused_lookups(new: Trace) -> Trace:
    """The last instruction is the one that was asked for, so it stays even if it is a lookup."""
    kept = new[-1:]
    for instruction in reversed(new[:-1]):
        used = {name for later in kept for name in later.uses()}
        if not instruction.kind.startswith("Get") or used.intersection(instruction.outputs):
            kept = (instruction, *kept)
    return kept


def _check(name: str, values: dict[str, Any]) -> None:
    """Apply the trace checks to a call's arguments, to refuse values that would crash or
    hang TVM.
    """
    bound = inspect.signature(getattr(s_tir.Schedule, name)).parameters
    given = {k: p.default for k, p in bound.items() if p.default is not p.empty} | values
    if cause := checks.argument_fault(_METHODS[name], given):
        raise UserError(cause)


def _value(node: ast.expr, scope: dict[str, Any]) -> Any:
    match node:
        case ast.Constant():
            return node.value
        case ast.List():
            return [_value(item, scope) for item in node.elts]
        case ast.Tuple():
            return tuple(_value(item, scope) for item in node.elts)
        case ast.Dict():
            return ast.literal_eval(node)
        case ast.UnaryOp(op=ast.USub()):
            return -_value(node.operand, scope)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_value(node.left, scope), _value(node.right, scope))
        case ast.Subscript():
            return _value(node.value, scope)[_value(node.slice, scope)]
        case ast.Call():
            keywords = {str(word.arg): _value(word.value, scope) for word in node.keywords}
            return _value(node.func, scope)(*(_value(a, scope) for a in node.args), **keywords)
        case ast.Lambda():
            return _function([argument.arg for argument in node.args.args], node.body, scope)
    name = (expressions.dotted(node) or "").removeprefix("sch.")
    if name in scope:
        return scope[name]
    hint = " Put text in quotes." if name else ""
    raise UserError(f"`{ast.unparse(node)[:80]}` is neither a literal nor a variable here.{hint}")


def _function(names: list[str], body: ast.expr, scope: dict[str, Any]) -> Callable[..., Any]:
    def function(*indices: Any) -> Any:
        if len(indices) != len(names):
            raise UserError(f"The lambda takes {len(names)} indices, and there are {len(indices)}.")
        return _value(body, scope | dict(zip(names, indices, strict=True)))

    # TVM names the map's variables after the parameters.
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return function
