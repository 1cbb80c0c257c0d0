"""Distinguishes the rows that the user selected from those that a panel selected itself."""

from PySide6.QtCore import QItemSelection, Signal
from PySide6.QtWidgets import QTreeView


class PickingTreeView(QTreeView):
    """A tree view that emits `picked` when its selection changes.

    A panel shows the window's selection under a QSignalBlocker on the view, so that `picked` comes
    only from the user. Blocking the selection model instead would keep the view from repainting.
    """

    picked = Signal()

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        self.picked.emit()
