"""What the window does when a signal asks it to end."""

import signal
import socket

from PySide6.QtCore import QSocketNotifier

from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import finish_typing
from workbench.runner.termination import on_termination
from workbench.storage import scratch


def end_on_signals(workspace: Workspace) -> None:
    """Unsaved work goes to the recovery copies, and drafts and temporary files are removed."""

    def end(number: int) -> None:
        try:
            finish_typing(workspace)
            workspace.write_recovery_copies()
        finally:
            if folder := scratch.folder():
                scratch.remove(folder)
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    on_termination(end, include_interrupt=True)
    # Python runs a handler only while it runs Python code, so the signal must wake Qt's loop.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read, workspace)
    notifier.activated.connect(lambda: reader.recv(1))
