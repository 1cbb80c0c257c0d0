"""Starts the window."""

import signal
import sys
from pathlib import Path

from workbench.runner.worker import Worker
from workbench.storage import run_file
from workbench.storage.settings import Settings


def launch(file: Path | None) -> int:
    # The worker goes first, so that the compiler loads while Qt does. A run needs none.
    with Worker(warm=not (file and run_file.is_run(file))) as worker:
        from PySide6.QtWidgets import QApplication

        from workbench.gui import theme
        from workbench.gui.window import NAME, Window

        # Ctrl+C in the terminal is a kill like any other: the recovery copy has the work.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        application = QApplication(sys.argv[:1])
        application.setApplicationName(NAME)
        application.setStyle("Fusion")
        settings = Settings.load()
        theme.apply(settings.appearance)
        application.styleHints().colorSchemeChanged.connect(
            lambda: theme.apply(settings.appearance)
        )
        window = Window(worker, settings)
        window.show()
        if file:
            window.workspace.open_requested.emit(file)
        return application.exec()
