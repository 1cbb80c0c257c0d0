"""Lays out one piece of a graph: with dot, or in plain rows if dot would take too long."""

from collections.abc import Hashable
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

import pygraphviz

from workbench.analysis.graphs.layout.geometry import (
    BOX_GAP,
    RANK_GAP,
    Edge,
    Placement,
    Point,
    bend,
)

_HEAVIEST = 1000
"""The most work for dot: a piece's boxes, and the ranks that its edges pass."""
_INCH = 72


class LayoutPiece(NamedTuple):
    """A part of a graph that is laid out by itself.

    Boxes have `sizes` and `ranks`. Ports are numbered after the boxes, and have no size.
    """

    sizes: tuple[Point, ...]
    ranks: tuple[int, ...]
    edges: tuple[Edge, ...]
    entries: tuple[int, ...] = ()
    exits: tuple[int, ...] = ()
    ordered: tuple[int, ...] = ()


def place_all(pieces: list[LayoutPiece]) -> list[tuple[Placement, float]]:
    """Lay out each piece, as `place` does.

    A model's layers repeat, and mostly differ only in the widths of their boxes. Such pieces are
    laid out once, with room for the widest.
    """
    alike: dict[Hashable, list[int]] = {}
    for number, piece in enumerate(pieces):
        heights = tuple([height for _, height in piece.sizes])
        alike.setdefault((heights, piece._replace(sizes=())), []).append(number)
    placed = {}
    for numbers in alike.values():
        widest = tuple(map(max, zip(*(pieces[number].sizes for number in numbers), strict=True)))
        shared, height = place(pieces[numbers[0]]._replace(sizes=widest))
        for number in numbers:
            placed[number] = _narrowed(shared, widest, pieces[number]), height
    return [placed[number] for number in range(len(pieces))]


def _narrowed(shared: Placement, widest: tuple[Point, ...], piece: LayoutPiece) -> Placement:
    """With the ends of the edges moved onto the rims of the piece's own boxes."""
    if piece.sizes == widest:
        return shared
    scales = [own[0] / (room[0] or 1) for own, room in zip(piece.sizes, widest, strict=True)]
    scales += [1.0] * (len(shared.centres) - len(scales))
    routes = []
    for (a, b), route in zip(piece.edges, shared.routes, strict=True):
        (x0, y0), (x1, y1) = route[0], route[-1]
        start, end = shared.centres[a][0], shared.centres[b][0]
        first, last = (start + (x0 - start) * scales[a], y0), (end + (x1 - end) * scales[b], y1)
        routes.append([first, *route[1:-1], last])
    return shared._replace(routes=routes)


def place(piece: LayoutPiece) -> tuple[Placement, float]:
    """It is centred on x = 0 and reaches from y = 0 to the height that is given with it."""
    ranks = dict(enumerate(piece.ranks)) | dict.fromkeys(piece.entries, -1)
    ranks |= dict.fromkeys(piece.exits, max(piece.ranks) + 1)
    weight = len(ranks) + sum(ranks[b] - ranks[a] for a, b in piece.edges)
    return with_dot(piece) if weight <= _HEAVIEST else _in_rows(piece, ranks)


def with_dot(piece: LayoutPiece) -> tuple[Placement, float]:
    """As `place`, whatever the size."""
    fed = {b for _, b in piece.edges} | set(piece.entries)
    lines = [
        f"digraph {{ ranksep={RANK_GAP / _INCH}; nodesep={BOX_GAP / _INCH}; edge [dir=none];",
        'node [shape=box, fixedsize=true, label="", width=0.01, height=0.01];',
        *(f"{n} [width={w / _INCH}, height={h / _INCH}];" for n, (w, h) in enumerate(piece.sizes)),
        *(f"{n} [ordering=out];" for n in piece.ordered),
        # Light edges from weights and stubs keep them from pulling the spine into a staircase.
        *(f"{a} -> {b} [weight={2 if a in fed else 1}];" for a, b in piece.edges),
    ]
    for rank, ports in (("source", piece.entries), ("sink", piece.exits)):
        if ports:
            lines.append(f"{{ rank={rank}; {'; '.join(map(str, ports))} }}")
    plain = pygraphviz.AGraph(string="\n".join([*lines, "}"])).draw(format="plain", prog="dot")
    rows = [line.split() for line in plain.decode().splitlines()]
    width, height = float(rows[0][2]) * _INCH, float(rows[0][3]) * _INCH

    def points(words: list[str]) -> list[Point]:
        pairs = zip(words[::2], words[1::2], strict=True)
        return [(float(x) * _INCH - width / 2, height - float(y) * _INCH) for x, y in pairs]

    centres = {int(row[1]): points(row[2:4])[0] for row in rows if row[0] == "node"}
    routes = {
        (int(row[1]), int(row[2])): points(row[4 : 4 + 2 * int(row[3])])
        for row in rows
        if row[0] == "edge"
    }
    # dot leaves out an edge that it finds no way to route.
    ordered = [routes.get((a, b)) or bend(centres[a], centres[b]) for a, b in piece.edges]
    return Placement([centres[n] for n in range(len(centres))], ordered, []), height


def _in_rows(piece: LayoutPiece, ranks: dict[int, int]) -> tuple[Placement, float]:
    """Lay out in rows, ordering the boxes by their predecessors. Edges may pass behind boxes."""
    sizes = [*piece.sizes, *[(0.0, 0.0)] * (len(ranks) - len(piece.sizes))]
    sources: dict[int, list[int]] = {box: [] for box in ranks}
    for a, b in piece.edges:
        sources[b].append(a)
    rows: dict[int, list[int]] = {}
    for box, rank in ranks.items():
        rows.setdefault(rank, []).append(box)
    centres = [(0.0, 0.0)] * len(sizes)
    top = bottom = 0.0
    for _, row in sorted(rows.items()):
        row.sort(key=lambda box: fmean([centres[a][0] for a in sources[box]] or [0]))
        lefts = list(accumulate((sizes[box][0] + BOX_GAP for box in row), initial=0.0))
        bottom = top + max(sizes[box][1] for box in row)
        for box, left in zip(row, lefts, strict=False):
            centres[box] = left + (sizes[box][0] + BOX_GAP - lefts[-1]) / 2, (top + bottom) / 2
        top = bottom + RANK_GAP + min(lefts[-1] / 30, 200)

    def rim(box: int, side: int) -> Point:
        return centres[box][0], centres[box][1] + side * sizes[box][1] / 2

    return Placement(centres, [bend(rim(a, 1), rim(b, -1)) for a, b in piece.edges], []), bottom
