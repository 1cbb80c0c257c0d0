"""Offscreen, Qt never completes a drag. This one is made with a real pointer on an X server."""

import os
import shutil
import subprocess
import sys

import pytest

from tests import x_server
from workbench.storage import catalogue_cache

WINDOW = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from workbench.gui.frame.window import MainWindow
from workbench.model.pipeline_text import parse_pipeline
from workbench.runner.pool import WorkerPool
from workbench.runner.worker import Worker
from workbench.storage.settings import Settings

def say_where():
    passes, tree = window.panel("Passes").tree, window.panel("Sequential")
    start = passes.viewport().mapToGlobal(passes.visualItemRect(passes.currentItem()).center())
    second = tree.view.visualRect(tree.model.index(1, 0))
    end = tree.view.viewport().mapToGlobal(second.topLeft())
    print(start.x(), start.y(), end.x() + 40, end.y() + 1, flush=True)

def say_what():
    print(*(step.label for step in workspace.project.pipeline), flush=True)
    app.exit()

app = QApplication([])
window = MainWindow(Worker(), WorkerPool(), Settings())
workspace = window.workspace
workspace.document.edit("", pipeline=parse_pipeline("FuseOps, FuseTIR", workspace.catalogue))
window.show()
window.reveal("Passes")
window.panel("Passes").query.setText("EliminateCommonSubexpr")
workspace.document.changed.connect(say_what)
QTimer.singleShot(500, say_where)
QTimer.singleShot(60_000, app.exit)
app.exec()
"""


@pytest.fixture
def environment():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("It needs Xvfb and xdotool.")
    with x_server.running() as display:
        yield os.environ | display


def test_a_pass_is_dragged_from_the_catalogue_into_the_pipeline(catalogue, environment):
    catalogue_cache.save(catalogue)
    command = [sys.executable, "-c", WINDOW]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as app:
        x0, y0, x1, y1 = map(int, app.stdout.readline().split())
        path = [(x0 + (x1 - x0) * n // 8, y0 + (y1 - y0) * n // 8) for n in range(1, 9)]
        moves = " ".join(f"mousemove {x} {y} sleep 0.15" for x, y in path)
        gesture = f"mousemove {x0} {y0} sleep 0.3 mousedown 1 sleep 0.3 {moves} sleep 0.5 mouseup 1"
        subprocess.run(["xdotool", *gesture.split()], env=environment, check=True)
        assert app.stdout.readline().split() == ["FuseOps", "EliminateCommonSubexpr", "FuseTIR"]
