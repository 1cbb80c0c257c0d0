"""The part of an exported script that brings the plugins, so that it needs no workbench."""

import inspect
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from workbench import fusion
from workbench.compilers.export.embedding import quoted
from workbench.compilers.export.pruning import without_unused_definitions
from workbench.model.catalogue import Catalogue, Plugin, label_of
from workbench.model.project import Project
from workbench.storage import files

MAX_PLUGIN_BYTES = 16_000_000
LEFT_OUT = "# The plugins go here.\n"

_MODULE = '''
def module(name, file, source):
    """Import source text, in such a way that a decorator can find it again."""
    made = sys.modules[name] = types.ModuleType(name)
    made.__file__ = file
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    exec(compile(source, file, "exec"), vars(made))
    return made

'''


class PluginForm(NamedTuple):
    """The form of a script's plugins: `in_place` in their files, or else a copy of them.

    A copy has only the definitions that the names in `needed` lead to, or with None all of them.
    If they are `left_out`, the script has the line LEFT_OUT in their place.
    """

    in_place: bool = False
    needed: frozenset[str] | None = None
    left_out: bool = False


WHOLE_COPY = PluginForm()


def names_used_by(project: Project) -> frozenset[str]:
    """Every word in the steps and the instruments, and so any of a plugin's names among them."""
    return frozenset(re.findall(r"\w+", repr((project.pipeline, project.instruments))))


def prelude(
    catalogue: Catalogue, carried: Sequence[ModuleType] = (), form: PluginForm = WHOLE_COPY
) -> str:
    """Defines `plugins`, a dict of modules by name, and each of our `carried` modules.

    `fusion` is carried if a plugin may use it. Empty if there is nothing to define.
    """
    working = [plugin for plugin in catalogue.plugins if not plugin.error]
    if not working and not carried:
        return ""
    if form.left_out and not carried:
        return LEFT_OUT
    lines = ["import importlib", "import linecache", "import types", "", _MODULE]
    if form.in_place:
        ours = ", ".join(label_of(module.__name__) for module in (*carried, fusion))
        lines = ["import tokenize", f"from workbench import {ours}", *lines, "plugins = {}"]
        return "\n".join([*lines, *chain(*map(_import_in_place, working)), ""])
    sources = {
        p.name: files.read_text(Path(p.files[0]), MAX_PLUGIN_BYTES) for p in working if p.files
    }
    if form.needed is not None:
        sources = {
            k: without_unused_definitions(v, form.needed).strip() for k, v in sources.items()
        }
    neighbours = any(len(plugin.files) != 1 for plugin in working)
    if neighbours or any("workbench" in source for source in sources.values()):
        carried = (*carried, fusion)
    if carried:
        lines += [
            'if "workbench" not in sys.modules:',
            '    module("workbench", "workbench/__init__.py", "")',
        ]
    for name, source in ((label_of(m.__name__), inspect.getsource(m)) for m in carried):
        lines += [
            f"{name.upper()} = {quoted(source)}",
            f'{name} = module("workbench.{name}", "workbench/{name}.py", {name.upper()})',
            f'sys.modules["workbench"].{name} = {name}',
        ]
    lines.append("plugins = {}")
    for plugin in working:
        lines += _import(plugin, sources.get(plugin.name))
    return "\n".join([*lines, ""])


def reference(name: str, catalogue: Catalogue) -> str:
    """Python for an id or a value's name. A plugin's own name could hide one of the script's."""
    plugin = catalogue.plugin_of(name)
    return f"plugins[{plugin.name!r}].{label_of(name)}" if plugin else name


def _import(plugin: Plugin, source: str | None) -> list[str]:
    if source is None:
        return [f"plugins[{plugin.name!r}] = importlib.import_module({plugin.name!r})"]
    file = plugin.files[0]
    near = [f"sys.path.append({str(Path(file).parent)!r})"] if plugin.files[1:] else []
    made = f"module({plugin.name + '_plugin'!r}, {file!r}, {quoted(source)})"
    return [*near, f"plugins[{plugin.name!r}] = {made}"]


def _import_in_place(plugin: Plugin) -> list[str]:
    """Code that imports a plugin from its source.

    Cached bytecode is dated to the second, and could hide a quick edit.
    """
    if not plugin.files:
        return _import(plugin, None)
    file, name = plugin.files[0], f"{plugin.name}_plugin"
    return [
        f"sys.path.append({str(Path(file).parent)!r})",
        f"with tokenize.open({file!r}) as file:",
        f"    plugins[{plugin.name!r}] = module({name!r}, file.name, file.read())",
    ]
