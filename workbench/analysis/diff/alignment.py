"""Matches two sequences in order, in about linear time where they share unique items."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, compress, count, pairwise
from math import isqrt

Keys = Sequence[Hashable]
Stretch = tuple[int, int, int]
"""Where it starts in the old sequence and in the new, and its length."""

_EXACT = 4000
"""Up to this many items a side, the match is a longest one."""
_MOST = 10_000
"""The exact match takes time and memory by the product of the lengths, so it gets no more."""
_PIECE = 100
_STRIDE = 24


def align(old: Keys, new: Keys, finer: tuple[Keys, Keys] | None = None) -> list[Stretch]:
    """The stretches that match, in order.

    `finer` has a second key for each item, equal only where the first is. Matching it too counts
    double, which decides among items that look alike.
    """
    from rapidfuzz.distance import Indel

    stretches: list[Stretch] = []
    for (i, j), (i_end, j_end) in pairwise(_bounded_cuts(*(finer or (old, new)))):
        sides = [old[i:i_end], new[j:j_end]]
        if finer:
            closer = (finer[0][i:i_end], finer[1][j:j_end])
            sides = [
                list(chain(*zip(*keys, strict=True))) for keys in zip(sides, closer, strict=True)
            ]
        # Small numbers are what rapidfuzz is quickest on, and unlike its hashes they never collide.
        numbers: dict[Hashable, int] = {}
        fresh = count()
        coded = [list(map(numbers.setdefault, side, fresh)) for side in sides]
        codes = Indel.opcodes(*coded).as_list()
        found = [(a, b, a_end - a) for tag, a, a_end, b, _ in codes if tag == "equal"]
        stretches += [(i + a, j + b, n) for a, b, n in (_items(found) if finer else found)]
    return stretches


def gaps(stretches: list[Stretch], old: int, new: int) -> Iterator[tuple[range, range, int]]:
    """For sequences of these lengths: what is unmatched on each side, then how many items match."""
    i = j = 0
    for a, b, length in [*stretches, (old, new, 0)]:
        yield range(i, a), range(j, b), length
        i, j = a + length, b + length


def _items(stretches: list[Stretch]) -> list[Stretch]:
    """Convert matches of keys, two per item, to matches of items. The finer key wins a conflict."""
    items: list[Stretch] = []
    for a, b, length in stretches:
        i, j, size = a // 2, b // 2, (a + length + 1) // 2 - a // 2
        if items:
            last_i, last_j, last_size = items.pop()
            last_size -= last_i + last_size > i or last_j + last_size > j
            items += [(last_i, last_j, last_size)] if last_size else []
        items.append((i, j, size))
    return items


def _bounded_cuts(old: Keys, new: Keys) -> Iterator[tuple[int, int]]:
    """As `_cuts`, but also cut a piece that is too large: after its equal ends, and at even
    intervals.
    """
    yield 0, 0
    for (i, j), end in pairwise(_cuts(old, new)):
        i_end, j_end = end
        if (i_end - i) * (j_end - j) > _MOST**2:
            while i < i_end and j < j_end and old[i] == new[j]:
                i, j = i + 1, j + 1
            while i < i_end and j < j_end and old[i_end - 1] == new[j_end - 1]:
                i_end, j_end = i_end - 1, j_end - 1
            steps = isqrt((i_end - i) * (j_end - j)) // _MOST + 1
            for step in range(steps + 1):
                yield i + (i_end - i) * step // steps, j + (j_end - j) * step // steps
        yield end


def _cuts(old: Keys, new: Keys) -> list[tuple[int, int]]:
    """Places to cut both sequences: the ends, and items that each has once, in the same order."""
    cuts = [(0, 0)]
    if max(len(old), len(new)) > _EXACT:
        in_sample = Counter(old[::_STRIDE])
        sampled = {old[i]: i for i in range(0, len(old), _STRIDE) if in_sample[old[i]] == 1}
        in_old = Counter(filter(sampled.__contains__, old))
        places = [(sampled[new[j]], j) for j in compress(count(), map(sampled.__contains__, new))]
        in_new = Counter(i for i, _ in places)
        unique = [(i, j) for i, j in places if in_new[i] == 1 and in_old[old[i]] == 1]
        ordered = _longest_rising(unique)
        # An item that only moved is unique too, but its neighbours seldom match on both sides.
        for before, (i, j), after in zip(ordered, ordered[1:], ordered[2:], strict=False):
            drift = abs(before[0] - before[1] - i + j) + abs(after[0] - after[1] - i + j)
            if i - cuts[-1][0] >= _PIECE and drift <= after[0] - before[0]:
                cuts.append((i, j))
    return [*cuts, (len(old), len(new))]


def _longest_rising(places: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence of `places` whose first members increase."""
    tails: list[int] = []
    lengths = []
    for first, _ in places:
        length = bisect_left(tails, first)
        tails[length : length + 1] = [first]
        lengths.append(length + 1)
    chosen: list[tuple[int, int]] = []
    for place, length in zip(reversed(places), reversed(lengths), strict=True):
        if length == len(tails) - len(chosen):
            chosen.append(place)
    return chosen[::-1]
