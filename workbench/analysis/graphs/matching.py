"""Matches the nodes of a function between two snapshots.

Names and source spans do not survive fusion, so the match goes by dataflow. It starts from what
cannot be mistaken, such as the parameters, and spreads to neighbours that some rule tells apart.
A looser rule is tried only when no stricter one applies anywhere.
"""

import heapq
import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from workbench.analysis.graphs.flat_nodes import FlatNode, flatten
from workbench.analysis.graphs.modules import PrintedModule

_NAMED = ("input", "buffer", "block")
_WORK = ("op", "call")
_DECORATION = re.compile(r".*[.:]|[\d_]+$")


def stem(title: str) -> str:
    """What an op has in common with its kernels: `nn.softmax` and `softmax2` are `softmax`."""
    return _DECORATION.sub("", title)


class _Traits(NamedTuple):
    """The properties of a node by which it is matched."""

    family: str
    what: str
    stem: str
    name: str
    type: str
    attributes: str
    constants: tuple[str, ...]
    callee: str


class _Rule(NamedTuple):
    """A matching rule, which pairs the only two nodes that have a key. A falsy key is ignored."""

    key: Callable[[_Traits], Hashable]
    sure: bool = True
    anywhere: bool = False
    in_order: bool = False


def _landmark(t: _Traits) -> Hashable:
    if t.family == "constant":
        return t.type, t.attributes
    return t.family in (*_NAMED, "output", "function") and t.what


def _exact(t: _Traits) -> Hashable:
    return t.what, t.type, t.attributes, t.constants


def _in_any_layout(t: _Traits) -> Hashable:
    """Moving a transpose or a reshape keeps the ops, their order and their numbers of elements."""
    if t.family != "work":
        return None
    words = re.findall(r"\w+", t.type)
    elements = math.prod(int(word) for word in words if word.isdecimal())
    return t.what, elements, *sorted(word for word in words if not word.isdecimal())


_RULES = (
    _Rule(_landmark, anywhere=True),
    _Rule(_exact),
    _Rule(lambda t: t.name and (_exact(t), t.name)),
    _Rule(lambda t: t.constants and (t.stem, t.type, t.constants)),
    _Rule(lambda t: t.name and (t.name, t.type)),
    _Rule(lambda t: (t.what, t.type)),
    _Rule(lambda t: t.name and (t.name, t.stem)),
    _Rule(lambda t: (t.stem, t.type)),
    # Lowering symbolic shapes changes every type that has one.
    _Rule(lambda t: t.callee),
    _Rule(_exact, sure=False, anywhere=True),
    _Rule(lambda t: t.name and (t.name, t.type), sure=False, anywhere=True),
    _Rule(lambda t: (t.what, t.type), sure=False, in_order=True),
    _Rule(_in_any_layout, sure=False, anywhere=True, in_order=True),
    _Rule(lambda t: t.stem, sure=False),
    _Rule(lambda t: t.family in ("work", "input", "buffer") and t.type, sure=False),
)

Neighbour = tuple[int, int]
"""A flat node, and which of the user's links joins the two."""


class MatchSide:
    """The nodes of one snapshot in a match.

    `partners` gives each one's node on the other side, and whether that match is sure.
    """

    def __init__(self, flat_nodes: list[FlatNode]) -> None:
        self.flat_nodes = flat_nodes
        self.partners: dict[int, tuple[int, bool]] = {}
        self.users: list[list[Neighbour]] = [[] for _ in flat_nodes]
        for index, flat_node in enumerate(flat_nodes):
            for slot, link in enumerate(flat_node.links):
                self.users[link].append((index, slot))
        self.traits = [self._traits(flat_node) for flat_node in flat_nodes]

    def links(self, index: int) -> list[Neighbour]:
        return [(link, slot) for slot, link in enumerate(self.flat_nodes[index].links)]

    def free(self, neighbours: Sequence[Neighbour]) -> list[Neighbour]:
        return [near for near in neighbours if near[0] not in self.partners]

    def grouped(
        self, neighbours: Sequence[Neighbour], rule: _Rule
    ) -> dict[Hashable, dict[int, int]]:
        groups: dict[Hashable, dict[int, int]] = {}
        for index, slot in neighbours:
            if key := rule.key(self.traits[index]):
                groups.setdefault((self.traits[index].family, key), {}).setdefault(index, slot)
        return groups

    def _traits(self, flat_node: FlatNode) -> _Traits:
        node = flat_node.node
        given = (self.flat_nodes[operand].node for operand in flat_node.operands)
        what = f"{node.title} {node.name}" if node.kind in _NAMED else node.title
        if node.kind == "statement" and node.writes:
            what += f" {self.flat_nodes[flat_node.links[flat_node.arity]].node.name}"
        returns = flat_node.inlined and node.kind == "output"
        return _Traits(
            "work" if node.kind in _WORK else "alias" if returns else node.kind,
            what,
            what if node.kind in ("buffer", "block", "statement") else stem(node.title),
            # A shared function keeps the names of the first call that it was made for.
            "" if flat_node.inlined else node.name,
            node.type,
            node.attributes,
            tuple(operand.attributes for operand in given if operand.kind == "constant"),
            node.callee,
        )


def match(
    before: PrintedModule, after: PrintedModule, function: str
) -> tuple[MatchSide, MatchSide]:
    """Match the nodes of two functions.

    A call is inlined only if the other side has no call of that function.
    """
    old, new = before.graph(function), after.graph(function)
    closed = {node.callee for node in old.nodes} & {node.callee for node in new.nodes}
    sides = MatchSide(flatten(before, old, closed)), MatchSide(flatten(after, new, closed))
    if old.form == new.form:
        _Matcher(*sides).run()
    return sides


class _Matcher:
    """The search for the pairs of nodes that correspond in two snapshots."""

    def __init__(self, old: MatchSide, new: MatchSide) -> None:
        self._old, self._new = old, new
        self._order = count()
        self._queue: list[tuple[bool, int, int, list[Neighbour], list[Neighbour]]] = []

    def run(self) -> None:
        old, new = self._old, self._new
        everything = [[(index, 0) for index in range(len(side.flat_nodes))] for side in (old, new)]
        for level, rule in enumerate(_RULES):
            if rule.anywhere:
                self._push(rule.sure, level, *everything)
        while self._queue:
            unsure, level, _, olds, news = heapq.heappop(self._queue)
            olds, news, rule = old.free(olds), new.free(news), _RULES[level]
            if not (olds and news):
                continue
            theirs = new.grouped(news, rule)
            for key, ours in old.grouped(olds, rule).items():
                alike = theirs.get(key, {})
                # Across a whole function, the order tells nothing once a node has come or gone.
                if rule.anywhere and rule.in_order and len(ours) != len(alike):
                    continue
                for a, b in _pairs(ours, alike, rule.in_order):
                    self._pair(a, b, not unsure)
            if not rule.anywhere:
                self._spread(not unsure, level, olds, news)

    def _pair(self, a: int, b: int, sure: bool) -> None:
        old, new = self._old, self._new
        old.partners[a], new.partners[b] = (b, sure), (a, sure)
        self._spread(sure, 0, old.users[a], new.users[b])
        self._spread(sure, 0, old.links(a), new.links(b))

    def _spread(self, sure: bool, tried: int, olds: list[Neighbour], news: list[Neighbour]) -> None:
        """Queue the next rule for the unmatched nodes of two neighbourhoods."""
        olds, news = self._old.free(olds), self._new.free(news)
        level = _NEXT[tried]
        if olds and news and level:
            self._push(sure and _RULES[level].sure, level, olds, news)

    def _push(self, sure: bool, level: int, olds: list[Neighbour], news: list[Neighbour]) -> None:
        heapq.heappush(self._queue, (not sure, level, next(self._order), olds, news))


_NEXT = [
    next((later for later in range(level + 1, len(_RULES)) if not _RULES[later].anywhere), None)
    for level in range(len(_RULES))
]


def _pairs(
    ours: dict[int, int], theirs: dict[int, int], in_order: bool
) -> Iterator[tuple[int, int]]:
    """Pair the flat nodes that a rule finds alike.

    Ties are broken by operand slot where possible.
    """
    if in_order or len(ours) == len(theirs) == 1:
        yield from zip(ours, theirs, strict=False)
    elif len(set(ours.values())) == len(ours):
        by_slot = {slot: index for index, slot in theirs.items()}
        if len(by_slot) == len(theirs):
            yield from ((a, by_slot[slot]) for a, slot in ours.items() if slot in by_slot)
