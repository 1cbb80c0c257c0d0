"""The geometry types that all layouts take and return."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

Point = tuple[float, float]
Edge = tuple[int, int]
Route = list[Point]
"""Cubic curves end to end: a start, then three points for each curve."""

RANK_GAP = 22.0
BOX_GAP = 18.0


class LayoutInput(NamedTuple):
    """The input of a layout: the sizes of boxes, and edges. No two edges join the same boxes.

    `stub` is the size of a stub. What follows a box of `ordered` stays in the order of the edges.
    """

    sizes: Sequence[Point]
    edges: Sequence[Edge]
    stub: Point = (0, 0)
    ordered: Collection[int] = ()


class Placement(NamedTuple):
    """The centre of each box and then of each stub, and the route of each edge.

    `stubs` gives the box that each stub stands for.
    """

    centres: list[Point]
    routes: list[Route]
    stubs: list[int]


def bend(start: Point, end: Point) -> Route:
    """A curve that is vertical at both ends."""
    middle = (start[1] + end[1]) / 2
    return [start, (start[0], middle), (end[0], middle), end]
