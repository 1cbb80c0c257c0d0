"""Starts a drag whose picture leaves the drop position in sight."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QAbstractItemView, QFrame

from workbench.gui.widgets.text import label
from workbench.model import wording

_HOT_SPOT = QPoint(-14, -18)
"""The picture hangs below the pointer. Qt's own, a copy of the rows, covers the drop indicator."""


def start_drag(view: QAbstractItemView, actions: Qt.DropAction) -> None:
    """Drag the view's selected rows."""
    rows = [i for i in view.selectedIndexes() if i.flags() & Qt.ItemFlag.ItemIsDragEnabled]
    if not rows:
        return
    picture = label(rows[0].data() if len(rows) == 1 else wording.plural(len(rows), "step"))
    picture.setFrameShape(QFrame.Shape.Box)
    picture.setMargin(2)
    picture.adjustSize()
    drag = QDrag(view)
    drag.setMimeData(view.model().mimeData(rows))
    drag.setPixmap(picture.grab())
    drag.setHotSpot(_HOT_SPOT)
    drag.exec(actions, view.defaultDropAction())
