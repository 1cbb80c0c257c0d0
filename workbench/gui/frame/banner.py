"""The standing notices, as strips above the panels."""

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from workbench.gui import theme
from workbench.gui.dialogs.details import show_details
from workbench.gui.state.notices import Notice
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import icon_button
from workbench.gui.widgets.icons import LEVEL_ICONS
from workbench.gui.widgets.layouts import column, row
from workbench.gui.widgets.main_window import main_window
from workbench.gui.widgets.text import label, menu_text

_MAX_SHOWN = 400


class NoticeBanner(QWidget):
    """The strips above the panels that show the standing notices."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._strips: list[QWidget] = []
        self._column = column(spacing=1)
        self.setLayout(self._column)
        workspace.notices.changed.connect(self._refresh)
        self._refresh()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._refresh()

    def _refresh(self) -> None:
        for strip in self._strips:
            strip.hide()
            strip.deleteLater()
        self._strips = [self._strip(*item) for item in self._workspace.notices.standing.items()]
        for strip in self._strips:
            self._column.addWidget(strip)
        self.setVisible(bool(self._strips))

    def _strip(self, topic: str, notice: Notice) -> QWidget:
        workspace = self._workspace
        symbol = QLabel()
        symbol.setPixmap(theme.icon(*LEVEL_ICONS[notice.level]).pixmap(18, 18))
        brief = notice.text.partition("\n")[0][:_MAX_SHOWN]
        text = label(brief, wrap=True)
        layout = row(symbol, text, margin=4, spacing=8)
        layout.setStretchFactor(text, 1)
        for title, accept in notice.offers:
            button = QPushButton(menu_text(title))
            button.clicked.connect(lambda: workspace.notices.withdraw(topic))
            button.clicked.connect(lambda _=False, accept=accept: workspace.attempt(accept))
            layout.addWidget(button)
        if notice.detail or brief != notice.text:
            whole = f"{notice.text}\n\n{notice.detail}".strip()
            details = QPushButton("Details")
            details.clicked.connect(lambda: show_details(main_window(workspace), "Details", whole))
            layout.addWidget(details)
        layout.addWidget(icon_button("close", "Dismiss", lambda: workspace.notices.withdraw(topic)))
        strip = QFrame()
        palette = strip.palette()
        palette.setColor(strip.backgroundRole(), theme.colour(f"{notice.level}-fill"))
        strip.setPalette(palette)
        strip.setAutoFillBackground(True)
        strip.setLayout(layout)
        return strip
