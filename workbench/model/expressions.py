"""Argument expressions: Python literals, plus names and calls that the catalogue offers.

An expression is kept as its canonical text. It is parsed and interpreted here, and never reaches
`eval`. A whole argument `path("a/b")` is a file name, which a project stores relative to itself.
"""

import ast
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from workbench.model.errors import UserError

MAX_TEXT = 1_000_000
MAX_NESTING = 64
PATH = "path"


def parse(text: str) -> ast.expr:
    """The syntax tree of `text`, which may span lines and hold comments."""
    if len(text) > MAX_TEXT:
        raise UserError(f"The text is longer than the limit of {MAX_TEXT:,} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(f"(\n{text}\n)", mode="eval").body
    except SyntaxError as error:
        lines = text.splitlines() or [""]
        line = min(max((error.lineno or 2) - 1, 1), len(lines))
        cause = error.msg.partition(" (detected at")[0].partition(" on line")[0]
        raise UserError(f"Cannot read `{lines[line - 1][:80]}`: {cause}.", line=line) from None
    except (RecursionError, MemoryError):
        raise too_deep() from None
    except ValueError as error:
        raise UserError(f"Cannot read the text: {error}.") from None


def too_deep() -> UserError:
    return UserError(f"The text nests deeper than the limit of {MAX_NESTING} levels.")


def dotted(node: ast.expr) -> str | None:
    """`a.b.c` for that chain of attributes; None for anything else."""
    parts: list[str] = []
    while isinstance(node, ast.Attribute) and len(parts) < MAX_NESTING:
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None


def canonical(source: str | ast.expr) -> str:
    """The one spelling of an expression. Raises UserError if it is not in the grammar."""
    node = parse(source) if isinstance(source, str) else source
    list(_references(node, 0))
    try:
        return ast.unparse(node)
    except ValueError:
        raise UserError("A number in the text has too many digits.") from None


def names(text: str) -> list[str]:
    """The catalogue names that an expression refers to."""
    return [] if path_in(text) is not None else list(_references(parse(text), 0))


def renamed(text: str, spell: Callable[[str], str]) -> str:
    """The expression with each catalogue name replaced by the Python that `spell` gives for it."""

    class Renamer(ast.NodeTransformer):
        """A transformer that replaces the dotted names in an expression."""

        def generic_visit(self, node: ast.AST) -> ast.AST:
            name = dotted(node) if isinstance(node, ast.expr) else None
            if name is None:
                return super().generic_visit(node)
            return node if name == PATH else parse(spell(name))

    return ast.unparse(Renamer().visit(parse(canonical(text))))


def _references(node: ast.expr | None, depth: int) -> Iterator[str]:
    if depth > MAX_NESTING:
        raise too_deep()
    children: list[ast.expr | None]
    match node:
        case ast.Constant(value=None | bool() | int() | float() | str()):
            return
        case ast.UnaryOp(ast.USub(), ast.Constant(number)) if type(number) in (int, float):
            return
        case ast.List() | ast.Tuple():
            children = [*node.elts]
        case ast.Dict():
            children = [*node.keys, *node.values]
        case ast.Call() if dotted(node.func) and all(word.arg for word in node.keywords):
            children = [node.func, *node.args, *(word.value for word in node.keywords)]
        case ast.Name() | ast.Attribute() if name := dotted(node):
            yield name
            return
        case _:
            raise UserError(
                "An argument must be a literal (number, string, True, False, None, list, tuple "
                "or dict) or a value that the catalogue names. Nothing is evaluated."
            )
    for child in children:
        yield from _references(child, depth + 1)


def evaluate(text: str, lookup: Callable[[str], Any]) -> Any:
    """The value of an expression, with `lookup` giving the object behind each name."""

    def value(node: ast.expr | None) -> Any:
        match node:
            case ast.List():
                return [value(item) for item in node.elts]
            case ast.Tuple():
                return tuple(value(item) for item in node.elts)
            case ast.Dict():
                return {value(k): value(v) for k, v in zip(node.keys, node.values, strict=True)}
            case ast.Call():
                keywords = {str(word.arg): value(word.value) for word in node.keywords}
                return value(node.func)(*map(value, node.args), **keywords)
            case ast.Name() | ast.Attribute():
                return lookup(str(dotted(node)))
        assert node is not None
        return ast.literal_eval(node)

    path = path_in(text)
    return value(parse(canonical(text))) if path is None else path


def literal(text: str) -> Any:
    """The value of an expression that names nothing; otherwise Ellipsis."""
    try:
        return ... if names(text) else evaluate(text, str)
    except TypeError:
        return ...


def path_expression(path: str) -> str:
    return f"{PATH}({path!r})"


def path_in(text: str) -> str | None:
    """The file name, if the expression is exactly `path("...")`."""
    match parse(text):
        case ast.Call(ast.Name(name), [ast.Constant(str() as path)], keywords=[]):
            return path if name == PATH else None
    return None
