"""Timing a scheduled function: where and how, and what was found."""

import re
from typing import Literal

from msgspec import Struct

from workbench.model.errors import UserError
from workbench.model.evaluation import CheckResult, Timing
from workbench.model.traces.trace import Trace


class RpcAddress(Struct, frozen=True):
    """The address of TVM's RPC server, or of a tracker that hands out a server with the `key`."""

    kind: Literal["server", "tracker"]
    host: str
    port: int
    key: str = ""

    def __str__(self) -> str:
        return f"{self.host}:{self.port}/{self.key}".removesuffix("/")


def parse_rpc_address(text: str) -> RpcAddress:
    """`HOST:PORT` is a server, and `HOST:PORT/KEY` a tracker."""
    found = re.fullmatch(r"([^\s/]+):(\d{1,5})(?:/(\S+))?", text.strip())
    if not found or not 0 < int(found[2]) < 2**16:
        raise UserError(f"{text!r} is no RPC address. Give HOST:PORT, or HOST:PORT/KEY.")
    return RpcAddress("tracker" if found[3] else "server", found[1], int(found[2]), found[3] or "")


class MeasureConfig(Struct, frozen=True):
    """The settings for where and how a function is timed.

    `size` stands in for every dimension and whole-number parameter that is not a constant.
    """

    remote: RpcAddress | None = None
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
