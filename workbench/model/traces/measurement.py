"""Timing a scheduled function: where and how, and what was found."""

import statistics
from typing import Literal

from msgspec import Struct

from workbench.model.traces.trace import Trace


class Remote(Struct, frozen=True):
    """TVM's RPC server, or its tracker, which hands out a server that has the `key`."""

    kind: Literal["server", "tracker"]
    host: str
    port: int
    key: str = ""


class Bench(Struct, frozen=True):
    """`size` stands in for every dimension and whole-number parameter that is not a constant."""

    target: str = "llvm"
    remote: Remote | None = None
    repeats: int = 5
    size: int = 64


class Timing(Struct, frozen=True):
    """Seconds per call in each repeat. `mismatch` says how the outputs differ, if they do."""

    seconds: tuple[float, ...]
    mismatch: str | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


class Variant(Struct, frozen=True):
    """A trace and its time, or else why it has none."""

    trace: Trace
    timing: Timing | None = None
    error: str | None = None

    @property
    def sound(self) -> bool:
        return self.timing is not None and self.timing.mismatch is None


def short(seconds: float) -> str:
    """A kernel's time, which may be far below a millisecond."""
    for unit in ("s", "ms", "µs"):
        if seconds >= 0.9995:
            return f"{seconds:.3g} {unit}" if seconds < 999.5 else f"{seconds:.0f} {unit}"
        seconds *= 1000
    return f"{seconds:.3g} ns"
