"""Checks whether the process that was writing a file is still running."""

import psutil

Owner = tuple[int, float]
"""A process's id, and the start time that tells it from a later one with that id."""


def this_process() -> Owner:
    me = psutil.Process()
    return me.pid, me.create_time()


def is_alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        # A start time is derived from the clock, which may have been adjusted a little since.
        same = abs(process.create_time() - started) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
