"""Handling of the signals that ask a process to end."""

import signal
import sys
from collections.abc import Callable


def exit_on_termination() -> None:
    """Raise SystemExit, so that `with` blocks end their workers and remove their drafts."""
    on_termination(lambda number: sys.exit(128 + number))


def on_termination(handle: Callable[[int], object], include_interrupt: bool = False) -> None:
    """Call `handle` with the number of the first SIGTERM or SIGHUP, and ignore those that follow.

    A signal that is ignored already, as under `nohup`, stays ignored.
    """
    names = ["SIGTERM", "SIGHUP", "SIGINT"] if include_interrupt else ["SIGTERM", "SIGHUP"]
    numbers = [number for number in signal.Signals if number.name in names]

    def handle_once(received: int, _: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        handle(received)

    for number in numbers:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handle_once)
