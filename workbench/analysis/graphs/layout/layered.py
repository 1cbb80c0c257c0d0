"""A layered layout whose time grows with the graph, where dot's own grows far faster.

The graph is cut across wherever fewest values are live, and dot lays out each piece. A value
that crosses a cut leaves one piece by a port and enters the next by another. An edge that would
run the length of the graph, as a mask's to every layer does, starts from a stub near its target.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate, pairwise

from workbench.analysis.graphs.layout.geometry import (
    Edge,
    LayoutInput,
    Placement,
    Point,
    bend,
)
from workbench.analysis.graphs.layout.pieces import LayoutPiece, place_all
from workbench.analysis.graphs.layout.ranks import ranked

_FAR = 40
"""An edge over more ranks than this gets a stub."""
_NEAR = 6
"""So does one over more than this many, if another from the same box is far."""
_SMALLEST_PIECE = 24
_LARGEST_PIECE = 200


def arrange(figure: LayoutInput) -> Placement:
    sizes, edges = list(figure.sizes), figure.edges
    ranks = ranked(len(sizes), edges)
    upward = [ranks[a] > ranks[b] for a, b in edges]
    down = [(b, a) if flip else (a, b) for (a, b), flip in zip(edges, upward, strict=True)]
    hubs = {a for a, b in down if ranks[b] - ranks[a] > _FAR}
    stubs = []
    for index, (a, b) in enumerate(down):
        if a in hubs and ranks[b] - ranks[a] > _NEAR:
            down[index] = len(sizes), b
            stubs.append(a)
            sizes.append(figure.stub)
            ranks.append(ranks[b] - 1)

    numbers = _piece_numbers(ranks, down)
    homes = [numbers[rank] for rank in ranks]
    pieces = [_PieceBuilder() for _ in range(max(numbers, default=-1) + 1)]
    for box, size in enumerate(sizes):
        pieces[homes[box]].add(box, size, ranks[box], box in figure.ordered)
    hops = []
    for a, b in down:
        first, last = homes[a], homes[b]
        if first == last:
            hops.append([pieces[first].join(a, b, False, False)])
        else:
            hops.append([pieces[n].join(a, b, n > first, n < last) for n in range(first, last + 1)])

    placed = _stacked(pieces)
    centres = [placed[home].centres[pieces[home].boxes[box]] for box, home in enumerate(homes)]
    routes = []
    for (a, _), flip, own in zip(down, upward, hops, strict=True):
        route = placed[homes[a]].routes[own[0]]
        for crossed in range(1, len(own)):
            part = placed[homes[a] + crossed].routes[own[crossed]]
            route = [*route, *bend(route[-1], part[0])[1:3], *part]
        routes.append(route[::-1] if flip else route)
    return Placement(centres, routes, stubs)


def _piece_numbers(ranks: list[int], edges: list[Edge]) -> list[int]:
    """The piece of each rank."""
    depth = max(ranks, default=-1) + 1
    lasts = list(ranks)
    for a, b in edges:
        if ranks[b] > lasts[a]:
            lasts[a] = ranks[b]
    born, dead = Counter(ranks), Counter(lasts)
    live = list(accumulate(born[rank] - dead[rank] for rank in range(depth)))
    totals = [0, *accumulate(born[rank] for rank in range(depth))]
    # Of equal cuts, take the one before the largest block that has none. That is the same place
    # in each of a model's layers, so their pieces come out alike.
    narrows = [end for end in range(1, depth) if live[end - 1] <= 1]
    blocks = {a: totals[b] - totals[a] for a, b in pairwise([*narrows, depth])}
    costs = [(live[end - 1], -blocks.get(end, 0)) for end in range(depth)]
    cuts = [0]
    while totals[-1] > _LARGEST_PIECE and cuts[-1] < depth - 1:
        done = totals[cuts[-1]]
        nearest = min(bisect_left(totals, done + _SMALLEST_PIECE), depth - 1)
        farthest = min(done + _LARGEST_PIECE, totals[-1] - _SMALLEST_PIECE // 2)
        beyond = bisect_right(totals, farthest)
        best = min(range(nearest, max(beyond, nearest + 1)), key=costs.__getitem__)
        # What is left of the graph is cut only where that costs no more than the last cut did.
        clean = live[best - 1] <= max(live[cuts[-1] - 1], 1) and totals[best] <= farthest
        if not clean and totals[-1] - totals[cuts[-1]] <= _LARGEST_PIECE:
            break
        cuts.append(best)
    return [n for n, (a, b) in enumerate(pairwise([*cuts, depth])) for _ in range(a, b)]


class _PieceBuilder:
    """A builder of one LayoutPiece. `boxes` maps each box of the graph to its number there."""

    def __init__(self) -> None:
        self.boxes: dict[int, int] = {}
        self._sizes: list[Point] = []
        self._ranks: list[int] = []
        self._ordered: list[int] = []
        self._edges: dict[Edge, int] = {}
        self._entries: dict[int, int] = {}
        self._exits: dict[int, int] = {}

    def add(self, box: int, size: Point, rank: int, ordered: bool) -> None:
        if ordered:
            self._ordered.append(len(self._sizes))
        self.boxes[box] = len(self._sizes)
        self._sizes.append(size)
        self._ranks.append(rank)

    def join(self, a: int, b: int, enters: bool, leaves: bool) -> int:
        """The piece's number for its part of an edge. Edges from one box share their ports."""
        source = self._port(self._entries, a) if enters else self.boxes[a]
        target = self._port(self._exits, a) if leaves else self.boxes[b]
        return self._edges.setdefault((source, target), len(self._edges))

    def piece(self) -> LayoutPiece:
        top = min(self._ranks)
        ranks = tuple(rank - top for rank in self._ranks)
        ports = tuple(self._entries.values()), tuple(self._exits.values())
        return LayoutPiece(
            tuple(self._sizes), ranks, tuple(self._edges), *ports, tuple(self._ordered)
        )

    def _port(self, ports: dict[int, int], box: int) -> int:
        return ports.setdefault(box, len(self._sizes) + len(self._entries) + len(self._exits))

    def crossing(self, below: "_PieceBuilder") -> list[Edge]:
        """Each of its exits, with the entry that continues it."""
        return [(port, below._entries[box]) for box, port in self._exits.items()]


def _stacked(builders: list[_PieceBuilder]) -> list[Placement]:
    """Each piece below the last."""
    placed: list[Placement] = []
    bottom = 0.0
    for number, (own, height) in enumerate(place_all([b.piece() for b in builders])):
        ports = builders[number - 1].crossing(builders[number]) if number else []
        slant = max(
            (abs(placed[-1].centres[a][0] - own.centres[b][0]) for a, b in ports), default=0
        )
        top = bottom + (min(slant / 3, 300) if ports or not number else 30)
        routes = [[(x, y + top) for x, y in route] for route in own.routes]
        placed.append(Placement([(x, y + top) for x, y in own.centres], routes, []))
        bottom = top + height
    return placed
