"""The manual that ships with the application."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.layouts import column, row
from workbench.storage import places


class ManualDialog(QDialog):
    """The dialog that shows the manual."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Manual")
        self.browser = QTextBrowser(openExternalLinks=True)
        self.browser.setAccessibleName("Manual")
        self.browser.document().setDocumentMargin(16)
        self.browser.setSource(QUrl.fromLocalFile(places.shipped("docs/README.md")))
        back = icon_button("arrow-left", "Back", self.browser.backward)
        contents = icon_button("format-list-bulleted", "Contents", self.browser.home)
        self.setLayout(column(row(back, contents, None), self.browser, margin=4))
        self.resize(900, 680)
