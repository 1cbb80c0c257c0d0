"""Where a run's time went, by pass name."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.model.run import Span


@dataclass
class PassTime:
    """The compile time of all the passes of one name.

    `total` includes nested passes, and counts a pass that holds its namesake once.
    """

    name: str
    slowest: int
    calls: int = 0
    total: float = 0.0
    own: float = 0.0


def profile(spans: Sequence[Span], foreign: bool = True) -> list[PassTime]:
    """`spans` must be a whole run, in start order.

    Without `foreign`, passes on other modules count as the own time of the pass that ran them.
    """
    costs: dict[str, PassTime] = {}
    above: list[str] = []
    for span in spans:
        if span.outcome == "skipped" or (span.role == "foreign" and not foreign):
            continue
        del above[span.depth :]
        name = span.label
        cost = costs.get(name) or costs.setdefault(name, PassTime(name, span.index))
        cost.calls += 1
        cost.own += span.seconds
        if name not in above:
            cost.total += span.seconds
        if span.parent is not None and spans[span.parent].outcome != "running":
            costs[above[-1]].own -= span.seconds
        if span.seconds > spans[cost.slowest].seconds:
            cost.slowest = span.index
        above.append(name)
    return list(costs.values())
