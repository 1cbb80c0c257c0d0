"""Finds the function that a failing pass was working on. TVM's errors do not say."""

import re
import traceback
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from types import TracebackType
from typing import Any, NamedTuple
from unittest.mock import patch

import tvm
from tvm.ir.transform import Pass
from tvm.s_tir.dlight.base import ScheduleRule
from tvm_ffi import core

from workbench.compilers.interface import FailureSite
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.module_parts import callees_of, part_of
from workbench.model.project import Context

_MAX_NESTING = 16
"""How many of the calls that an error passes through are kept."""


class _FrameContents(NamedTuple):
    """The IR functions and the schedule rule in the variables of an error's Python frames."""

    places: set[tuple[str, int]]
    functions: list[Any]
    rule: str | None


class FailureWatcher:
    """A record of one run, from which the site of its failure is found.

    A pass written in Python has the function in its frames. One of TVM's C++ passes is run again
    on ever fewer functions.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._failed_calls: deque[Any] = deque(maxlen=_MAX_NESTING)
        self._held: deque[_FrameContents] = deque(maxlen=_MAX_NESTING)
        self._error = ""
        self._places: set[tuple[str, int]] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        call = Pass.__call__
        describe: Any = core._TRACEBACK_TO_BACKTRACE_STR

        def called(native: Any, module: Any) -> Any:
            try:
                return call(native, module)
            except Exception as error:
                self._error, self._places = _gist(error), _places(error.__traceback__)
                self._failed_calls.append(native)
                raise

        def crossing(frames: TracebackType | None) -> str:
            # An exception loses its frames' variables here, as it passes into C++.
            self._held.append(_contents(frames))
            return str(describe(frames))

        with (
            patch.object(Pass, "__call__", called),
            patch.object(core, "_TRACEBACK_TO_BACKTRACE_STR", crossing),
        ):
            yield

    def site(self, module: Any, info: Any, rerunnable: Collection[str]) -> FailureSite:
        """Find the function that the pass failed on.

        Only passes named in `rerunnable` are run again.
        """
        # The others are of errors that some pass has caught.
        own = [held for held in reversed(self._held) if held.places <= self._places]
        rule = next((held.rule for held in own if held.rule), None)
        for function in (function for held in own for function in held.functions):
            for var, other in module.functions.items():
                if function.same_as(other):
                    return FailureSite(str(var.name_hint), rule)
        native = next((p for p in with_inner(self._failed_calls) if p.info.same_as(info)), None)
        if native is None or str(info.name) not in rerunnable:
            return FailureSite(rule=rule)
        return FailureSite(self._by_rerunning(native, module), rule)

    def _by_rerunning(self, native: Any, module: Any) -> str | None:
        """Re-run the pass on prefixes of the functions.

        Callees come first, so the shortest prefix that fails ends in the faulty function.
        """
        order = _callees_first(module)

        def fails(count: int) -> bool:
            part = part_of(module, order[:count])
            try:
                with contexts.target_of(self._context), contexts.pass_context(self._context):
                    native(part)
            except Exception as error:
                return _gist(error) == self._error
            return False

        if not order or fails(0):
            return None
        return str(order[bisect_left(range(1, len(order)), True, key=fails)].name_hint)


def _contents(frames: TracebackType | None) -> _FrameContents:
    values = [value for frame, _ in traceback.walk_tb(frames) for value in frame.f_locals.values()]
    rules = (type(value).__name__ for value in values if isinstance(value, ScheduleRule))
    functions = [value for value in values if isinstance(value, tvm.ir.BaseFunc)]
    return _FrameContents(_places(frames), functions, next(rules, None))


def _places(frames: TracebackType | None) -> set[tuple[str, int]]:
    return {(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(frames) if line}


def _gist(error: BaseException) -> str:
    """The first line of the message, without the addresses that differ from run to run."""
    return re.sub(r"0x\w+", "", str(error).partition("\n")[0])


def with_inner(passes: Iterable[Any]) -> Iterator[Any]:
    """The passes, and those inside each that is a Sequential."""
    for native in passes:
        yield native
        if isinstance(native, tvm.transform.Sequential):
            yield from with_inner(native.passes)


def _callees_first(module: Any) -> list[Any]:
    """The module's GlobalVars. Empty if its functions call each other in a cycle."""
    try:
        return list(TopologicalSorter(callees_of(module)).static_order())
    except CycleError:
        return []
