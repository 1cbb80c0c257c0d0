"""Register passes to run just before or just after fusion, in any pipeline that has the slots.

This is public API. It imports nothing of the workbench, because exported scripts carry a copy.
"""

from itertools import count

__all__ = ["RegisterOnce", "Slot", "post_fusion", "pre_fusion"]

_handles = count(1)


class Slot:
    """A list of passes in the order of their registration. Each compiler runs its own."""

    def __init__(self) -> None:
        self._passes: dict[int, object] = {}

    def register(self, a_pass: object) -> int:
        """Add a pass, and give the handle that clears it. A handle is never used again."""
        if isinstance(a_pass, type) or not callable(a_pass):
            raise TypeError(f"register takes a pass, such as MyPass(), and not {a_pass!r}")
        handle = next(_handles)
        self._passes[handle] = a_pass
        return handle

    def clear(self, handle: int) -> None:
        """Take one pass out, if it is still there."""
        self._passes.pop(handle, None)

    def clear_all(self) -> None:
        self._passes.clear()

    def passes(self) -> list[object]:
        return list(self._passes.values())

    def __contains__(self, handle: object) -> bool:
        return handle in self._passes


class RegisterOnce:
    """A guard that registers at most once in a slot, however often set-up code runs."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._handle = 0

    @property
    def is_registered(self) -> bool:
        """False again once the pass has been cleared, by any means."""
        return self._handle in self._slot

    def register(self, a_pass: object) -> int:
        """Register the pass unless one is registered. Gives the handle of the one that is."""
        if not self.is_registered:
            self._handle = self._slot.register(a_pass)
        return self._handle

    def clear(self) -> None:
        self._slot.clear(self._handle)


pre_fusion = Slot()
post_fusion = Slot()
