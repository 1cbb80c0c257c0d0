"""A measured figure, and a fair way to time things against each other."""

import statistics
import time
from typing import NamedTuple


class Figure(NamedTuple):
    """`value` is a ratio to the baseline that `name` gives, unless it has a unit."""

    name: str
    value: float
    at_most: float | None = None
    detail: str = ""
    unit: str = "x"

    @property
    def holds(self):
        return self.at_most is None or self.value <= self.at_most


def medians(contestants, rounds):
    """Median seconds of each function. They take turns, so drift of the machine hits all alike.

    A function that returns a float has timed itself.
    """
    times = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            began = time.perf_counter()
            own = contestant()
            times[name].append(own if isinstance(own, float) else time.perf_counter() - began)
    return {name: statistics.median(taken) for name, taken in times.items()}
