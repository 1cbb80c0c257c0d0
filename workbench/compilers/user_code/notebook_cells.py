"""What running a notebook's cells as a script needs, beyond what any script does."""

import builtins
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import MagicMock, patch

from msgspec.structs import replace

from workbench.model.ir import InputNote, InputSummary
from workbench.storage import notebooks

_DISPLAY_MODULES = ("IPython", "IPython.display")


@contextmanager
def without_display() -> Iterator[None]:
    """Jupyter's `display` does nothing, and nor does IPython where it is not installed."""
    with ExitStack() as stack:
        for name in ("display", "get_ipython"):
            stack.enter_context(patch.object(builtins, name, MagicMock(), create=True))
        if find_spec("IPython") is None:
            for name in _DISPLAY_MODULES:
                # Libraries such as matplotlib ask whether a shell is running.
                sys.modules[name] = MagicMock(get_ipython=lambda: None, __spec__=None)
                stack.callback(sys.modules.pop, name, None)
        yield


def with_cells_in_notes(loaded: InputSummary, text: str) -> InputSummary:
    """Each note says in which cell its first line is."""

    def placed(note: InputNote) -> InputNote:
        if not note.lines:
            return note
        cell, line = notebooks.place_of(text, note.lines[0])
        return replace(note, text=f"Cell {cell}, line {line}: {note.text}", placed=True)

    return replace(loaded, notes=tuple(map(placed, loaded.notes)))
