"""A blueprint as a tree of rows."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from workbench.gui import theme
from workbench.gui.widgets.text import tooltip
from workbench.model.builder import blueprint, scopes
from workbench.model.builder.blueprint import BlueprintNode, BlueprintPreview, Kind, Place

ICONS: dict[Kind, str] = {
    "module": "package-variant-closed",
    "function": "function",
    "tensor": "import",
    "dataflow": "source-branch",
    "op": "plus-minus-variant",
    "call_tir": "call-made",
    "prim_func": "function-variant",
    "buffer": "import",
    "alloc": "table",
    "loop": "repeat",
    "block": "cube-outline",
    "axis": "axis-arrow",
    "init": "numeric-0-box-outline",
    "store": "pencil-outline",
}


class ScopeTree(QTreeWidget):
    """The tree widget that shows a blueprint."""

    chosen = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[Place, QTreeWidgetItem] = {}
        self._root: BlueprintNode | None = None
        self._faulty: Place | None = None
        self.setAccessibleName("Scopes of the module")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.currentItemChanged.connect(self._announce)

    def show_blueprint(self, root: BlueprintNode, selected: Place) -> None:
        with QSignalBlocker(self):
            if root != self._root:
                self._fill(root)
            self.setCurrentItem(self.rows[selected])

    def mark(self, preview: BlueprintPreview) -> None:
        if self._faulty in self.rows:
            self._describe(self._faulty, None)
        self._faulty = preview.place if preview.fault else None
        if self._faulty in self.rows:
            self._describe(preview.place, preview.fault)

    def _fill(self, root: BlueprintNode) -> None:
        closed = {place for place, item in self.rows.items() if not item.isExpanded()}
        scrolled = self.verticalScrollBar().value()
        self._root, self.rows = root, {}
        self.clear()
        for place, _ in blueprint.walk(root):
            self.rows[place] = QTreeWidgetItem(self.rows[place[:-1]] if place else self)
            self.rows[place].setFont(1, theme.code_font())
            self._describe(place, None)
        for place, item in self.rows.items():
            item.setExpanded(place not in closed)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def _describe(self, place: Place | None, fault: str | None) -> None:
        assert self._root and place is not None
        node, item = blueprint.at(self._root, place), self.rows[place]
        item.setText(0, scopes.SPECS[node.kind].title)
        item.setText(1, scopes.summary(node)[:300])
        icon = (
            theme.icon("close-octagon-outline", "error") if fault else theme.icon(ICONS[node.kind])
        )
        item.setIcon(0, icon)
        for part in (0, 1):
            fill = theme.colour("error-fill") if fault else None
            item.setData(part, Qt.ItemDataRole.BackgroundRole, fill)
            item.setToolTip(part, tooltip(fault or scopes.SPECS[node.kind].frame))

    def _announce(self, current: QTreeWidgetItem | None) -> None:
        for place, item in self.rows.items():
            if item is current:
                self.chosen.emit(place)
                return
