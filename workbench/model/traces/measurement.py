"""Timing a scheduled function: where and how, and what was found."""

from typing import Literal

from msgspec import Struct

from workbench.model.evaluation import CheckResult, Timing
from workbench.model.traces.trace import Trace


class Remote(Struct, frozen=True):
    """TVM's RPC server, or its tracker, which hands out a server that has the `key`."""

    kind: Literal["server", "tracker"]
    host: str
    port: int
    key: str = ""


class Bench(Struct, frozen=True):
    """`size` stands in for every dimension and whole-number parameter that is not a constant."""

    remote: Remote | None = None
    repeats: int = 5
    size: int = 64


class MeasuredSchedule(Struct, frozen=True):
    """A trace with its check and its time. `error` says why it has no time, if it has none."""

    trace: Trace
    check: CheckResult | None = None
    timing: Timing | None = None
    error: str | None = None

    @property
    def agrees(self) -> bool:
        return self.check is not None and self.check.outcome == "agrees"
