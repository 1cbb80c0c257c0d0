"""networkx's layouts, which give only points. They are spread to fit boxes, and joined straight."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

from workbench.analysis.graphs.layout.geometry import (
    BOX_GAP,
    RANK_GAP,
    Edge,
    Placement,
    Point,
    Route,
)
from workbench.analysis.graphs.layout.ranks import ranked
from workbench.model.errors import UserError

_LAYOUTS: dict[str, Callable[..., Any]] = {
    "multipartite": partial(nx.multipartite_layout, subset_key="rank", align="horizontal"),
    "spring": partial(nx.spring_layout, seed=1, iterations=200),
    "forceatlas2": partial(nx.forceatlas2_layout, seed=1),
    "circular": nx.circular_layout,
    "spiral": partial(nx.spiral_layout, equidistant=True),
}
# From 500 nodes on, networkx's spring layout needs SciPy. ForceAtlas2 compares every pair.
_MOST_BOXES = {"spring": 499, "forceatlas2": 1000}


def arrange(style: str, sizes: Sequence[Point], edges: Sequence[Edge]) -> Placement:
    if len(sizes) > _MOST_BOXES.get(style, len(sizes)):
        raise UserError(
            f"The {style} layout takes up to {_MOST_BOXES[style]:,} boxes, and this graph has "
            f"{len(sizes):,}. Fold it, focus on a node, or choose another layout."
        )
    if len(sizes) < 2:
        return Placement([(0.0, 0.0)] * len(sizes), [], [])
    network: nx.Graph[int] = nx.Graph()
    network.add_nodes_from((box, {"rank": r}) for box, r in enumerate(ranked(len(sizes), edges)))
    network.add_edges_from(edges)
    found = _LAYOUTS[style](network)
    points = np.array([found[box] for box in range(len(sizes))], float)
    sample = points[:: len(points) // 200 + 1]
    nearest = [np.partition(np.abs(points - point).max(axis=1), 1)[1] for point in sample]
    cell = np.max(sizes, axis=0) + np.array([BOX_GAP, RANK_GAP])
    points *= cell / max(float(np.quantile(nearest, 0.1)), 1e-6)
    centres = [(x, y) for x, y in points.tolist()]
    routes = [_straight(centres[a], sizes[a], centres[b], sizes[b]) for a, b in edges]
    return Placement(centres, routes, [])


def _straight(start: Point, start_size: Point, end: Point, end_size: Point) -> Route:
    """A straight edge between the borders of two boxes."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    near, far = (1 / max(2 * abs(dx) / w, 2 * abs(dy) / h, 2) for w, h in (start_size, end_size))
    shares = (near + (1 - far - near) * third / 3 for third in range(4))
    return [(start[0] + dx * share, start[1] + dy * share) for share in shares]
