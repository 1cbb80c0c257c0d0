"""Knows TVM's passes and instruments among the things that a plugin defines."""

import inspect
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
    return additions.sort_out(imported, _factory_of, lambda kind: issubclass(kind, PassInstrument))


def entry_for(entry_id: str, factory: Callable[..., Any]) -> Entry:
    with tvm.target.Target("llvm"):
        entry = discovery.entry_for(entry_id, factory)
    return replace(entry, is_object=isinstance(factory, _Ready))


def slot_entries() -> Iterator[Entry]:
    for slot_id in slots.SLOTS:
        made = slot(slot_id)
        names = tuple(str(held.info.name) for held in made.passes)
        yield discovery.with_info(slots.entry(slot_id, names), made)


def slot(slot_id: str) -> Any:
    ours = [held for held in slots.SLOTS[slot_id].passes() if isinstance(held, Pass)]
    return tvm.transform.Sequential(ours, name=label_of(slot_id))


def hooks_of(instrument: object) -> Hooks:
    """Only those that it defines: the base class's `should_run` would veto every pass."""
    return {
        hook: getattr(instrument, hook)
        for hook in HOOKS
        if getattr(type(instrument), hook) is not getattr(PassInstrument, hook)
    }


class _Ready:
    """The factory of a pass that is already built, as a decorated function is."""

    def __init__(self, made: Any) -> None:
        self._made = made
        self.__doc__ = None

    def __call__(self) -> Any:
        return self._made


def _factory_of(member: Any) -> Callable[..., Any] | None:
    if inspect.isclass(member):
        return member if issubclass(member, Pass) else None
    if isinstance(member, Pass):
        return _Ready(member)
    if inspect.isfunction(member) and additions.returns_one_of(
        member, lambda name: bool(_MAKES_A_PASS.search(name))
    ):
        return member
    return None
