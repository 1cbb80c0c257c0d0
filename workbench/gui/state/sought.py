"""The text that is being searched for in the run."""

from PySide6.QtCore import QObject, Signal


class Sought(QObject):
    """Where the Search panel and the views meet. Get it with `workspace.service(Sought)`.

    `asked` gives a word to search for, and `located` the text at the place that is now selected.
    """

    asked = Signal(str)
    located = Signal(str)
