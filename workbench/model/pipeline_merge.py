"""A three-way merge of pipelines, which carries edits over from one stock pipeline to another."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from workbench.model.pipeline import Call, SequentialStep, Step, Steps, anonymous, renewed


class MergedPipeline(NamedTuple):
    """The result of a merge. `dropped` are the edited steps that the new pipeline does not have."""

    steps: Steps
    dropped: Steps


def merge(base: Steps, edited: Steps, new: Steps) -> MergedPipeline:
    """Make in `edited` the changes that lead from `base` to `new`.

    The user's order and nesting stay, and so do the steps' uids. Where both sides changed one
    argument, the user's value is kept.
    """
    stock = {_key(step) for step in base}
    own = list(_flattened(edited, stock))
    kept, moved = _matches(base, own)
    in_edited = {b: own[e] for b, e in (kept | moved).items()}
    in_place, elsewhere = _matches(new, base)
    in_base = in_place | elsewhere
    matched = {step.uid for step in in_edited.values()}
    added = list(anonymous(tuple(step for step in own if step.uid not in matched)))

    # Each step of `edited` that came from `base` is replaced by a list of steps, possibly empty.
    replacements: dict[str, list[Step]] = {uid: [] for uid in matched}
    dropped = [
        step
        for b, step in in_edited.items()
        if b not in in_base.values() and step.enabled and not _same(step, base[b])
    ]
    leading: list[Step] = []
    place = leading
    for n, step in enumerate(renewed(new)):
        if n not in in_base:
            if (bare := anonymous((step,))[0]) in added:
                added.remove(bare)
            else:
                place.append(step)
        elif (b := in_base[n]) in in_edited:
            merged = _merged_step(base[b], in_edited[b], step)
            dropped += merged.dropped
            if n in in_place and b in kept:
                # New steps follow the last one that both sides left where it was.
                if place is leading:
                    replacements[in_edited[b].uid], leading = leading, []
                place = replacements[in_edited[b].uid]
            target = replacements[in_edited[b].uid] if n in in_place else place
            target += merged.steps
    return MergedPipeline((*leading, *_replaced(edited, replacements)), tuple(dropped))


def similarity(first: Steps, second: Steps) -> float:
    """From 0 for pipelines that share no pass to 1 for the same passes in the same order."""
    return _matcher(first, second).ratio()


def _merged_step(base: Step, edited: Step, new: Step) -> MergedPipeline:
    if _same(edited, base):
        return MergedPipeline((replace(new, uid=edited.uid),), ())
    if isinstance(edited, Call):
        assert isinstance(base, Call) and isinstance(new, Call)
        arguments = {
            name: value
            for name, value in edited.arguments.items()
            if value != base.arguments.get(name)
        }
        for name, value in new.arguments.items():
            if edited.arguments.get(name) == base.arguments.get(name):
                arguments[name] = value
        return MergedPipeline((replace(edited, arguments=arguments),), ())
    assert isinstance(base, SequentialStep) and isinstance(new, SequentialStep)
    inner = merge(base.steps, edited.steps, new.steps)
    return MergedPipeline((replace(edited, steps=inner.steps),), inner.dropped)


def _matches(first: Sequence[Step], second: Sequence[Step]) -> tuple[dict[int, int], ...]:
    """Indexes into `second` by those into `first`: of steps in the same order, and of the rest."""
    blocks = _matcher(first, second).get_matching_blocks()
    ordered = {a + n: b + n for a, b, size in blocks for n in range(size)}
    taken = set(ordered.values())
    left: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, step in enumerate(second):
        if index not in taken:
            left[_key(step)].append(index)
    moved = {
        index: left[_key(step)].pop(0)
        for index, step in enumerate(first)
        if index not in ordered and left[_key(step)]
    }
    return ordered, moved


def _matcher(first: Sequence[Step], second: Sequence[Step]) -> "SequenceMatcher[tuple[str, str]]":
    return SequenceMatcher(None, list(map(_key, first)), list(map(_key, second)), autojunk=False)


def _flattened(steps: Steps, stock: Collection[tuple[str, str]]) -> Iterator[Step]:
    """The steps, with the contents of the user's own Sequentials in place of those."""
    for step in steps:
        if isinstance(step, SequentialStep) and _key(step) not in stock:
            yield from _flattened(step.steps, stock)
        else:
            yield step


def _replaced(steps: Steps, replacements: dict[str, list[Step]]) -> Iterator[Step]:
    for step in steps:
        if step.uid in replacements:
            yield from replacements[step.uid]
        elif isinstance(step, SequentialStep):
            yield replace(step, steps=tuple(_replaced(step.steps, replacements)))
        else:
            yield step


def _key(step: Step) -> tuple[str, str]:
    return step.id, step.label


def _same(first: Step, second: Step) -> bool:
    return anonymous((first,)) == anonymous((second,))
