"""Knows the passes and instruments of `workbench.jit` among the things that a plugin defines."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from workbench import jit
from workbench.compilers import additions, signatures, slots
from workbench.compilers.additions import Additions, Imported
from workbench.model.catalogue import Entry, label_of

_MAKES_A_PASS = re.compile(r"(^|\.)(Sequential|\w*Pass|graph_pass)$")


def sort_out(imported: Sequence[Imported]) -> Additions:
    return additions.sort_out(imported, jit.Pass, jit.PassInstrument, _MAKES_A_PASS)


def entry_for(entry_id: str, factory: Callable[..., Any]) -> Entry:
    entry = Entry(
        entry_id,
        label_of(entry_id),
        parameters=signatures.parameters_of(factory),
        doc=signatures.doc_of(factory),
        is_object=isinstance(factory, additions.Ready),
    )
    made = factory
    # One that needs arguments is known by its class, if at all, until a step gives them.
    with suppress(Exception):
        made = factory()
    return _with_info(entry, made) if hasattr(made, "info") else entry


def slot_entries() -> Iterator[Entry]:
    for slot_id in slots.SLOTS:
        made = slot(slot_id)
        names = tuple(held.info.name for held in made.passes)
        yield _with_info(slots.entry(slot_id, names), made)


def slot(slot_id: str) -> jit.Sequential:
    held = slots.SLOTS[slot_id].passes()
    ours = [p for p in held if isinstance(p, jit.Pass) or inspect.isroutine(p)]
    return jit.Sequential(ours, name=label_of(slot_id))


def infos_of(made: Any) -> Iterator[jit.PassInfo]:
    """A pass's own, and then those of all that it holds."""
    yield made.info
    for member in made.passes if isinstance(made, jit.Sequential) else ():
        yield from infos_of(member)


def _with_info(entry: Entry, made: Any) -> Entry:
    own, *inner = infos = list(infos_of(made))
    return replace(
        entry,
        name=own.name,
        opt_level=own.opt_level,
        requires=tuple(own.required),
        inner=tuple(info.name for info in inner),
        needs=tuple(dict.fromkeys(name for info in infos for name in info.required)),
    )
