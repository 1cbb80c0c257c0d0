"""Edits of a pipeline. Each returns a new tree and leaves its argument alone."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from workbench.model.errors import UserError
from workbench.model.pipeline import (
    MAX_DEPTH,
    SequentialStep,
    Step,
    Steps,
    depth,
    find,
    transform,
    walk,
)


class InsertionPoint(NamedTuple):
    """The gap before child `row` of the Sequential `parent`, which is None for the root."""

    parent: str | None
    row: int


def children(steps: Steps, parent: str | None) -> Steps:
    holder = find(steps, parent)
    return holder.steps if isinstance(holder, SequentialStep) else steps


def place_of(steps: Steps, uid: str) -> InsertionPoint:
    """The gap just before a step."""
    uids = {path: step.uid for path, step in walk(steps)}
    path = next(path for path, found in uids.items() if found == uid)
    return InsertionPoint(uids.get(path[:-1]), path[-1])


def outermost(steps: Steps, uids: Collection[str]) -> Steps:
    """The chosen steps in pipeline order, less those inside another chosen one."""
    uids, found = frozenset(uids), list[Step]()
    for step in steps:
        if step.uid in uids:
            found.append(step)
        elif isinstance(step, SequentialStep):
            found += outermost(step.steps, uids)
    return tuple(found)


def update(steps: Steps, changed: Step) -> Steps:
    return transform(steps, lambda step: changed if step.uid == changed.uid else step)


def insert(steps: Steps, place: InsertionPoint, new: Steps) -> Steps:
    siblings = children(steps, place.parent)
    siblings = (*siblings[: place.row], *new, *siblings[place.row :])
    holder = find(steps, place.parent)
    result = (
        update(steps, replace(holder, steps=siblings))
        if isinstance(holder, SequentialStep)
        else siblings
    )
    if depth(result) > MAX_DEPTH:
        raise UserError(f"Sequentials nest at most {MAX_DEPTH} deep.")
    return result


def remove(steps: Steps, uids: Collection[str]) -> Steps:
    uids = frozenset(uids)
    return tuple(
        replace(step, steps=remove(step.steps, uids)) if isinstance(step, SequentialStep) else step
        for step in steps
        if step.uid not in uids
    )


def move(steps: Steps, uids: Collection[str], place: InsertionPoint) -> Steps:
    """Move steps to a gap of the tree as it is now. A move into themselves changes nothing."""
    uids = frozenset(uids)
    moved = outermost(steps, uids)
    if find(moved, place.parent):
        return steps
    ahead = sum(step.uid in uids for step in children(steps, place.parent)[: place.row])
    return insert(remove(steps, uids), InsertionPoint(place.parent, place.row - ahead), moved)


def shift(steps: Steps, uids: Collection[str], down: bool) -> Steps:
    """Move steps past their neighbour, or out of their Sequential when they are at its edge."""
    moved = outermost(steps, uids)
    if not moved:
        return steps
    parent, row = place_of(steps, moved[-1 if down else 0].uid)
    row += 2 if down else -1
    if not 0 <= row <= len(children(steps, parent)):
        if parent is None:
            return steps
        parent, row = place_of(steps, parent)
        row += down
    return move(steps, uids, InsertionPoint(parent, row))


def indent(steps: Steps, uids: Collection[str]) -> Steps:
    """Move steps to the end of the Sequential just above them, if there is one."""
    moved = outermost(steps, uids)
    if moved:
        parent, row = place_of(steps, moved[0].uid)
        above = children(steps, parent)[row - 1] if row else None
        if isinstance(above, SequentialStep):
            return move(steps, uids, InsertionPoint(above.uid, len(above.steps)))
    return steps


def outdent(steps: Steps, uids: Collection[str]) -> Steps:
    """Move steps to just after the Sequential that holds the first of them, if one does."""
    moved = outermost(steps, uids)
    holder = place_of(steps, moved[0].uid).parent if moved else None
    if holder is None:
        return steps
    parent, row = place_of(steps, holder)
    return move(steps, uids, InsertionPoint(parent, row + 1))


def group(steps: Steps, uids: Collection[str], holder: SequentialStep) -> Steps:
    """Put `holder` where the first chosen step is, with all the chosen steps in it."""
    moved = outermost(steps, uids)
    place = place_of(steps, moved[0].uid) if moved else InsertionPoint(None, len(steps))
    return insert(remove(steps, uids), place, (replace(holder, steps=moved),))


def ungroup(steps: Steps, uids: Collection[str]) -> Steps:
    """Replace each chosen Sequential by its steps. Those of one that was off stay off."""
    result: list[Step] = []
    for step in steps:
        if not isinstance(step, SequentialStep):
            result.append(step)
        elif step.uid in uids:
            inner = ungroup(step.steps, uids)
            result += (replace(s, enabled=s.enabled and step.enabled) for s in inner)
        else:
            result.append(replace(step, steps=ungroup(step.steps, uids)))
    return tuple(result)


def up_to(steps: Steps, uid: str | None) -> Steps:
    """The pipeline without what would run after a step."""
    for index, step in enumerate(steps):
        if step.uid == uid:
            return steps[: index + 1]
        if isinstance(step, SequentialStep) and find(step.steps, uid):
            return (*steps[:index], replace(step, steps=up_to(step.steps, uid)))
    return steps


def switch(steps: Steps, uids: Collection[str], enabled: bool) -> Steps:
    chosen = frozenset(uids)
    return transform(steps, lambda s: replace(s, enabled=enabled) if s.uid in chosen else s)
