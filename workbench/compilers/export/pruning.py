"""Takes the definitions that nothing uses out of Python source, and keeps the rest as it is."""

import ast
import io
import re
from collections.abc import Callable, Collection

_ONLY_DEFINES = re.compile(
    r"(\w+\.)*(\w+_pass|pass_instrument|mutator|visitor|prim_func|ir_module|function|dataclass)\b"
)
"""The decorators that are known to register nothing."""


def without_unused_definitions(source: str, needed: Collection[str]) -> str:
    """For a user's file, of which only the names `needed` are used. Its imports stay."""
    return _pruned(source, needed, _defined_by_user)


def without_unused_code(source: str, needed: Collection[str] = ()) -> str:
    """For a generated script, whose imports and constants have no effects either.

    The imports that are left are gathered at the top.
    """
    text = _pruned(source, needed, _defined_by_script)
    tree, lines = ast.parse(text), _lines(text)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    imported: dict[str | None, set[str]] = {}
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = imported.setdefault(getattr(node, "module", None), set())
            names |= {ast.unparse(alias) for alias in node.names if _bound(alias) in used}
            _remove(lines, node)
    imports = [f"import {name}\n" for name in sorted(imported.pop(None, ()))]
    for module, names in sorted(imported.items()):
        if names:
            imports.append(f"from {module} import {', '.join(sorted(names))}\n")
    return "".join([*imports, "\n", *lines])


def without_function(source: str, name: str) -> str:
    lines = _lines(source)
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            _remove(lines, node)
    return "".join(lines)


def _pruned(source: str, needed: Collection[str], defined: Callable[[ast.stmt], str | None]) -> str:
    body, lines = ast.parse(source).body, _lines(source)
    unused = {node: name for node in body if (name := defined(node)) and name not in needed}
    waiting = [node for node in body if node not in unused]
    while waiting:
        names = {node.id for node in ast.walk(waiting.pop()) if isinstance(node, ast.Name)}
        for node in [node for node, name in unused.items() if name in names]:
            del unused[node]
            waiting.append(node)
    for node in unused:
        _remove(lines, node)
    return "".join(lines)


def _defined_by_user(node: ast.stmt) -> str | None:
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        return None
    is_plain = all(_ONLY_DEFINES.match(ast.unparse(each)) for each in node.decorator_list)
    return node.name if is_plain else None


def _defined_by_script(node: ast.stmt) -> str | None:
    match node:
        case ast.Assign([ast.Name(name)], ast.Lambda() | ast.Tuple() | ast.Constant()):
            return name
    return _defined_by_user(node)


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _lines(source: str) -> list[str]:
    """Split into lines as Python does. `splitlines` would also split at a form feed."""
    return io.StringIO(source, newline=None).readlines()


def _remove(lines: list[str], node: ast.stmt) -> None:
    """Empty the lines of a statement, and the blank ones after it. Others keep their numbers."""
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
    end = node.end_lineno or node.lineno
    while end < len(lines) and not lines[end].strip():
        end += 1
    lines[first:end] = [""] * (end - first)
