"""An underline for the current tab, which Fusion shades too faintly in the dark theme."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QTabBar, QWidget


def underline_current_tab(bar: QTabBar) -> None:
    if bar.findChild(_TabUnderline) is None:
        _TabUnderline(bar).show()


class _TabUnderline(QWidget):
    """A line under a tab bar's current tab. It is a child, as Qt makes the docks' bars itself."""

    def __init__(self, bar: QTabBar) -> None:
        super().__init__(bar)
        self.setBackgroundRole(QPalette.ColorRole.Link)
        self.setAutoFillBackground(True)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(0, 0)
        bar.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint and isinstance(watched, QTabBar):
            tab = watched.tabRect(watched.currentIndex())
            self.setGeometry(tab.adjusted(1, tab.height() - 2, -1, 0))
        return False
