import sys
import time

import pytest
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QObject

from workbench.gui.state import waiting
from workbench.gui.widgets import plots


@pytest.fixture
def background(qapp, tmp_path, monkeypatch):
    (tmp_path / "large_module.py").write_text("ran = True\n")
    monkeypatch.syspath_prepend(tmp_path)
    owner = QObject()
    yield waiting.BackgroundWork(owner, report=print)
    sys.modules.pop("large_module", None)


def test_an_import_waits_while_the_ui_thread_is_busy(background, qtbot, monkeypatch):
    monkeypatch.setattr(waiting, "_UI_TURN_SECONDS", 60)
    done = []
    background.when_imported("large_module", lambda: done.append(sys.modules["large_module"].ran))
    time.sleep(0.3)
    assert not hasattr(sys.modules.get("large_module"), "ran")
    qtbot.waitUntil(lambda: done == [True])


def test_the_ui_thread_can_import_the_same_module_meanwhile(background, qtbot):
    done = []
    background.when_imported("large_module", lambda: done.append(True))
    while "large_module" not in sys.modules:
        time.sleep(0.001)
    import large_module

    assert large_module.ran
    qtbot.waitUntil(lambda: done == [True])


def test_qt_classes_exist_before_pyqtgraph_is_imported(background, qtbot, monkeypatch):
    missing = []

    def when_imported(module, done):
        modules = QtCore, QtGui, QtWidgets
        missing.append([name for m in modules for name in dir(m) if name not in vars(m)])

    monkeypatch.delitem(sys.modules, "pyqtgraph", raising=False)
    monkeypatch.setattr(background, "when_imported", when_imported)
    plots.when_ready(background, print)
    qtbot.waitUntil(lambda: bool(missing))
    assert missing == [[]]
