"""The Help menu and the command palette."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMessageBox

from workbench import NAME
from workbench.gui import theme
from workbench.gui.actions import Command
from workbench.gui.dialogs.details import show_details
from workbench.gui.dialogs.manual import ManualDialog
from workbench.gui.dialogs.palette import CommandPalette
from workbench.gui.dialogs.shortcuts import ShortcutsDialog
from workbench.gui.dialogs.versions import versions
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.storage import files, log_file

_MAX_LOG_BYTES = 16_000_000


@Command("help.palette", "&Command Palette…", ("Help", 0), ("Ctrl+Shift+P", "Ctrl+K"))
def palette(workspace: Workspace) -> None:
    CommandPalette(workspace).show()


@Command("help.manual", "&Manual", ("Help", 1), "F1", "book-open-outline")
def manual(workspace: Workspace) -> None:
    ManualDialog(main_window(workspace)).show()


@Command("help.shortcuts", "&Keyboard Shortcuts", ("Help", 2), "Ctrl+/", "keyboard-outline")
def shortcuts(workspace: Workspace) -> None:
    ShortcutsDialog(main_window(workspace)).show()


@Command("help.log", "Show the Application's &Log", ("Help", 10))
def show_log(workspace: Workspace) -> None:
    path = log_file.path()
    show_details(main_window(workspace), str(path), files.read_text(path, _MAX_LOG_BYTES))


@Command("help.about", f"&About {NAME}", ("Help", 11))
def about(workspace: Workspace) -> None:
    box = QMessageBox(main_window(workspace))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle(f"About {NAME}")
    box.setIconPixmap(theme.logo().pixmap(QSize(64, 64)))
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setText(versions(workspace))
    box.open()
