"""Edits of a trace, as functions from trace to trace. Variables keep their names."""

import re
from collections.abc import Collection
from itertools import count

from msgspec import UNSET

from workbench.model.traces import kinds
from workbench.model.traces.trace import UNBOUND, Trace, with_decisions


def remove(trace: Trace, steps: Collection[int]) -> Trace:
    """Without these instructions, and without all that use what they define."""
    lost: set[str] = set()
    kept = []
    for step, instruction in enumerate(trace):
        if step in steps or not lost.isdisjoint(instruction.uses()):
            lost.update(instruction.outputs)
        else:
            kept.append(instruction)
    return tuple(kept)


def dead(trace: Trace) -> set[int]:
    """The instructions that change no IR, and whose results no IR-changing instruction depends on.

    TVM's `simplified` overlooks a use inside a list or an IndexMap.
    """
    used: set[str] = set()
    found = set()
    for step, instruction in reversed(list(enumerate(trace))):
        if kinds.is_pure(instruction.kind) and used.isdisjoint(instruction.outputs):
            found.add(step)
        else:
            used.update(instruction.uses())
    return found


def cleared(trace: Trace, steps: Collection[int] | None = None) -> Trace:
    """Without the decisions of these instructions, by default of all."""
    return with_decisions(
        trace, dict.fromkeys(range(len(trace)) if steps is None else steps, UNSET)
    )


def insert(trace: Trace, position: int, new: Trace, replacing: bool = False) -> Trace:
    """With `new` at a position, or in place of the instruction there.

    The last of `new` then takes over the outputs of the one that it replaces, as far as they go.
    """
    if replacing and new:
        heirs = zip(new[-1].outputs, trace[position].outputs, strict=False)
        names = {ours: theirs for ours, theirs in heirs if UNBOUND not in (ours, theirs)}
        new = (*new[:-1], new[-1].renamed(names))
    return (*trace[:position], *new, *trace[position + replacing :])


def freshened(new: Trace, trace: Trace) -> Trace:
    """The instructions with their outputs named as TVM would, by numbers that the trace lacks."""
    endings = (re.fullmatch(r"\w(\d{1,9})", name) for i in trace for name in i.outputs)
    numbers = count(max((int(found[1]) for found in endings if found), default=-1) + 1)
    outputs = (name for instruction in new for name in instruction.outputs if name != UNBOUND)
    names = {name: f"{name[0]}{next(numbers)}" for name in outputs}
    return tuple(instruction.renamed(names) for instruction in new)
