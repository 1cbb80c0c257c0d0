"""Rewrites text for an older TVM. Each rule gives edits, and each edit says what has changed."""

import ast
import re
import shlex
from collections.abc import Callable, Iterator

import tvm

from workbench.compilers.tvm.sources import constants, reshapings, spellings
from workbench.compilers.tvm.sources.draft import Draft, Edit, replacing, start_of
from workbench.model.expressions import dotted
from workbench.model.ir import Note

_PRINTED_IMPORT = re.compile(r"^# (?=from tvm\.script import (?:ir|tirx?|relax) as \w+\s*$)", re.M)
_LIST_OPTIONS = ("keys", "libs", "mattr", "cl-opt")

Rule = Callable[[Draft], Iterator[Edit]]


def upgraded(text: str) -> tuple[Draft, tuple[Note, ...]]:
    """The text for today's TVM, and a note of each kind of change with the lines that had it."""
    draft = Draft(_PRINTED_IMPORT.sub("", text))
    lines: dict[str, set[int]] = {}
    # The first round reads the old names to tell the text's age. Rules of one round never overlap.
    rounds: tuple[tuple[Rule, ...], ...] = (
        (reshapings.dialect, constants.old_metadata),
        (_imports, _names, _keywords, _strings),
        (_targets, reshapings.allocations, reshapings.scalar_arguments),
        (reshapings.flattened_scopes, reshapings.dropped_options),
    )
    for rules in rounds:
        if edits := [edit for rule in rules for edit in rule(draft)]:
            draft = Draft(draft.rewritten(edits))
        for edit in edits:
            lines.setdefault(edit.note, set()).add(edit.start[0])
    notes = (Note(note, tuple(sorted(at))) for note, at in lines.items() if note)
    return draft, tuple(sorted(notes, key=lambda note: note.lines))


def _imports(draft: Draft) -> Iterator[Edit]:
    """The script's own names stay, and are bound to what they have become."""
    statements: list[ast.Import | ast.ImportFrom] = [
        *draft.nodes(ast.Import),
        *(node for node in draft.nodes(ast.ImportFrom) if not node.level),
    ]
    for node in statements:
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        names = [(a, prefix + a.name, spellings.current(prefix + a.name)) for a in node.names]
        changes = [f"{old} is now {new}." for _, old, new in names if old != new]
        if changes:
            imports = (_import(alias, new, bool(prefix)) for alias, _, new in names)
            yield replacing(node, "; ".join(imports), " ".join(changes))


def _import(alias: ast.alias, target: str, from_form: bool) -> str:
    parent, _, name = target.rpartition(".")
    if not from_form:
        return f"import {target}" + (f" as {alias.asname}" if alias.asname else "")
    bound = alias.asname or alias.name
    return f"from {parent} import {name}" + (f" as {bound}" if bound != name else "")


def _names(draft: Draft) -> Iterator[Edit]:
    bound = {alias.asname or alias.name for alias in draft.nodes(ast.alias)}
    inner = {node.value for node in draft.nodes(ast.Attribute)}
    for node in draft.nodes(ast.Attribute):
        old = None if node in inner else dotted(node)
        root, _, rest = (old or "").partition(".")
        if root not in draft.aliases:
            continue
        base = spellings.current(draft.aliases[root])
        new = spellings.current(f"{draft.aliases[root]}.{rest}")
        if new.startswith(f"{base}.") and (root in bound or base == draft.aliases[root]):
            new = root + new.removeprefix(base)
        if new != old:
            yield replacing(node, new, f"{old} is now {new}.")


def _keywords(draft: Draft) -> Iterator[Edit]:
    own = {node.arg for node in draft.nodes(ast.arg)}
    for word in draft.nodes(ast.keyword):
        if word.arg in spellings.KEYWORDS and word.arg not in own:
            new, end = spellings.KEYWORDS[word.arg], (word.lineno, word.col_offset + len(word.arg))
            yield Edit(start_of(word), end, new, f"{word.arg}= is now {new}=.")


def _strings(draft: Draft) -> Iterator[Edit]:
    """TVM keeps an attribute with a stale key, and silently ignores it."""
    keys: set[ast.AST | None] = {key for node in draft.nodes(ast.Dict) for key in node.keys}
    keys |= {call.args[0] for call in draft.calls("with_attr") if call.args}
    keys |= {argument for call in draft.calls("attr", "call_intrin") for argument in call.args[:2]}
    for call in draft.calls("PassContext"):
        keys.update(ast.walk(call))
    options = tvm.transform.PassContext.list_configs()
    for node in draft.nodes(ast.Constant):
        if not isinstance(old := node.value, str) or len(old) > 100:
            continue
        new = spellings.STRINGS.get(old, old)
        if node in keys and new.startswith("tir."):
            new = f"s_{new}" if f"s_{new}" in options else new.replace("tir.", "tirx.", 1)
        if new != old:
            yield replacing(node, repr(new), f'"{old}" is now "{new}".')


def _targets(draft: Draft) -> Iterator[Edit]:
    calls = list(draft.calls("Target", "target", "vdevice", "VDevice"))
    given = [argument for call in calls for argument in call.args[:2]]
    given += (word.value for word in draft.nodes(ast.keyword) if word.arg in ("target", "host"))
    for node in given:
        text = node.value if isinstance(node, ast.Constant) else None
        if isinstance(text, str) and re.fullmatch(r"\w+(\s+--?[\w-]+(=[^\s'\"\\]*)?)+\s*", text):
            note = "A target with options is now a dict, and not a string."
            yield replacing(node, repr(_target(text)), note)


def _target(text: str) -> dict[str, object]:
    kind, *options = shlex.split(text)
    spec: dict[str, object] = {"kind": kind}
    for option in options:
        key, _, value = option.lstrip("-").partition("=")
        if key in _LIST_OPTIONS:
            spec[key] = value.split(",")
        else:
            spec[key] = int(value) if value.isdecimal() else value or True
    return spec
