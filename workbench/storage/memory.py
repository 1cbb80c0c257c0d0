"""How much memory a job may use, which also bounds the size of what it loads."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from workbench.model import wording
from workbench.model.errors import UserError


def memory_ceiling() -> float:
    """The default limit, in megabytes."""
    return psutil.virtual_memory().total * 0.75 / 1e6


def check_fits(size: int, memory_per_byte: int, name: Path | str) -> None:
    """Refuse `size` bytes of input, if loading them is certain to exceed the default limit."""
    most = memory_ceiling() * 1e6 / memory_per_byte
    if size > most:
        raise UserError(
            f"{name} has {wording.size(size)}, which is over this machine's limit of "
            f"{wording.size(most)} for such input: loading it would take about "
            f"{wording.size(size * memory_per_byte)} of memory."
        )


@contextmanager
def trimming_heap() -> Iterator[None]:
    """Give the system back what the block has freed, such as a runtime's copy of the weights.

    glibc would keep it for this process, while another worker needs it.
    """
    try:
        yield
    finally:
        gc.collect()
        if sys.platform == "linux":
            with suppress(AttributeError):  # Other C libraries have no such function.
                ctypes.CDLL(None).malloc_trim(0)
