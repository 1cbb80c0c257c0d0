"""Finds TVM's passes and instruments among the things that a plugin defines."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import tvm
from tvm.ir.instrument import PassInstrument
from tvm.ir.transform import Pass

from workbench.compilers import additions, slots
from workbench.compilers.additions import ImportedPlugin, PluginAdditions
from workbench.compilers.tvm import discovery
from workbench.model.catalogue import CatalogueEntry, label_of

_MAKES_A_PASS = re.compile(
    r"(^|\.)(Sequential|\w*Pass|(module|function|prim_func|dataflowblock)_pass)$|transform\.[A-Z]\w*$"
)


def sort_out(imported: Sequence[ImportedPlugin]) -> PluginAdditions:
    return additions.sort_out(imported, Pass, PassInstrument, _MAKES_A_PASS)


def entry_for(entry_id: str, factory: Callable[..., Any]) -> CatalogueEntry:
    with tvm.target.Target("llvm"):
        return discovery.entry_for(entry_id, factory)


def slot(slot_id: str) -> Any:
    ours = [held for held in slots.SLOTS[slot_id].passes() if isinstance(held, Pass)]
    return tvm.transform.Sequential(ours, name=label_of(slot_id))
