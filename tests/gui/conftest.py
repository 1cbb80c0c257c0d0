import threading
from contextlib import suppress

import psutil
import pytest
from PySide6.QtCore import QEvent

from tests import models
from workbench.gui import theme
from workbench.gui.frame.window import MainWindow
from workbench.model.pipeline_text import parse_instrument, parse_pipeline
from workbench.model.project import Context, Limits, Project
from workbench.storage import catalogue_cache
from workbench.storage.settings import Settings

PATIENCE_MS = 90_000


def guardians():
    """Our child processes, with each fork server's children in its place."""
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            is_server = "workbench.runner.fork_server" in child.cmdline()
            found.update(child.children() if is_server else [child])
    return found


@pytest.fixture
def open_window(qtbot, qapp, worker, pool, catalogue):
    """Opens windows on the shared workers. The test fails if they leave a thread or a process."""
    qapp.setStyle("Fusion")
    theme.apply("light")
    catalogue_cache.save(catalogue)
    threads, known = set(threading.enumerate()), guardians()
    opened = []

    def open_one():
        settings = Settings.load()
        # Otherwise every failed run would start a second compiler.
        settings.look_for_cures = False
        made = MainWindow(worker, pool, settings)
        made.resize(1366, 740)
        made.show()
        made.activateWindow()
        qtbot.waitUntil(made.isActiveWindow)
        opened.append(made)
        return made

    yield open_one
    for made in opened:
        made.workspace.document.finish_typing()
        made.workspace.document.history.setClean()
        made.close()
        made.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def nothing_is_left():
        shared = {worker.pid, *pool.pids}
        started = {thread.name for thread in set(threading.enumerate()) - threads}
        started -= {f"job_{number}" for number in range(pool.size)}
        assert started <= {"worker", *(f"supervisor of {pid}" for pid in shared)}
        for guardian in guardians() - known:
            with suppress(psutil.NoSuchProcess):
                assert [process.pid in shared for process in guardian.children()] == [True]

    qtbot.waitUntil(nothing_is_left, timeout=20_000)


@pytest.fixture
def window(open_window):
    return open_window()


@pytest.fixture
def workspace(window):
    return window.workspace


@pytest.fixture
def settle(qtbot, workspace):
    """Call it to wait until the window waits for nothing."""

    def wait():
        qtbot.wait(1)
        qtbot.waitUntil(lambda: not workspace.background.pending, timeout=PATIENCE_MS)

    return wait


@pytest.fixture
def panel(window):
    """Call it with a title to bring that panel to the front and get it."""

    def reveal(title):
        window.reveal(title)
        return window.panel(title)

    return reveal


@pytest.fixture
def run_text(workspace, settle, catalogue, tmp_path):
    """Call it with pipeline text to run that in the window and get the run.

    Keywords that it does not name are fields of the context.
    """

    def run(pipeline, module=models.MLP, instruments=(), wait=True, **context):
        project = Project(
            models.written(tmp_path, module),
            parse_pipeline(pipeline, catalogue),
            Context(**context),
            tuple(parse_instrument(text, catalogue) for text in instruments),
            Limits(megabytes=2000),
        )
        workspace.document.reset(project)
        workspace.runs.start()
        if wait:
            settle()
        return workspace.selection.run

    return run
