"""The text that is being searched for in the run."""

from PySide6.QtCore import QObject, Signal


class SearchRequests(QObject):
    """The signals between the Search panel and the IR views.

    `asked` gives a word to search for, and `located` the text at the place that is now selected.
    """

    asked = Signal(str)
    located = Signal(str)
