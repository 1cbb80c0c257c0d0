"""The compiler's passes: search them, read about them, and drag them into the pipeline."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QTreeWidget, QTreeWidgetItem

from workbench.gui import step_edits, theme
from workbench.gui.panel import Panel
from workbench.gui.widgets.layouts import OrHint, column, row
from workbench.gui.widgets.text import tooltip
from workbench.gui.workspace import Workspace
from workbench.model.catalogue import Entry
from workbench.model.search import search

_ID = Qt.ItemDataRole.UserRole


class CataloguePanel(Panel):
    title = "Passes"
    area = "library"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.query = QLineEdit(placeholderText="Search (Ctrl+L)", clearButtonEnabled=True)
        self.query.setAccessibleName("Search passes")
        self.query.installEventFilter(self)
        self.tree = _PassTree()
        self.body = OrHint(self.tree)
        self.setLayout(column(row(self.query, margin=2), self.body, spacing=0))
        self.setFocusProxy(self.query)
        self.query.textChanged.connect(self.refresh)
        self.query.returnPressed.connect(self._add_chosen)
        self.tree.itemDoubleClicked.connect(self._add_chosen)
        self.tree.itemSelectionChanged.connect(self._show_doc)
        self.tree.itemClicked.connect(self._show_doc)
        self.tree.installEventFilter(self)
        self.follow(workspace.backend.catalogue_changed)

    def refresh(self) -> None:
        """Grouped when browsing. A search gives one list, with the best match ready for Enter."""
        passes, query = self.workspace.catalogue.passes, self.query.text().strip()
        self.tree.clear()
        self.tree.setRootIsDecorated(not query)
        groups: dict[str, QTreeWidgetItem] = {}
        for entry in search(passes, query):
            if query:
                self.tree.addTopLevelItem(_item(entry, passes))
                continue
            if entry.group not in groups:
                groups[entry.group] = QTreeWidgetItem(self.tree, [entry.group])
                groups[entry.group].setFlags(Qt.ItemFlag.ItemIsEnabled)
                groups[entry.group].setIcon(0, theme.icon("folder-outline"))
            groups[entry.group].addChild(_item(entry, ()))
        if first := self.tree.topLevelItem(0):
            first.setExpanded(True)
            if query:
                self.tree.setCurrentItem(first)
        empty = "No pass matches." if passes else "Asking the compiler for its passes…"
        self.body.set_hint(None if first else empty)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The arrows move through the list from the search box, and Enter adds from either."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if watched is self.query and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
                return QApplication.sendEvent(self.tree, event)
            if watched is self.tree and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self._add_chosen()
                return True
        return False

    def _chosen(self) -> list[str]:
        return [item.data(0, _ID) for item in self.tree.selectedItems()]

    def _add_chosen(self) -> None:
        self.workspace.attempt(lambda: step_edits.add_passes(self.workspace, self._chosen()))
        self.query.selectAll()

    def _show_doc(self) -> None:
        self.workspace.selection.set_entry(next(reversed(self._chosen()), None))


class _PassTree(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Passes")
        self.setHeaderHidden(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setIndentation(10)
        self.setUniformRowHeights(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QTreeWidget.DragDropMode.DragOnly)

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.CopyAction

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(step_edits.PASSES_MIME, "\n".join(i.data(0, _ID) for i in items).encode())
        return data


def _item(entry: Entry, neighbours: Sequence[Entry]) -> QTreeWidgetItem:
    """Its group is spelled out where one of `neighbours` has the same label."""
    twin = any(other.label == entry.label and other is not entry for other in neighbours)
    item = QTreeWidgetItem([f"{entry.label} ({entry.group})" if twin else entry.label])
    item.setData(0, _ID, entry.id)
    obstacle = f"Unavailable: {entry.unavailable}" if entry.unavailable else ""
    item.setToolTip(0, tooltip("\n".join(filter(None, [entry.id, entry.summary, obstacle]))))
    if entry.unavailable:
        item.setIcon(0, theme.icon("cancel"))
        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsDragEnabled)
    return item


PANEL = CataloguePanel
