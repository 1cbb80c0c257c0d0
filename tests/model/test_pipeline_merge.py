"""Carrying edits over from one stock pipeline to another."""

import random

import pytest

from workbench.model.pipeline import Call, SequentialStep, anonymous, renewed, walk
from workbench.model.pipeline_merge import merge


def steps(text):
    """`a b=1 -c [d,e]`: a pass, one with an argument, one switched off, and a Sequential."""

    def step(word):
        if word.startswith("["):
            return SequentialStep(steps=steps(word[1:-1].replace(",", " ")))
        name, _, value = word.lstrip("-").partition("=")
        return Call(name, {"x": value} if value else {}, enabled=not word.startswith("-"))

    return tuple(map(step, text.split()))


@pytest.mark.parametrize(
    ("base", "edited", "new", "expected"),
    [
        ("a b c", "u a b c v", "n a m b c k", "u n a m b c k v"),
        ("a b c", "a c", "a b n c", "a n c"),
        ("a b=1 c", "a -b=1 c", "a b=2 c", "a -b=2 c"),
        ("a b=1 c", "a b=3 c", "a b=2 c", "a b=3 c"),
        ("a b=1 c", "a b c", "a b=2 c", "a b c"),
        ("a b=1 c d", "a c d b=1", "a b=2 n c d", "a n c d b=2"),
        ("a b=1 c d", "a [b=1,c] d", "a b=2 n d", "a [b=2,n] d"),
        ("a b c d", "-a b c d", "b c d a", "b c d -a"),
        ("a b", "a n b", "a n b", "a n b"),
        ("a b c", "a -b c", "a c", "a c"),
    ],
)
def test_edits_are_carried_over(base, edited, new, expected):
    merged = merge(steps(base), steps(edited), steps(new))
    assert (anonymous(merged.steps), merged.dropped) == (anonymous(steps(expected)), ())


def test_an_edit_of_a_step_that_is_gone_is_reported():
    edited = steps("a b=1 c")
    merged = merge(steps("a b c"), edited, steps("a c"))
    assert merged == ((edited[0], edited[2]), (edited[1],))


def test_a_side_that_did_not_change_gives_the_other():
    rng = random.Random(0)
    words = ["a", "b", "b=1", "b=2", "c", "-c", "d", "e", "f", "[a,b]", "[b=1,g]"]
    for _ in range(1000):
        base, other, third = (
            steps(" ".join(rng.choices(words, k=rng.randint(0, 8)))) for _ in range(3)
        )
        assert anonymous(merge(base, renewed(base), other).steps) == anonymous(other)
        assert anonymous(merge(base, other, base).steps) == anonymous(other)
        uids = [step.uid for _, step in walk(merge(base, other, third).steps)]
        assert len(set(uids)) == len(uids)
