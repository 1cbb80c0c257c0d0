"""Places boxes and routes the edges between them. It knows nothing of what they stand for.

Importing this loads Graphviz, which crashes Qt on X11, so the window's process never does.
"""

from collections.abc import Sequence

from workbench.analysis.garbage_collection import collector_paused
from workbench.analysis.graphs.layout import layered, unrouted
from workbench.analysis.graphs.layout.geometry import LayoutInput, Placement, Point


def arrange(style: str, figure: LayoutInput, sideways: bool = False) -> Placement:
    """Layers run down, or to the right if `sideways`."""
    with collector_paused():
        return _arranged(style, figure, sideways)


def _arranged(style: str, figure: LayoutInput, sideways: bool) -> Placement:
    sizes, edges = figure.sizes, figure.edges
    figure = figure._replace(edges=[(a, b) for a, b in edges if a != b])
    if style != "layered":
        placed = unrouted.arrange(style, sizes, figure.edges)
    elif sideways:
        placed = layered.arrange(figure._replace(sizes=_turned(sizes), stub=figure.stub[::-1]))
        placed = Placement(_turned(placed.centres), list(map(_turned, placed.routes)), placed.stubs)
    else:
        placed = layered.arrange(figure)
    routes = iter(placed.routes)
    return placed._replace(
        routes=[_loop(placed.centres[a], sizes[a]) if a == b else next(routes) for a, b in edges]
    )


def _turned(points: Sequence[Point]) -> list[Point]:
    return [(y, x) for x, y in points]


def _loop(centre: Point, size: Point) -> list[Point]:
    x, y = centre[0] + size[0] / 2, centre[1]
    return [(x, y - 8), (x + 26, y - 20), (x + 26, y + 20), (x, y + 8)]
