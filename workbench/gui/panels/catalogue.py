"""The compiler's passes: search them, read about them, and drag them into the pipeline."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QItemSelectionModel, QMimeData, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QIcon, QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QFrame,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
)

from workbench.gui import theme
from workbench.gui.panel import Panel
from workbench.gui.state import step_edits
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.dragging import start_drag
from workbench.gui.widgets.layouts import ContentOrHint, column, row
from workbench.gui.widgets.pace import paced
from workbench.gui.widgets.text import label, tooltip
from workbench.model.catalogue import SEQUENTIAL_ENTRY, CatalogueEntry
from workbench.model.diagnosis import PassTrial
from workbench.model.search import search

_ID = Qt.ItemDataRole.UserRole
_MARKS = {
    "changes": ("Changes the IR here", "delta", "accent"),
    "nothing": ("Does nothing here", "equal", "muted"),
    "fails": ("Fails here", "close-octagon", "error"),
}
_FILTERS = {
    "changes": "Only passes that change the IR here",
    "nothing": "Only passes that do nothing here",
    "fails": "Only passes that fail here",
}


class CataloguePanel(Panel):
    """The panel that lists the compiler's passes, to search, read about and drag."""

    title = "Passes"
    area = "library"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.query = QLineEdit(placeholderText="Search (Ctrl+L)", clearButtonEnabled=True)
        self.query.setAccessibleName("Search passes")
        self.query.installEventFilter(self)
        self.tree = _PassTree()
        self.body = ContentOrHint(self.tree)
        self._trials = workspace.pass_trials
        self._entries: list[tuple[QTreeWidgetItem, CatalogueEntry]] = []
        self.advice = QComboBox()
        self.advice.setToolTip("Try every pass on the IR where a new step would go")
        self.advice.setAccessibleName("Passes to show")
        self.advice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.advice.addItems(["All passes", "Mark what each pass would do here"])
        for effect, (_, *icon) in _MARKS.items():
            self.advice.addItem(theme.icon(*icon), _FILTERS[effect], effect)
        self.advice.currentIndexChanged.connect(lambda index: self._trials.switch(index > 0))
        self.advice.currentIndexChanged.connect(self._show_trials)
        paced(self._trials.changed, self, 100).connect(self._show_trials)
        self.status = label(wrap=True, muted=True)
        foot = column(self.status, self.advice, margin=2, spacing=2)
        self.setLayout(column(row(self.query, margin=2), self.body, foot, spacing=0))
        self.setFocusProxy(self.query)
        self.query.textChanged.connect(self._search)
        self.query.returnPressed.connect(self._add_chosen)
        self.tree.itemDoubleClicked.connect(self._add_chosen)
        self.tree.itemSelectionChanged.connect(self._show_doc)
        self.tree.itemClicked.connect(self._show_doc)
        self.tree.installEventFilter(self)
        workspace.document.replaced.connect(self.query.clear)
        self.follow(workspace.compiler_client.catalogue_changed)

    def refresh(self) -> None:
        """Grouped when browsing. A search gives one list, with the best match ready for Enter."""
        passes, query = self.workspace.catalogue.passes, self.query.text().strip()
        chosen = self._chosen()
        with QSignalBlocker(self.tree):
            self.tree.clear()
        self._entries = []
        self.tree.setRootIsDecorated(not query)
        groups: dict[str, QTreeWidgetItem] = {}
        for entry in search((SEQUENTIAL_ENTRY, *passes) if passes else (), query):
            item = _item(entry, passes if query else ())
            self._entries.append((item, entry))
            if query or entry is SEQUENTIAL_ENTRY:
                self.tree.addTopLevelItem(item)
                continue
            if entry.group not in groups:
                groups[entry.group] = QTreeWidgetItem(self.tree, [entry.group])
                groups[entry.group].setFlags(Qt.ItemFlag.ItemIsEnabled)
                groups[entry.group].setIcon(0, theme.icon("folder-outline"))
            groups[entry.group].addChild(item)
        if first := next(iter(groups.values()), None):
            first.setExpanded(True)
        with QSignalBlocker(self.tree):
            for item, entry in self._entries:
                if entry.id in chosen:
                    self.tree.setCurrentItem(item, 0, QItemSelectionModel.SelectionFlag.Select)
        self._show_trials()

    def _search(self) -> None:
        """Typing selects the best match, and the Step panel describes it."""
        with QSignalBlocker(self.tree):
            self.tree.clearSelection()
        self.refresh()
        self._show_doc()

    def _show_trials(self) -> None:
        """Mark and filter the items in place, since results arrive while the user is reading."""
        wanted, advising = self.advice.currentData(), self.advice.currentIndex() > 0
        groups: dict[QTreeWidgetItem, bool] = {}
        for item, entry in self._entries:
            trial = self._trials.results.get(entry.id)
            _mark(item, entry, trial)
            item.setHidden(bool(wanted) and (trial is None or trial.effect != wanted))
            if group := item.parent():
                groups[group] = groups.get(group, True) and item.isHidden()
        for group, empty in groups.items():
            group.setHidden(empty)
            group.setExpanded(group.isExpanded() or bool(wanted))
        first = next((item for item, _ in self._entries if not item.isHidden()), None)
        if first and not groups and not self._chosen():
            with QSignalBlocker(self.tree):
                self.tree.setCurrentItem(first)
        known = self.workspace.catalogue.passes
        hint = "No pass matches." if known else "Asking the compiler for its passes…"
        self.body.set_hint(None if first else hint)
        self.status.setText(self._trials.status)
        self.status.setVisible(advising)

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
        return [item.data(0, _ID) for item in self.tree.selectedItems() if not item.isHidden()]

    def _add_chosen(self) -> None:
        self.workspace.attempt(lambda: step_edits.add_passes(self.workspace, self._chosen()))
        self.query.selectAll()

    def _show_doc(self) -> None:
        self.workspace.selection.set_entry(next(reversed(self._chosen()), None))


class _PassTree(QTreeWidget):
    """A tree of passes that can be dragged into the pipeline."""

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

    def startDrag(self, supported: Qt.DropAction) -> None:
        start_drag(self, Qt.DropAction.CopyAction)

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(step_edits.PASSES_MIME, "\n".join(i.data(0, _ID) for i in items).encode())
        return data


def _item(entry: CatalogueEntry, neighbours: Sequence[CatalogueEntry]) -> QTreeWidgetItem:
    """A pass's list item. It names the group if one of `neighbours` has the same label."""
    twin = any(other.label == entry.label and other is not entry for other in neighbours)
    item = QTreeWidgetItem([f"{entry.label} ({entry.group})" if twin else entry.label])
    item.setData(0, _ID, entry.id)
    if entry.unavailable:
        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsDragEnabled)
    return item


def _mark(item: QTreeWidgetItem, entry: CatalogueEntry, trial: PassTrial | None) -> None:
    remark, icon = "", QIcon()
    if entry.unavailable:
        remark, icon = f"Unavailable: {entry.unavailable}", theme.icon("cancel")
    elif entry is SEQUENTIAL_ENTRY:
        icon = theme.icon("format-indent-increase")
    elif trial:
        text, *look = _MARKS[trial.effect]
        remark, icon = f"{text}. {trial.message}".strip(), theme.icon(*look)
    item.setIcon(0, icon)
    item.setData(0, Qt.ItemDataRole.AccessibleDescriptionRole, remark)
    item.setToolTip(0, tooltip("\n".join(filter(None, [entry.id, entry.summary, remark]))))
