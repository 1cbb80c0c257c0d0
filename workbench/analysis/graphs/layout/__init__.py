"""Places boxes and routes the edges between them. It knows nothing of what they stand for.

Importing this loads Graphviz, which crashes Qt on X11, so the window's process never does.
"""

from collections.abc import Sequence

from workbench.analysis.graphs.layout import layered, unrouted
from workbench.analysis.graphs.layout.geometry import Edge, Placement, Point


def arrange(
    style: str, sizes: Sequence[Point], edges: Sequence[Edge], stub: Point, sideways: bool = False
) -> Placement:
    """No two edges may join the same two boxes. Layers run down, or to the right if `sideways`."""
    between = [(a, b) for a, b in edges if a != b]
    if style != "layered":
        placed = unrouted.arrange(style, sizes, between)
    elif sideways:
        placed = layered.arrange(_turned(sizes), between, stub[::-1])
        placed = Placement(_turned(placed.centres), list(map(_turned, placed.routes)), placed.stubs)
    else:
        placed = layered.arrange(sizes, between, stub)
    routes = iter(placed.routes)
    return placed._replace(
        routes=[_loop(placed.centres[a], sizes[a]) if a == b else next(routes) for a, b in edges]
    )


def _turned(points: Sequence[Point]) -> list[Point]:
    return [(y, x) for x, y in points]


def _loop(centre: Point, size: Point) -> list[Point]:
    x, y = centre[0] + size[0] / 2, centre[1]
    return [(x, y - 8), (x + 26, y - 20), (x + 26, y + 20), (x, y + 8)]
