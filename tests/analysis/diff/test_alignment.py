import random
from itertools import pairwise
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Indel

from workbench.analysis.diff import alignment
from workbench.analysis.diff.alignment import align, gaps
from workbench.analysis.diff.pairing import pair

items = st.lists(st.integers(0, 5), max_size=30)


def matched(stretches):
    return [(i + n, j + n) for i, j, length in stretches for n in range(length)]


def check(old, new, stretches):
    pairs = matched(stretches)
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(i < k and j < m for (i, j), (k, m) in pairwise(pairs))
    return pairs


def longest_common(old, new):
    best = [0] * (len(new) + 1)
    for this in old:
        row = [0]
        for j, that in enumerate(new):
            row.append(best[j] + 1 if this == that else max(row[j], best[j + 1]))
        best = row
    return best[-1]


@given(items, items)
def test_short_sequences_get_a_longest_match(old, new):
    assert len(check(old, new, align(old, new))) == longest_common(old, new)


@given(items, items)
def test_a_finer_key_never_matches_what_differs(old, new):
    coarse = [n // 2 for n in old], [n // 2 for n in new]
    check(*coarse, align(*coarse, ([(n,) for n in old], [(n,) for n in new])))


@given(items, items)
def test_gaps_and_matches_cover_both_sides(old, new):
    found = list(gaps(align(old, new), len(old), len(new)))
    for side, sequence in enumerate((old, new)):
        covered = [n for gap in found for n in range(gap[side].start, gap[side].stop + gap[2])]
        assert covered == list(range(len(sequence)))


def test_the_finer_key_decides_among_look_alikes():
    stretches = align("xxx", "xx", (["x1", "x2", "x3"], ["x1", "x3"]))
    assert matched(stretches) == [(0, 0), (2, 1)]


@given(st.integers(0, 2**32), st.sampled_from([0.01, 0.2, 0.6]))
def test_long_sequences_keep_all_that_was_left_alone(seed, share):
    chance = random.Random(seed)
    old, new, kept = range(5000), [], 0
    for item in old:
        if chance.random() < share:
            new += [-1] * chance.randrange(3)
        else:
            new.append(item)
            kept += 1
    assert len(check(old, new, align(old, new))) == kept


def test_a_moved_block_costs_only_its_own_length():
    old = list(range(20_000))
    new = old[300:] + old[:300]
    assert len(check(old, new, align(old, new))) == 19_700


@given(items, items)
def test_pieces_without_landmarks_are_cut_and_keep_their_equal_ends(old, new):
    old, new = ([7] * 20 + side + [8] * 20 for side in (old, new))
    with patch.object(alignment, "_MOST", 4), patch.object(Indel, "opcodes", wraps=Indel.opcodes):
        assert len(check(old, new, align(old, new))) >= 40
        sides = [call.args for call in Indel.opcodes.call_args_list]
    assert all(these == those or len(these) * len(those) < 60 for these, those in sides)


def test_an_edited_line_pairs_with_the_one_that_it_resembles():
    old = ["a = exp(x)", "b = matmul(a, w, (4, 8))", "c = relu(b)"]
    new = ["b = matmul(a, w, (4, 16))"]
    assert pair(old, new, range(3), range(1)) == [(1, 0)]
