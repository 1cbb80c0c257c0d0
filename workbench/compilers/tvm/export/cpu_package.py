"""The part of an exported script that brings the passes and rules of `workbench.cpu`.

A script that needs only TVM holds the source of those that it uses, and of what they import.
"""

import ast
import importlib
import inspect
import re
from collections.abc import Iterator
from types import ModuleType

from workbench.compilers.export.embedding import quoted
from workbench.model.catalogue import CPU_PREFIX

_USE = re.compile(rf"(?<![\w.'\"]){re.escape(CPU_PREFIX)}(\w+)")
_RULE_PASSES = f"{CPU_PREFIX}kernels.rule_passes"

# The copies get other names, so that they do not replace the package where it is installed.
_COPY_PREFIX = "workbench_cpu_copy."
_LOADER = '''
def cpu_module(name, source):
    """Import a module of workbench.cpu from its source text."""
    made = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), vars(made))
    return made

'''


def prelude(code: str, installed: bool) -> str:
    """Defines each `workbench.cpu.NAME` in `code`: from the `installed` package, or from a copy."""
    from_package = list(dict.fromkeys(_USE.findall(code)))
    if not from_package:
        return ""
    package, rule_passes = map(importlib.import_module, (CPU_PREFIX.rstrip("."), _RULE_PASSES))
    owners = {
        name: _RULE_PASSES if name in rule_passes.RULE_PASSES else getattr(package, name).__module__
        for name in from_package
    }
    lines = ["import importlib", "import types"] if installed else ["import types", "", _LOADER]
    copied: set[str] = set()

    def copy(module: ModuleType) -> None:
        if module.__name__ not in copied:
            copied.add(module.__name__)
            source = inspect.getsource(module)
            for imported in _imports(source):
                copy(imported)
            source = source.replace(f"from {CPU_PREFIX}", f"from {_COPY_PREFIX}")
            lines.append(f"cpu_module({_copy_name(module.__name__)!r}, {quoted(source)})")

    members = []
    for name, owner in owners.items():
        if installed:
            module = f"importlib.import_module({owner!r})"
        else:
            copy(importlib.import_module(owner))
            module = f"sys.modules[{_copy_name(owner)!r}]"
        member = f"RULE_PASSES[{name!r}]" if owner == _RULE_PASSES else name
        members.append(f"    {name}={module}.{member},")
    named = ["workbench = types.SimpleNamespace(cpu=types.SimpleNamespace(", *members, "))"]
    return "\n".join([*lines, *named, ""])


def _imports(source: str) -> Iterator[ModuleType]:
    """The modules of the package that this source imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith(CPU_PREFIX):
            module = importlib.import_module(str(node.module))
            yield module
            yield from filter(inspect.ismodule, (getattr(module, a.name) for a in node.names))


def _copy_name(name: str) -> str:
    return _COPY_PREFIX + name.removeprefix(CPU_PREFIX)
