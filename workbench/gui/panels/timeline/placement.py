"""Where each bar goes on the axis. A bar's width stands for its pass's time, without hooks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from workbench.model.run import Span

Floats = NDArray[np.float64]


class SpanTimes(NamedTuple):
    """The recorded times of some spans. `seconds` leaves out hooks, and the others do not."""

    starts: Floats
    ends: Floats
    seconds: Floats


def place_inside(
    inner: SpanTimes, outer: SpanTimes, parents: NDArray[np.intp], lefts: Floats, rights: Floats
) -> tuple[Floats, Floats]:
    """The left and right edges of the `inner` spans, within the bars of the `outer` ones.

    `parents` has each inner span's place among the outer ones, whose edges are `lefts` and
    `rights`. The gaps between the inner bars share the outer pass's own time.
    """
    count, walls = len(lefts), inner.ends - inner.starts
    inner_seconds = np.bincount(parents, inner.seconds, count)
    wall_gaps = outer.ends - outer.starts - np.bincount(parents, walls, count)
    gap_scale = np.clip(_ratio(outer.seconds - inner_seconds, wall_gaps), 0, 1)
    bar_scale = _ratio(rights - lefts, np.maximum(outer.seconds, inner_seconds))[parents]
    first_sibling = parents.searchsorted(parents)

    def of_earlier_siblings(values: Floats) -> Floats:
        earlier: Floats = np.cumsum(values) - values
        return earlier - earlier[first_sibling]

    gaps = inner.starts - outer.starts[parents] - of_earlier_siblings(walls)
    offsets = np.maximum(gaps, 0) * gap_scale[parents] + of_earlier_siblings(inner.seconds)
    starts = lefts[parents] + offsets * bar_scale
    return starts, starts + inner.seconds * bar_scale


def aligned_columns(first: Sequence[Span], second: Sequence[Span]) -> tuple[list[int], list[int]]:
    """A column for each step of two runs. A step that both runs have gets the same one in both."""
    columns: tuple[list[int], list[int]] = ([], [])
    taken = 0
    for block in Indel.opcodes([step.label for step in first], [step.label for step in second]):
        counts = block.src_end - block.src_start, block.dest_end - block.dest_start
        for side, count in zip(columns, counts, strict=True):
            side.extend(range(taken, taken + count))
        taken += max(counts)
    return columns


def _ratio(parts: Floats | NDArray[np.intp], wholes: Floats | NDArray[np.intp]) -> Floats:
    result: Floats = np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0)
    return result
