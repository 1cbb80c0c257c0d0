"""A field's text as Python. Whatever is outside the Builder's small grammar raises UserError."""

import ast
import inspect
import keyword
import re
from collections.abc import Mapping
from functools import cache

import tvm

from workbench.model import expressions, wording
from workbench.model.builder import scopes
from workbench.model.builder.scopes import Role, Variable
from workbench.model.errors import UserError, suggest

MAX_FIELD = 2000

_RESERVED = {"I", "R", "T", "IRBuilder", "relax", "tirx", "ib", "module", "block"}
_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}

Scope = Mapping[str, Variable]


@cache
def operators() -> dict[str, str]:
    """Relax's tensor ops. Those of `op.base` call functions by name, and are left out."""
    groups = {"": tvm.relax.op, "nn.": tvm.relax.op.nn, "image.": tvm.relax.op.image}
    return {
        prefix + name: ", ".join(
            p.name if p.default is p.empty else f"{p.name}={p.default!r}"
            for p in inspect.signature(member).parameters.values()
        )
        for prefix, group in groups.items()
        for name, member in sorted(vars(group).items())
        if inspect.isfunction(member) and not name.startswith("_")
        if member.__module__.startswith("tvm.relax.op.") and not member.__module__.endswith("base")
    }


def identifier(name: str) -> str:
    """The Python variable for one of the user's names."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name) or keyword.iskeyword(name):
        what = f"`{name[:40]}` is not a name" if name else "It needs a name"
        raise UserError(f"{what}: use a letter, and then letters, digits or _.")
    return f"_{name}" if name in _RESERVED else name


def variable(name: str, scope: Scope, *roles: Role) -> str:
    known = [key for key, found in scope.items() if found.role in roles]
    if name not in known:
        listed = f"In scope: {', '.join(known[-12:])}." if known else "Nothing here would do."
        raise UserError(f"`{name[:40]}` cannot be used here. {listed}")
    return identifier(name)


def buffer(name: str, scope: Scope, indexes: int) -> str:
    """A buffer that is about to be given so many indexes."""
    found = variable(name, scope, "buffer")
    if indexes != (rank := len(scope[name].node.items("shape"))):
        has = wording.plural(rank, "dimension")
        raise UserError(f"{name} has {has} and needs one index for each, but was given {indexes}.")
    return found


def choice(text: str, choices: tuple[str, ...]) -> str:
    if text and text not in choices:
        raise UserError(f"`{text[:40]}` is none of {', '.join(choices)}.")
    return text or choices[0]


def operator(name: str) -> str:
    if name not in operators():
        raise UserError(f"There is no op `{name[:40]}`.{suggest(name, operators())}")
    return f"relax.op.{name}"


def scalars(text: str, scope: Scope) -> list[str]:
    """Expressions over buffers and indexes, with commas between them."""
    call = _listed(text)
    if call.keywords:
        raise _outside_scalars(call.keywords[0])
    return [_scalar(item, scope, 0) for item in call.args]


def scalar(text: str, scope: Scope) -> str:
    if len(found := scalars(text, scope)) != 1:
        raise UserError(f"It takes one value, and has {len(found)}.")
    return found[0]


def arguments(text: str, scope: Scope) -> list[str]:
    """Of an op: values, literals and `const(…)`, by position or by name."""
    call = _listed(text)
    named = {word.arg or "**": word.value for word in call.keywords}
    if len(named) < len(call.keywords):
        raise UserError("An argument is given twice.")
    for name in named:
        identifier(name)
    return [
        *(_argument(item, scope, 0) for item in call.args),
        *(f"{name}={_argument(value, scope, 0)}" for name, value in named.items()),
    ]


def _listed(text: str) -> ast.Call:
    if len(text) > MAX_FIELD:
        raise UserError(f"A field holds up to {MAX_FIELD:,} characters.")
    try:
        call = expressions.parse(f"_({text})")
    except UserError as error:
        raise UserError(str(error).replace(f"_({text})"[:80], text[:80])) from None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise UserError(f"The brackets of `{text[:80]}` do not match.")
    return call


def _scalar(node: ast.expr, scope: Scope, depth: int) -> str:
    def inner(*items: ast.expr) -> str:
        return ", ".join(_scalar(item, scope, depth + 1) for item in items)

    if depth > expressions.MAX_NESTING:
        raise expressions.too_deep()
    match node:
        case ast.Constant(value=int() | float()):
            return ast.unparse(node)
        case ast.Name(id=name):
            return variable(name, scope, "loop", "axis", "size")
        case ast.UnaryOp(op=ast.USub()):
            text = f"-({inner(node.operand)})"
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            text = f"({inner(left)}) {_OPERATORS[type(op)]} ({inner(right)})"
        case ast.Subscript(value=ast.Name(id=name), slice=index):
            indexes = index.elts if isinstance(index, ast.Tuple) else [index]
            text = f"{buffer(name, scope, len(indexes))}[{inner(*indexes) or '()'}]"
        case ast.Call(args=args, keywords=[]):
            name = (expressions.dotted(node.func) or "").removeprefix("T.")
            if name not in (*scopes.FUNCTIONS, *scopes.DTYPES):
                raise _outside_scalars(node.func)
            opening = f"T.Cast({name!r}, " if name in scopes.DTYPES else f"T.{name}("
            text = f"{opening}{inner(*args)})"
        case _:
            raise _outside_scalars(node)
    return text if depth else ast.unparse(ast.parse(text))


def _outside_scalars(node: ast.AST) -> UserError:
    return UserError(
        f"`{ast.unparse(node)[:60]}` is not allowed in an expression. Use numbers, variables, "
        f"buffer elements, arithmetic, a cast such as float32(i), {', '.join(scopes.FUNCTIONS)}."
    )


def _argument(node: ast.expr, scope: Scope, depth: int) -> str:
    def inner(*items: ast.expr) -> list[str]:
        return [_argument(item, scope, depth + 1) for item in items]

    if depth > expressions.MAX_NESTING:
        raise expressions.too_deep()
    match node:
        case ast.Name(id=name):
            return variable(name, scope, "value", "size")
        case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int() as index)):
            return f"{variable(name, scope, 'value')}[{index}]"
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return f"[{', '.join(inner(*items))}]"
        case ast.Call(func=ast.Name(id="const"), args=[_] | [_, _] as given, keywords=[]):
            return f"relax.const({', '.join(inner(*given))})"
        case ast.Constant(value=None | int() | float() | str()):
            return ast.unparse(node)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float())):
            return ast.unparse(node)
    raise UserError(
        f"`{ast.unparse(node)[:60]}` cannot be an argument. Use values, literals, "
        "a field of a tuple such as y[0], or a constant such as const(2.0, 'float32')."
    )
