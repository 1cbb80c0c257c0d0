"""What a compiler offers, as it described itself: passes, instruments, options and targets."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal

from msgspec import Struct

from workbench.model.errors import UserError, suggest

Kind = Literal["bool", "int", "float", "str", "path", "expression"]

SEQUENTIAL = "Sequential"
BUILT_IN_GROUP = "Built in"
"""The group of the instruments that come from no plugin."""
SKIP_MATCHING = "instrument.SkipMatching"
SKIP_AFTER = "instrument.SkipAfter"
CPU_PREFIX = "workbench.cpu."
"""Starts the ids of the `fast` preset's own passes and rules. A short name that the compiler or a
plugin also has means theirs."""
NO_PLUGINS = "WORKBENCH_NO_PLUGINS"
"""An environment variable. A worker that has it loads no plugin."""


class Parameter(Struct, frozen=True):
    """One argument. `default` is an expression, or None where there is none to show.

    `example` is an expression that a required argument starts from. For the kind `expression`,
    `choices` are the items that its list may hold.
    """

    name: str
    kind: Kind = "expression"
    annotation: str = ""
    required: bool = False
    default: str | None = None
    example: str | None = None
    variadic: bool = False
    choices: tuple[str, ...] = ()
    doc: str = ""


class CatalogueEntry(Struct, frozen=True):
    """A pass or an instrument that can be configured by a call.

    `name` is what the disabled and required lists match. `requires` names the passes that run
    first, `inner` those that it is known to hold. `unavailable` says why it cannot be used.
    `needs` is `requires` with what its inner passes require. `is_object` marks a plugin's pass
    that is built already. A fusion slot `holds` the passes that are registered in it.
    """

    id: str
    name: str
    opt_level: int = 0
    parameters: tuple[Parameter, ...] = ()
    group: str = ""
    doc: str = ""
    requires: tuple[str, ...] = ()
    inner: tuple[str, ...] = ()
    unavailable: str | None = None
    needs: tuple[str, ...] = ()
    is_object: bool = False
    is_slot: bool = False
    holds: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return label_of(self.id)

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())


SEQUENTIAL_ENTRY = CatalogueEntry(
    SEQUENTIAL,
    SEQUENTIAL,
    doc="A group of steps that run in order, with its own name, opt_level and required passes.",
)
"""How a nested Sequential is offered beside the passes. No catalogue holds it."""


class ConfigOption(Struct, frozen=True):
    """A key of the context's config. One with `fields` takes a dict of them."""

    key: str
    kind: Kind
    fields: tuple[Parameter, ...] = ()


class Preset(Struct, frozen=True):
    """A stock pipeline that the compiler offers."""

    name: str
    doc: str


class Plugin(Struct, frozen=True):
    """A plugin, as the catalogue lists it.

    `files` are the plugin's own and then the neighbours that it imports. An installed one has
    none, but a `package`. One with an `error` adds nothing. `reads` are the data files that
    importing it read.
    """

    name: str
    files: tuple[str, ...] = ()
    package: str | None = None
    error: str | None = None
    reads: tuple[str, ...] = ()

    @property
    def complaint(self) -> str:
        return f"The plugin {self.name} did not load. {self.error}"


class Catalogue(Struct, frozen=True):
    """The passes, instruments, options and targets that a compiler offers.

    `values` are the names, beside literals, that an argument may use. `instances` has, by the name
    of a type such as ScheduleRule, an expression for each value that gives one.

    `outputs` names the format that a module is written in, by file suffix. `abilities` names
    what this compiler can do that not all can. `compiler` is the key of what is kept for each,
    such as templates.
    """

    versions: dict[str, str] = {}
    passes: tuple[CatalogueEntry, ...] = ()
    instruments: tuple[CatalogueEntry, ...] = ()
    values: tuple[str, ...] = ()
    instances: dict[str, tuple[str, ...]] = {}
    options: tuple[ConfigOption, ...] = ()
    targets: tuple[str, ...] = ()
    presets: tuple[Preset, ...] = ()
    outputs: dict[str, str] = {}
    abilities: tuple[str, ...] = ()
    plugins: tuple[Plugin, ...] = ()
    compiler: str = "tvm"

    def check_output(self, path: PurePath) -> None:
        if path.suffix.lower() not in self.outputs:
            known = " or ".join(f"{suffix} ({name})" for suffix, name in self.outputs.items())
            raise UserError(f"Cannot write {path}: end the name in {known}.")

    def entry(self, entry_id: str) -> CatalogueEntry | None:
        """The pass or instrument with exactly this id."""
        return next((e for e in (*self.passes, *self.instruments) if e.id == entry_id), None)

    def find_pass(self, word: str) -> CatalogueEntry:
        return self._find(word, self.passes, "pass")

    def find_instrument(self, word: str) -> CatalogueEntry:
        return self._find(word, self.instruments, "instrument")

    def find_value(self, word: str) -> str:
        """The name of the value that equals `word` or ends in it."""
        found = (
            [word] if word in self.values else [v for v in self.values if v.endswith(f".{word}")]
        )
        found = [name for name in found if not name.startswith(CPU_PREFIX)] or found
        if len(found) > 1:
            raise UserError(f"{word} is ambiguous: write {' or '.join(found)}.")
        if not found:
            hint = self._breakage(word) or suggest(word, self.values) or " Put a string in quotes."
            raise UserError(f"{word} is not a value that an argument can use.{hint}")
        return found[0]

    def plugin_of(self, name: str) -> Plugin | None:
        """The plugin that an id, or a value's name, belongs to."""
        return next((p for p in self.plugins if p.name == name.rpartition(".")[0]), None)

    def pass_named(self, word: str) -> CatalogueEntry:
        """The pass that `word` refers to, by name or by id."""
        named = [entry for entry in self.passes if entry.name == word]
        named.sort(
            key=lambda entry: (entry.label != label_of(word), entry.id.startswith(CPU_PREFIX))
        )
        return named[0] if named else self.find_pass(word)

    def provider_of(self, name: str) -> CatalogueEntry | None:
        """The pass to run for a name that another declares as required, if there is one."""
        try:
            return self.pass_named(name)
        except UserError:
            return None

    def pass_names(self) -> set[str]:
        return {name for entry in self.passes for name in (entry.name, *entry.inner)}

    def listed_name(self, word: str) -> str:
        """What to put in the disabled or required list for a name or an id."""
        if word in self.pass_names():
            return word
        try:
            return self.find_pass(word).name
        except UserError:
            return word

    def _find(self, word: str, entries: Sequence[CatalogueEntry], what: str) -> CatalogueEntry:
        if found := _find(word, entries):
            return found
        hint = self._breakage(word) or suggest(word, (entry.id for entry in entries))
        raise UserError(f"There is no {what} called {word}.{hint}")

    def _breakage(self, word: str) -> str:
        """The load errors of the plugins that might have defined this name."""
        suspects = (p for p in self.plugins if "." not in word or p is self.plugin_of(word))
        return "".join(f" {plugin.complaint}" for plugin in suspects if plugin.error)


def label_of(entry_id: str) -> str:
    return entry_id.rpartition(".")[2]


def _find(word: str, entries: Sequence[CatalogueEntry]) -> CatalogueEntry | None:
    """The entry whose id is `word`, or ends in it. Letter case only breaks ties."""
    suffix = "." + word.removeprefix("tvm.")
    found = (
        [e for e in entries if "." + e.id == suffix]
        or [e for e in entries if ("." + e.id).endswith(suffix)]
        or [e for e in entries if ("." + e.id).lower().endswith(suffix.lower())]
    )
    found = [entry for entry in found if not entry.id.startswith(CPU_PREFIX)] or found
    if len(found) > 1:
        raise UserError(f"{word} is ambiguous: write {' or '.join(e.id for e in found)}.")
    return found[0] if found else None
