"""What loaded plugins add to a compiler: passes, instruments, and values for arguments."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

from msgspec.structs import replace

from workbench.compilers.signatures import doc_of, parameters_of
from workbench.model.catalogue import Catalogue, Entry, Plugin

_FOREIGN_KINDS = ("typing", "__future__", "workbench.fusion")


class Imported(NamedTuple):
    """`module` is None for a plugin that is broken."""

    plugin: Plugin
    module: ModuleType | None = None


@dataclass
class Additions:
    """Each by its id, `MODULE.ATTRIBUTE`. A pass is held as the factory that gives it.

    `docs` has the docstrings as written, since a decorator may lose them.
    """

    plugins: tuple[Plugin, ...] = ()
    passes: dict[str, Callable[..., Any]] = field(default_factory=dict)
    instruments: dict[str, type] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    docs: dict[str, str] = field(default_factory=dict)


class Ready:
    """The factory of a pass that is already built, as a decorated function is."""

    def __init__(self, made: Any) -> None:
        self._made = made
        self.__doc__ = None

    def __call__(self) -> Any:
        return self._made


def sort_out(
    imported: Sequence[Imported], a_pass: type, an_instrument: type, makers: re.Pattern[str]
) -> Additions:
    """By the compiler's two base classes, and the names of the callables that make a pass.

    Whatever is neither a pass nor an instrument is a value.
    """

    def factory_of(member: Any) -> Callable[..., Any] | None:
        if inspect.isclass(member):
            return member if issubclass(member, a_pass) else None
        if isinstance(member, a_pass):
            return Ready(member)
        return member if inspect.isfunction(member) and _returns_one_of(member, makers) else None

    additions = Additions(tuple(item.plugin for item in imported))
    for plugin, module in imported:
        for name, member in _members(plugin, module) if module else ():
            key = f"{plugin.name}.{name}"
            if inspect.isclass(member) and issubclass(member, an_instrument):
                additions.instruments[key] = member
            elif factory := factory_of(member):
                additions.passes[key] = factory
            else:
                additions.values[key] = member
        for node in _statements(module) if module else ():
            if isinstance(node, ast.FunctionDef):
                additions.docs[f"{plugin.name}.{node.name}"] = ast.get_docstring(node) or ""
    return additions


def extended(
    stock: Catalogue, additions: Additions, entry_for: Callable[[str, Callable[..., Any]], Entry]
) -> Catalogue:
    """The catalogue with the plugins' part. Once they name values, every pass can be used."""

    def plugged(entry: Entry) -> Entry:
        return replace(entry, group="Plugins", doc=entry.doc or additions.docs.get(entry.id, ""))

    def usable(entry: Entry) -> Entry:
        return replace(entry, unavailable=None) if additions.values else entry

    passes = (plugged(entry_for(*item)) for item in additions.passes.items())
    instruments = (
        plugged(Entry(key, kind.__name__, 0, parameters_of(kind), doc=doc_of(kind)))
        for key, kind in additions.instruments.items()
    )
    return replace(
        stock,
        passes=tuple(map(usable, (*passes, *stock.passes))),
        instruments=(*stock.instruments, *instruments),
        values=(*stock.values, *additions.values),
        plugins=additions.plugins,
    )


def own_hooks(instrument: object, base: type, hooks: Sequence[str]) -> dict[str, Any]:
    """Only those that it defines: TVM's own `should_run` would veto every pass."""
    kind = type(instrument)
    return {h: getattr(instrument, h) for h in hooks if getattr(kind, h) is not getattr(base, h)}


def _returns_one_of(function: Callable[..., Any], makers: re.Pattern[str]) -> bool:
    """Whether a function's source shows it to return what a callable named like `makers` made.

    That is a call, an inner definition with such a decorator, or such a return annotation.
    Reading the source spares calling the user's functions to find out what they do.
    """
    outer = next(iter(_statements(function)), None)
    if not isinstance(outer, ast.FunctionDef):
        return False
    made: set[str] = set()

    def is_made(node: ast.expr | None) -> bool:
        while isinstance(node, ast.Call):
            node = node.func
        name = ast.unparse(node).strip("'") if node else ""
        return name in made or bool(makers.search(name))

    for statement in outer.body:
        match statement:
            case ast.FunctionDef() | ast.ClassDef() if any(map(is_made, statement.decorator_list)):
                made.add(statement.name)
            case ast.Assign(targets=[ast.Name(id=name)]) if _is_fresh(statement.value, is_made):
                made.add(name)
            case ast.Return() if _is_fresh(statement.value, is_made):
                return True
    return is_made(outer.returns)


def _statements(defined: ModuleType | Callable[..., Any]) -> list[ast.stmt]:
    try:
        return ast.parse(textwrap.dedent(inspect.getsource(defined))).body
    except (OSError, TypeError, SyntaxError):
        return []


def _is_fresh(node: ast.expr | None, is_made: Callable[[ast.expr | None], bool]) -> bool:
    """A pass, and not the module that calling one gives."""
    match node:
        case ast.Call(func=ast.Call()):
            return False
        case ast.Call(func=ast.Name() as callee, args=[_, *_]) if callee.id.islower():
            return callee.id.endswith("_pass") and is_made(node)
    return is_made(node)


def _members(plugin: Plugin, module: ModuleType) -> Iterator[tuple[str, Any]]:
    """The names in `__all__`; without it, the public ones that no library lent."""
    listed = getattr(module, "__all__", None)
    for name, member in vars(module).items():
        if name in listed if listed is not None else _is_own(name, member, plugin, module):
            yield name, member


def _is_own(name: str, member: Any, plugin: Plugin, module: ModuleType) -> bool:
    if name.startswith("_") or inspect.ismodule(member):
        return False
    if not (inspect.isclass(member) or inspect.isroutine(member)):
        return type(member).__module__ not in _FOREIGN_KINDS
    home = inspect.getmodule(member)
    package = (getattr(home, "__name__", None) or "").partition(".")[0]
    same_package = package == module.__name__.partition(".")[0]
    return same_package or getattr(home, "__file__", None) in plugin.files
