"""Puts a plugin's source into a script as plain code, where their names cannot clash."""

import ast
import re
from pathlib import Path

from workbench.compilers.export.plugins import LEFT_OUT, MAX_PLUGIN_BYTES
from workbench.compilers.export.pruning import without_unused_definitions
from workbench.model.catalogue import Catalogue
from workbench.storage import files

_NEEDS_OWN_MODULE = re.compile(r"workbench|__(?:file|name|future)__|import \*")


def with_plugin_inlined(script: str, catalogue: Catalogue, needed: frozenset[str]) -> str | None:
    """Put the plugin's source into `script`, which was written without its plugins.

    Returns None unless there is exactly one plugin, of one file.
    """
    working = [plugin for plugin in catalogue.plugins if not plugin.error]
    if LEFT_OUT not in script or len(working) != 1 or len(working[0].files) != 1:
        return None
    plugin, path = working[0], Path(working[0].files[0])
    source = without_unused_definitions(files.read_text(path, MAX_PLUGIN_BYTES), needed)
    ours, theirs = _bindings(script, with_locals=True), _bindings(source, with_locals=False)
    clashes = any(not theirs[name] or theirs[name] != ours[name] for name in ours.keys() & theirs)
    if clashes or _NEEDS_OWN_MODULE.search(source):
        return None
    script = script.replace(f"plugins[{plugin.name!r}].", "")
    return script.replace(LEFT_OUT, f"\n# From {path.name!a}\n{source.strip()}\n\n", 1)


def _bindings(source: str, with_locals: bool) -> dict[str, str | None]:
    """The names that the source binds, each with what it imports, or None if it is no import.

    The variables of a script's `run` would hide a plugin's names from the pipeline.
    """
    bound: dict[str, str | None] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bound[statement.name] = None
            if not (with_locals and statement.name == "run"):
                continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bound[node.id] = None
            elif isinstance(node, ast.arg | ast.FunctionDef | ast.ClassDef):
                bound[node.arg if isinstance(node, ast.arg) else node.name] = None
            elif isinstance(node, ast.ImportFrom):
                bound |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    package = alias.name.partition(".")[0]
                    bound[alias.asname or package] = alias.name if alias.asname else package
    return bound
