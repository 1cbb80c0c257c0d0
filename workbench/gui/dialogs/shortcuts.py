"""The list of keyboard shortcuts, read from the window itself."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QWidget

from workbench.gui.widgets import menus
from workbench.gui.widgets.layouts import column
from workbench.gui.widgets.text import label


class ShortcutsDialog(QDialog):
    """The dialog that lists the keyboard shortcuts."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Keyboard shortcuts")
        self.tree = QTreeWidget()
        self.tree.setAccessibleName("Shortcuts")
        self.tree.setHeaderLabels(["Action", "Keys"])
        groups: dict[str, QTreeWidgetItem] = {}
        for item in menus.items(window):
            if item.keys:
                if item.trail[0] not in groups:
                    groups[item.trail[0]] = QTreeWidgetItem(self.tree, [item.trail[0]])
                QTreeWidgetItem(groups[item.trail[0]], [item.text, item.keys])
        self.tree.expandAll()
        self.tree.resizeColumnToContents(0)
        note = "The keys of a single view are in the tooltips of its buttons, and in the manual."
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(self.tree, label(note, wrap=True, muted=True), buttons, margin=8))
        self.resize(520, 620)
