"""The part of an exported script that brings the plugins, so that it needs no workbench."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from workbench import fusion
from workbench.compilers.export.embedding import quoted
from workbench.model.catalogue import Catalogue, Plugin, label_of
from workbench.storage import files

_MAX_BYTES = 16_000_000

_MODULE = '''
def module(name, file, source):
    """Import source text, in such a way that a decorator can find it again."""
    made = sys.modules[name] = types.ModuleType(name)
    made.__file__ = file
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    exec(compile(source, file, "exec"), vars(made))
    return made

'''


def prelude(catalogue: Catalogue, carried: Sequence[ModuleType] = ()) -> str:
    """Defines `plugins`, a dict of modules by name, and each of our `carried` modules.

    `fusion` is carried if a plugin may use it. Empty if there is nothing to define.
    """
    working = [plugin for plugin in catalogue.plugins if not plugin.error]
    if not working and not carried:
        return ""
    lines = ["import importlib", "import linecache", "import types", "", _MODULE]
    sources = {p.name: files.read_text(Path(p.files[0]), _MAX_BYTES) for p in working if p.files}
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
