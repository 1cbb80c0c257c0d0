"""A pipeline is written here as letters, with a Sequential's steps in parentheses: `aS(bc)`."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.strategies import pipelines
from workbench.model import edits
from workbench.model.edits import InsertionPoint
from workbench.model.errors import UserError
from workbench.model.pipeline import MAX_DEPTH, Call, SequentialStep, find, walk


def tree(text):
    levels = [[]]
    for token in re.findall(r"\w\(?|\)", text):
        if token == ")":
            name, *steps = levels.pop()
            levels[-1].append(SequentialStep(steps=tuple(steps), uid=name))
        elif token.endswith("("):
            levels.append([token[0]])
        else:
            levels[-1].append(Call("Pass", uid=token))
    return tuple(levels[0])


def uids(steps):
    return [step.uid for _, step in walk(steps)]


@st.composite
def situations(draw):
    """A pipeline, some of its steps, and one of its gaps."""
    steps = draw(pipelines)
    everything = uids(steps)
    chosen = {everything[i] for i in draw(st.sets(st.integers(0, len(everything) - 1), min_size=1))}
    holders = [None, *(s.uid for _, s in walk(steps) if isinstance(s, SequentialStep))]
    parent = holders[draw(st.integers(0, len(holders) - 1))]
    return (
        steps,
        chosen,
        InsertionPoint(parent, draw(st.integers(0, len(edits.children(steps, parent))))),
    )


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("abc", lambda s: edits.move(s, "a", InsertionPoint(None, 2)), "bac"),
        ("abcd", lambda s: edits.move(s, "da", InsertionPoint(None, 2)), "badc"),
        ("aS(b)", lambda s: edits.move(s, "a", InsertionPoint("S", 1)), "S(ba)"),
        ("S(T(a))b", lambda s: edits.move(s, "S", InsertionPoint("T", 0)), "S(T(a))b"),
        ("abc", lambda s: edits.shift(s, "ab", down=True), "cab"),
        ("abc", lambda s: edits.shift(s, "a", down=False), "abc"),
        ("S(ab)c", lambda s: edits.shift(s, "b", down=True), "S(a)bc"),
        ("S(ab)c", lambda s: edits.shift(s, "a", down=False), "aS(b)c"),
        ("S(a)bc", lambda s: edits.indent(s, "bc"), "S(abc)"),
        ("ab", lambda s: edits.indent(s, "b"), "ab"),
        ("S(ab)c", lambda s: edits.outdent(s, "a"), "S(b)ac"),
        ("abcd", lambda s: edits.group(s, "bd", SequentialStep(uid="S")), "aS(bd)c"),
        ("S(aT(b))", lambda s: edits.ungroup(s, "S"), "aT(b)"),
        ("aS(bc)", lambda s: edits.remove(s, "ab"), "S(c)"),
    ],
)
def test_edit(before, edit, after):
    assert edit(tree(before)) == tree(after)


@given(situations())
def test_rearranging_neither_loses_nor_doubles_a_step(situation):
    steps, chosen, place = situation
    for result in (
        edits.move(steps, chosen, place),
        edits.shift(steps, chosen, down=True),
        edits.shift(steps, chosen, down=False),
        edits.indent(steps, chosen),
        edits.outdent(steps, chosen),
        edits.ungroup(edits.group(steps, chosen, SequentialStep(uid="new")), {"new"}),
    ):
        assert sorted(uids(result)) == sorted(uids(steps))
        assert edits.outermost(result, chosen) == edits.outermost(steps, chosen)
        assert edits.remove(result, chosen) == edits.remove(steps, chosen)


@given(situations())
def test_moved_steps_land_in_the_gap(situation):
    steps, chosen, place = situation
    moved = edits.outermost(steps, chosen)
    marked = edits.remove(edits.insert(steps, place, (Call("Gap", uid="gap"),)), chosen)
    expected = steps
    if find(marked, "gap"):
        expected = edits.remove(edits.insert(marked, edits.place_of(marked, "gap"), moved), {"gap"})
    assert edits.move(steps, chosen, place) == expected


@given(situations())
def test_switching_touches_only_the_chosen(situation):
    steps, chosen, _ = situation
    for (_, old), (_, new) in zip(
        walk(steps), walk(edits.switch(steps, chosen, False)), strict=True
    ):
        assert new.enabled == (old.enabled and old.uid not in chosen)


def test_steps_of_a_sequential_that_was_off_stay_off():
    [step] = edits.ungroup(edits.switch(tree("S(a)"), "S", False), "S")
    assert not step.enabled


def test_nesting_has_a_limit():
    steps = tree("a")
    for _ in range(MAX_DEPTH):
        steps = edits.group(steps, {"a"}, SequentialStep())
    with pytest.raises(UserError, match="nest at most"):
        edits.group(steps, {"a"}, SequentialStep())
