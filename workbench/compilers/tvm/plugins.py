"""Knows TVM's passes and instruments among the things that a plugin defines."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tvm
from msgspec.structs import replace
from tvm.ir.instrument import PassInstrument
from tvm.ir.transform import Pass

from workbench.compilers import additions, slots
from workbench.compilers.additions import Additions, Imported
from workbench.compilers.interface import HOOKS, Hooks
from workbench.compilers.tvm import discovery
from workbench.model.catalogue import Entry, label_of

_MAKES_A_PASS = re.compile(
    r"(^|\.)(Sequential|\w*Pass|(module|function|prim_func|dataflowblock)_pass)$|transform\.[A-Z]\w*$"
)


def sort_out(imported: Sequence[Imported]) -> Additions:
    return additions.sort_out(imported, Pass, PassInstrument, _MAKES_A_PASS)


def entry_for(entry_id: str, factory: Callable[..., Any]) -> Entry:
    with tvm.target.Target("llvm"):
        entry = discovery.entry_for(entry_id, factory)
    return replace(entry, is_object=isinstance(factory, additions.Ready))


def slot_entries() -> Iterator[Entry]:
    for slot_id in slots.SLOTS:
        made = slot(slot_id)
        names = tuple(str(held.info.name) for held in made.passes)
        yield discovery.with_info(slots.entry(slot_id, names), made)


def slot(slot_id: str) -> Any:
    ours = [held for held in slots.SLOTS[slot_id].passes() if isinstance(held, Pass)]
    return tvm.transform.Sequential(ours, name=label_of(slot_id))


def hooks_of(instrument: object) -> Hooks:
    return additions.own_hooks(instrument, PassInstrument, HOOKS)
