"""The part of an exported script that brings the plugins, so that it needs no workbench."""

import inspect
from pathlib import Path

from workbench import fusion
from workbench.model.catalogue import Catalogue, Plugin, label_of
from workbench.storage import files

_MAX_BYTES = 16_000_000

_MODULE = '''
def module(name, file, source):
    """Import source text, in such a way that TVMScript can find it again."""
    made = sys.modules[name] = types.ModuleType(name)
    made.__file__ = file
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    exec(compile(source, file, "exec"), vars(made))
    return made

'''


def prelude(catalogue: Catalogue) -> str:
    """Defines `plugins`, a dict of modules by name, and `fusion`. Empty if there are none."""
    working = [plugin for plugin in catalogue.plugins if not plugin.error]
    if not working:
        return ""
    lines = ["import importlib", "import linecache", "import types", "", _MODULE]
    sources = {p.name: files.read_text(Path(p.files[0]), _MAX_BYTES) for p in working if p.files}
    neighbours = any(len(plugin.files) != 1 for plugin in working)
    if neighbours or any("workbench" in source for source in sources.values()):
        lines += [
            'if "workbench" not in sys.modules:',
            '    module("workbench", "workbench/__init__.py", "")',
            f"FUSION = {_quoted(inspect.getsource(fusion))}",
            'fusion = module("workbench.fusion", "workbench/fusion.py", FUSION)',
            'sys.modules["workbench"].fusion = fusion',
            "ours = lambda slot: [p for p in slot.passes() if isinstance(p, transform.Pass)]",
        ]
    lines.append("plugins = {}")
    for plugin in working:
        lines += _import(plugin, sources.get(plugin.name))
    return "\n".join([*lines, ""])


def reference(name: str, catalogue: Catalogue) -> str:
    """Python for an id or a value's name. A plugin's own name could hide one of the script's."""
    plugin = catalogue.plugin_of(name)
    return f"plugins[{plugin.name!r}].{label_of(name)}" if plugin else name


def _quoted(text: str) -> str:
    """A string literal that keeps the text's lines and their numbers, readable where it can be."""
    quotable = "'''" not in text and text.replace("\n", "").isprintable()
    return f"r'''{text}\n'''" if quotable else repr(text)


def _import(plugin: Plugin, source: str | None) -> list[str]:
    if source is None:
        return [f"plugins[{plugin.name!r}] = importlib.import_module({plugin.name!r})"]
    file = plugin.files[0]
    near = [f"sys.path.append({str(Path(file).parent)!r})"] if plugin.files[1:] else []
    made = f"module({plugin.name + '_plugin'!r}, {file!r}, {_quoted(source)})"
    return [*near, f"plugins[{plugin.name!r}] = {made}"]
