"""Gives a Schedule its methods' old names while a script runs.

The text does not say which objects are Schedules, so these cannot be upgraded there.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import tvm

from workbench.compilers.tvm.sources import spellings

OnUse = Callable[[str, str, int], None]
"""Gets a note of the change, and the file and line that needed it."""


@contextmanager
def old_names(on_use: OnUse) -> Iterator[None]:
    kind = tvm.s_tir.Schedule
    with ExitStack() as stack:
        for old, new in spellings.SCHEDULE_METHODS.items():
            if not hasattr(kind, old):
                stack.enter_context(
                    patch.object(kind, old, _OldMethod(old, new, on_use), create=True)
                )
        yield


class _OldMethod:
    """A descriptor that answers `sch.old`, but not `hasattr` in a test of TVM's release."""

    def __init__(self, old: str, new: str, on_use: OnUse) -> None:
        self._old, self._new, self._on_use = old, new, on_use

    def __get__(self, schedule: Any, kind: type) -> Any:
        caller = sys._getframe(1)
        code = caller.f_code
        if self._old not in code.co_names:
            raise AttributeError(self._old)
        note = f"A Schedule's {self._old} is now {self._new}."
        self._on_use(note, code.co_filename, caller.f_lineno)
        return getattr(kind if schedule is None else schedule, self._new)
