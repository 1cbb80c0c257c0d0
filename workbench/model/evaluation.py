"""The results of checking and timing a built module."""

import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct


class CheckResult(Struct, frozen=True):
    """The result of checking a built module against its input. `against` names the reference."""

    outcome: Literal["agrees", "differs", "not-checked"]
    against: str
    message: str


def not_checked(reason: str) -> CheckResult:
    return CheckResult("not-checked", against="", message=reason)


NOT_BUILT = not_checked("Nothing was built.")


class Spread(Struct, frozen=True):
    """The median and the range of some measurements."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))

    def overlaps(self, other: "Spread") -> bool:
        return self.low <= other.high and other.low <= self.high


class KernelTime(Struct, frozen=True):
    """A kernel's calls in one run of the model, and their time together.

    `name` is a function's, or `space::op` for an op that a library runs as it is.
    """

    name: str
    calls: int
    seconds: float


class KernelShare(NamedTuple):
    """The part of the time in kernels, from 0 to 1, that all of one kernel's `calls` take."""

    part: float
    calls: int


class Timing(Struct, frozen=True):
    """The seconds that a call of a built module took in each repeat, and its kernels if asked.

    `cpu` names the processor, or the board, that took them.
    """

    seconds: tuple[float, ...]
    kernels: tuple[KernelTime, ...] = ()
    cpu: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)
