"""A text made ready to run: upgraded, and with its TVMScript definitions taken out.

TVM's decorators find their source by searching the file for a name, which is slow, and wrong
where two classes share one. So each definition becomes a call that parses exactly its own lines.
"""

import ast
import re
from collections.abc import Iterator

from msgspec import Struct

from workbench.compilers.tvm.sources import constants, upgrades
from workbench.compilers.tvm.sources.editable_source import (
    EditableSource,
    SourceEdit,
    end_of,
    keyword,
    replacing,
    tail,
)
from workbench.compilers.user_code import snippets
from workbench.model.expressions import dotted
from workbench.model.ir import InputNote

DEFINE = "__define__"
"""What the program calls, with a definition's index and a lambda that closes over its names."""

_DECORATORS = {ast.ClassDef: ("ir_module",), ast.FunctionDef: ("prim_func", "function")}
_ALL_DECORATORS = {name for names in _DECORATORS.values() for name in names}
_IDENTIFIER = re.compile(r"(?<![\w.])[^\W\d]\w*")
_TEST_RUNNERS = ("tvm.testing.main", "pytest.main")


class ScriptDefinition(Struct, frozen=True):
    """One TVMScript definition within a text.

    `text` starts at `line` of the whole. `names` are the variables in its code.

    `reads` has all that can decide its parse, with the names in strings such as `"n * K"`.
    """

    name: str
    line: int
    text: str
    names: tuple[str, ...]
    reads: tuple[str, ...]
    checked: bool


class PreparedScript(Struct, frozen=True):
    """A text that is ready to run: upgraded, and with its TVMScript definitions taken out.

    `code` has the same line numbers as the text that it was made from.
    """

    code: str
    definitions: tuple[ScriptDefinition, ...]
    notes: tuple[InputNote, ...]


def prepare(text: str) -> PreparedScript:
    editable, notes = upgrades.upgraded(snippets.code_in(text))
    constants.check_present(editable)
    definitions: list[ScriptDefinition] = []
    edits = [
        replacing(call, "0", "")
        for call in editable.calls("main")
        if dotted(call.func) in _TEST_RUNNERS
    ]
    for node in _definitions(editable, editable.tree):
        first, last = node.decorator_list[0].lineno, end_of(node)
        read = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)} - {node.name}
        check = keyword(node.decorator_list[0], "check_well_formed")
        definition = ScriptDefinition(
            node.name,
            first,
            snippets.code_in(editable.between((first, 0), last)),
            tuple(sorted(read)),
            tuple(sorted(_reads(node))),
            check is None or ast.unparse(check.value) != "False",
        )
        call = f"{DEFINE}({len(definitions)}, lambda: [{', '.join(definition.names)}])"
        padding = "\n" * (last[0] - first)
        edits.append(SourceEdit((first, node.col_offset), last, f"{node.name} = {call}{padding}"))
        definitions.append(definition)
    return PreparedScript(editable.rewritten(edits), tuple(definitions), notes)


def _reads(definition: ast.ClassDef | ast.FunctionDef) -> set[str]:
    """Not the decorators' own names, nor a module's, which the parser binds itself."""
    nodes = list(ast.walk(definition))
    decorators = (d for node in nodes for d in getattr(node, "decorator_list", ()))
    spelled = (d.func if isinstance(d, ast.Call) else d for d in decorators)
    skipped = {part for name in spelled if tail(name) in _ALL_DECORATORS for part in ast.walk(name)}
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name) and node not in skipped:
            found.add(node.id)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.update(_IDENTIFIER.findall(node.value))
    return found - {definition.name} if isinstance(definition, ast.ClassDef) else found


def _definitions(
    editable: EditableSource, parent: ast.AST
) -> Iterator[ast.ClassDef | ast.FunctionDef]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and _is_tvmscript(editable, node):
            yield node
        elif not isinstance(node, ast.expr) and not getattr(node, "decorator_list", None):
            yield from _definitions(editable, node)


def _is_tvmscript(editable: EditableSource, node: ast.ClassDef | ast.FunctionDef) -> bool:
    if len(node.decorator_list) != 1 or getattr(node, "bases", None):
        return False
    decorator = node.decorator_list[0]
    return tail(decorator) in _DECORATORS[type(node)] and editable.origin(decorator).startswith(
        "tvm."
    )
