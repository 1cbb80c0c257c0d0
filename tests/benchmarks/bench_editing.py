"""How the time of an edit to every step grows with the pipeline's length.

The window shows a pipeline that has run. Each action is timed in the UI thread's CPU time, from the
key until the window has been drawn again.
"""

import gc
import tempfile
import time
from functools import partial
from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests import models
from tests.benchmarks.figures import Figure, medians
from workbench.gui.frame.window import MainWindow
from workbench.model.pipeline import Call
from workbench.model.project import Project
from workbench.runner.pool import WorkerPool
from workbench.runner.worker import Worker
from workbench.storage.settings import Settings

FEW, MANY = 200, 2000


def measure():
    _ = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as folder, Worker() as worker, WorkerPool() as pool:
        source = models.written(Path(folder))
        windows = {count: _window(worker, pool, source, count) for count in (FEW, MANY)}
        gc.freeze()
        for name, action in (("select all", _select_all), ("switch all off", _switch_all_off)):
            times = medians({n: partial(action, window) for n, window in windows.items()}, 7)
            detail = f"{times[MANY] * 1000:.0f} ms / {times[FEW] * 1000:.0f} ms"
            title = f"{name}: {MANY:,} steps over {FEW}"
            yield Figure(title, times[MANY] / times[FEW], 10, detail)
        gc.unfreeze()
        for window in windows.values():
            window.workspace.document.history.setClean()
            window.close()


def _window(worker, pool, source, count):
    window = MainWindow(worker, pool, Settings())
    window.resize(1366, 768)
    window.show()
    workspace = window.workspace
    steps = tuple(Call("relax.transform.Normalize") for _ in range(count))
    workspace.document.reset(Project(source, steps))
    workspace.runs.start()
    QTest.qWait(100)
    while workspace.background.pending:
        QTest.qWait(100)
    assert workspace.selection.run.status == "ok"
    return window


def _timed(action):
    QTest.qWait(50)
    began = time.thread_time()
    action()
    for _ in range(3):
        QApplication.processEvents()
    return time.thread_time() - began


def _select_all(window):
    view, workspace = window.panel("Sequential").view, window.workspace
    view.clearSelection()
    seconds = _timed(view.selectAll)
    assert len(workspace.selection.steps) == len(workspace.project.pipeline)
    return seconds


def _switch_all_off(window):
    workspace = window.workspace
    _select_all(window)
    seconds = _timed(workspace.actions["steps.switch"].trigger)
    assert not any(step.enabled for step in workspace.project.pipeline)
    workspace.document.history.undo()
    return seconds
