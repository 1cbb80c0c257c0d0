import json
import subprocess
import sys
from importlib.util import find_spec

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton

from tests import models
from workbench.gui.commands.projects import open_file
from workbench.model.pipeline import anonymous
from workbench.model.project import Input, Project
from workbench.storage import examples, project_file
from workbench.storage.compiler_choice import compiler_of

Button = QMessageBox.StandardButton


def answering(button):
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().button(button).click())


def choosing(path):
    def choose():
        dialog = QApplication.activeModalWidget()
        dialog.setDirectory(str(path.parent))
        dialog.focusWidget().setText(path.name)
        dialog.accept()

    QTimer.singleShot(50, choose)


def push(window, text):
    QApplication.processEvents()
    buttons = window.findChildren(QPushButton)
    next(button for button in buttons if button.text() == text and button.isVisible()).click()


@pytest.fixture
def saved(tmp_path, project_of):
    """A project from elsewhere, whose input leaves a file behind when it is run."""
    witness = f"open({str(tmp_path / 'ran')!r}, 'w').close() or 2"
    project = project_of("Normalize", models.MLP.replace("(2, 4)", f"({witness}, 4)"))
    project_file.save(project, tmp_path / "theirs.pwb")
    return tmp_path / "theirs.pwb"


def test_save_as_then_reopen_from_the_recent_list(window, run_text, open_window, tmp_path):
    workspace = window.workspace
    run_text("LegalizeOps, FuseOps(fuse_opt_level=1)")
    workspace.document.edit_context("Set opt_level", opt_level=3)
    assert window.isWindowModified()
    choosing(tmp_path / "é work")
    workspace.actions["file.save"].trigger()
    assert not window.isWindowModified() and window.windowTitle().startswith("é work")

    again = open_window().workspace
    recent = again.actions["file.recent"].menu()
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    assert anonymous(again.project.pipeline) == anonymous(workspace.project.pipeline)
    assert again.project.context.opt_level == 3 and again.document.trusted


@pytest.mark.parametrize(
    ("button", "closed", "level"),
    [(Button.Cancel, False, 2), (Button.Discard, True, 2), (Button.Save, True, 0)],
)
def test_closing_with_changes_asks(window, saved, button, closed, level):
    window.workspace.document.open(saved)
    window.workspace.document.edit_context("Set opt_level", opt_level=0)
    answering(button)
    assert window.close() == closed
    assert project_file.load(saved).context.opt_level == level


def test_a_project_from_elsewhere_runs_nothing_until_it_is_trusted(
    window, workspace, saved, settle, tmp_path, open_window
):
    open_file(workspace, saved)
    workspace.actions["run.on-edit"].trigger()
    workspace.document.edit_context("Set opt_level", opt_level=0)
    for action in ("run.start", "file.script", "input.shapes", "run.console"):
        workspace.actions[action].trigger()
    settle()
    assert workspace.project.pipeline and not (tmp_path / "ran").exists()
    push(window, "Trust this project")
    settle()
    assert (tmp_path / "ran").exists()
    again = open_window().workspace
    open_file(again, saved)
    assert again.document.trusted


def test_a_script_that_is_only_named_like_data_waits_for_trust(workspace, tmp_path, settle):
    (tmp_path / ".json").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{models.MLP}")
    project_file.save(Project(Input(str(tmp_path / ".json"))), tmp_path / "p.pwb")
    open_file(workspace, tmp_path / "p.pwb")
    settle()
    assert not (tmp_path / "ran").exists() and not workspace.document.trusted


def test_a_moved_input_is_located_again(window, workspace, project_of, tmp_path, settle):
    project = project_of("Normalize")
    project_file.save(project, tmp_path / "p.pwb")
    next(tmp_path.glob("module*.py")).rename(tmp_path / "moved.py")
    open_file(workspace, tmp_path / "p.pwb")
    settle()
    choosing(tmp_path / "moved.py")
    push(window, "Locate…")
    settle()
    assert workspace.project.input.path == str(tmp_path / "moved.py")
    assert workspace.compiler_client.loaded and workspace.project.pipeline


def test_a_damaged_file_leaves_the_open_project_alone(workspace, run_text, tmp_path, qtbot):
    run_text("Normalize")
    before = workspace.project
    (tmp_path / "bad.pwb").write_text('{\n"format": ')
    workspace.open_requested.emit(tmp_path / "bad.pwb")
    qtbot.waitUntil(lambda: "error" in workspace.notices.standing)
    assert "line 2" in workspace.notices.standing["error"].text and workspace.project == before


def test_after_a_kill_the_next_start_offers_the_work(open_window, home):
    program = """
import os, signal
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from workbench.gui.state.document import Document
app = QApplication([])
document = Document(app)
document.edit_context("Set target", target="cuda")
QTimer.singleShot(600, lambda: os.kill(os.getpid(), signal.SIGKILL))
app.exec()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    window = open_window()
    assert window.workspace.project == Project()
    push(window, "Restore")
    assert window.workspace.project.context.target == "cuda" and window.isWindowModified()
    (copy,) = (home / "state" / "recovery").iterdir()
    assert json.loads(copy.read_text())["project"]["context"]["target"] == "cuda"


@pytest.mark.parametrize("example", examples.shipped(), ids=lambda example: example.title)
def test_one_click_on_an_example_gives_a_finished_run(workspace, example, settle):
    if not project_file.is_project(example.path):
        pytest.skip("It opens on another page.")
    if compiler_of(project_file.load(example.path)) == "torchscript" and not find_spec("torch"):
        pytest.skip("It needs PyTorch.")
    open_file(workspace, example.path)
    settle()
    assert workspace.selection.run.status == "ok" and not workspace.notices.standing
    assert workspace.document.path is None
