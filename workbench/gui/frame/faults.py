"""What happens when our own code raises: the work is kept, and the user is told."""

import logging
import sys
import threading
import traceback
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox

from workbench.gui.dialogs.versions import versions
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.model.errors import UserError
from workbench.storage import log_file

_log = logging.getLogger(__name__)


class ExceptionReporter(QObject):
    """The handler of uncaught exceptions, which keeps the work and tells the user.

    Each place in the code gets one dialog, since an error in painting recurs at every frame.
    """

    _raised = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.dialog: QMessageBox | None = None
        self._workspace = workspace
        self._seen: set[str] = set()
        self._raised.connect(self._report, Qt.ConnectionType.QueuedConnection)

    def install(self) -> None:
        sys.excepthook = self.catch
        threading.excepthook = lambda raised: self._raised.emit(raised.exc_value)

    def catch(
        self, kind: type[BaseException], error: BaseException, _: TracebackType | None
    ) -> None:
        self._raised.emit(error)

    def _report(self, error: BaseException) -> None:
        workspace = self._workspace
        if isinstance(error, UserError):
            workspace.notices.error(error)
            return
        place = "".join(traceback.format_tb(error.__traceback__)[-1:])
        if place in self._seen:
            return
        self._seen.add(place)
        _log.error("Unexpected fault", exc_info=error)
        workspace.write_recovery_copies()
        if self.dialog and self.dialog.isVisible():
            return
        box = self.dialog = QMessageBox(main_window(workspace))
        box.setIcon(QMessageBox.Icon.Critical)
        box.setWindowTitle("Unexpected fault")
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(
            f"Pass Workbench hit a fault of its own: {type(error).__name__}: {str(error)[:300]}\n\n"
            "Your project is still open, and you can save it and go on. The details are in "
            f"{log_file.path()}."
        )
        box.setDetailedText(
            f"{versions(workspace)}\n\n{''.join(traceback.format_exception(error))}"
        )
        save = box.addButton("Save As…", QMessageBox.ButtonRole.ActionRole)
        save.clicked.connect(workspace.actions["file.save-as"].trigger)
        box.setEscapeButton(box.addButton("Continue", QMessageBox.ButtonRole.AcceptRole))
        box.open()
