"""The parts of a graph that can be drawn as one box: repeated layers, long stretches, and
whatever holds other nodes.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from workbench.analysis.graphs.changes import GraphDiff, Ref
from workbench.analysis.graphs.matching import stem
from workbench.analysis.graphs.network import Network, related
from workbench.model import wording

_READABLE = 60
"""A graph of up to this many nodes starts with nothing folded."""
_LONG = 300
"""A stretch that does not repeat starts folded if it is longer than this."""
_WORTH_FOLDING = 20
_SECTION = 40
_SHORTEST_LAYER = 4
_GRAM = 4


class Fold(NamedTuple):
    """A group of nodes that can be collapsed into one box.

    `key` says which fold it is by counting, so it mostly means the same after the next pass.

    `head` is the member that holds the others, if one does. `closed` is how it starts.
    """

    key: str
    title: str
    members: list[Ref]
    closed: bool
    head: Ref | None = None


def folds_of(network: Network, graph_diff: GraphDiff) -> list[Fold]:
    """A fold comes before those within it."""
    children: dict[Ref, list[Ref]] = {}
    for parent, child in related(network, "holds"):
        children.setdefault(parent, []).append(child)

    def family(ref: Ref) -> list[Ref]:
        members = {ref: None}
        queue = [ref]
        for member in queue:
            fresh = [child for child in children.get(member, ()) if child not in members]
            members.update(dict.fromkeys(fresh))
            queue += fresh
        return queue

    nested: list[Fold] = []
    for ref in network:
        if ref in children and graph_diff.node(ref).kind != "function":
            own = family(ref)
            # An innermost block is a kernel's unit of work, and its statements are its details.
            innermost = all(graph_diff.node(member).kind != "loop" for member in own)
            closed = (
                graph_diff.form == "loops" and graph_diff.node(ref).kind == "block" and innermost
            )
            closed = closed and bool(graph_diff.node(ref).name)
            nested.append(Fold(f"holder {len(nested)}", "", own, closed, ref))
    if graph_diff.form != "dataflow":
        return nested
    held = {child for own in children.values() for child in own}
    steps = [
        ref
        for ref in network
        if ref not in held and (network.pred[ref] or ref in children)
        if graph_diff.node(ref).kind != "output"
    ]
    stepped = {*steps, *held, next(iter(network), 0)}

    def members(start: int, end: int) -> list[Ref]:
        """The fold's nodes, with the weights that only they use.

        The first input is not a weight.
        """
        own = [member for ref in steps[start:end] for member in family(ref)]
        given = (source for ref in own for source in network.pred[ref])
        return own + [ref for ref in given if ref not in stepped and len(network.succ[ref]) == 1]

    marks = {ref: change.mark for ref, change in graph_diff.changes.items()}
    tokens = [(stem(graph_diff.node(ref).title), marks.get(ref)) for ref in steps]
    spans = _spans(tokens, _live(network, steps), len(network) > _READABLE)
    return [Fold(key, title, members(a, b), closed) for key, title, a, b, closed in spans] + nested


def _live(network: Network, steps: list[Ref]) -> list[int]:
    """For each step, how many values were made before it and are needed from there on."""
    places = {ref: place for place, ref in enumerate(steps)}
    deltas = [0] * (len(steps) + 1)
    for place, ref in enumerate(steps):
        last = max([place, *(places.get(user, place) for user in network.succ[ref])])
        deltas[place + 1] += 1
        deltas[last + 1] -= 1
    return list(accumulate(deltas))


def _spans(
    tokens: Sequence[Hashable], live: list[int], large: bool
) -> Iterator[tuple[str, str, int, int, bool]]:
    """Each fold's key, title, first step, end, and whether it starts closed."""
    done = 0
    # Numbered by length, so a model's layers keep their keys when a small repeat comes or goes.
    repeats = enumerate([*_repeats(tokens), (len(tokens), len(tokens), 1)])
    for run, (start, end, period) in sorted(repeats, key=lambda repeat: repeat[1]):
        copies, slack = divmod(end - start, period)
        start = min(range(start, start + slack + 1), key=live.__getitem__)
        cuts = [done]
        while start - cuts[-1] > 1.5 * _SECTION:
            window = range(cuts[-1] + _SECTION * 3 // 4, cuts[-1] + _SECTION * 5 // 4)
            cuts.append(min(window, key=live.__getitem__))
        for part, (a, b) in enumerate(pairwise([*cuts, start]) if len(cuts) > 1 else ()):
            yield f"part {run}.{part}", f"ops {a + 1:,} to {b:,}", a, b, start - done > _LONG
        done = start + copies * period
        closed = large and (copies - 1) * period >= _WORTH_FOLDING
        if copies > 2:
            title = f"{wording.plural(copies - 1, 'more repeat')} of {period:,} ops"
            yield f"repeats {run}", title, start + period, done, closed
        for copy in range(copies):
            a, title = start + copy * period, f"repeat {copy + 1:,} of {copies:,}"
            yield f"repeat {run}.{copy}", title, a, a + period, closed and copy > 0


def _repeats(tokens: Sequence[Hashable]) -> list[tuple[int, int, int]]:
    """Find the runs that repeat at least twice, as start, end and period.

    The longest are taken first, and none overlap.
    """
    latest: dict[Hashable, int] = {}
    distances = Counter[int]()
    for place in range(len(tokens) - _GRAM + 1):
        gram = tuple(tokens[place : place + _GRAM])
        if gram in latest:
            distance = place - latest[gram]
            distances[distance * -(-_SHORTEST_LAYER // distance)] += 1
        latest[gram] = place
    candidates = []
    for period, _ in distances.most_common(12):
        start = 0
        for same, stretch in groupby(a == b for a, b in zip(tokens, tokens[period:], strict=False)):
            length = len(list(stretch))
            if same and length >= period:
                candidates.append((start, start + length + period, period))
            start += length
    taken = bytearray(len(tokens))
    found = []
    for start, end, period in sorted(candidates, key=lambda c: (c[0] - c[1], c[2])):
        start = taken.find(0, start, end)
        end = end if (stop := taken.find(1, max(start, 0), end)) < 0 else stop
        if start >= 0 and end - start >= 2 * period:
            taken[start:end] = b"\1" * (end - start)
            found.append((start, end, period))
    return found
