"""The project and the trace follow their files, and nothing that the user did is lost."""

import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from tests import models
from tests.gui.commands.test_projects import Button, answering, choosing, push
from tests.schedules import DATA
from workbench.gui.commands.projects import open_file
from workbench.gui.panels.input.builder import BuilderTab
from workbench.gui.panels.input.source import SourceTab
from workbench.model.project import Context, Project
from workbench.storage import project_file, recovery, trace_file


def pressing(text):
    def press():
        buttons = QApplication.activeModalWidget().buttons()
        next(button for button in buttons if button.text().replace("&", "") == text).click()

    QTimer.singleShot(0, press)


@pytest.fixture(params=["project", "trace"])
def opened(request, workspace, tmp_path):
    """Either document, whose value is a number: the opt_level, or the length of the trace."""
    if request.param == "project":
        document, path = workspace.document, tmp_path / "p.pwb"
        found = SimpleNamespace(
            write=lambda n: project_file.save(Project(context=Context(opt_level=n)), path),
            stored=lambda: project_file.load(path).context.opt_level,
            edit=lambda n: document.edit_context("Set opt_level", opt_level=n),
            shown=lambda: document.project.context.opt_level,
        )
    else:
        document, path = workspace.trace_document, tmp_path / "t.json"
        whole = trace_file.load(DATA / "matmul.trace.json").trace
        found = SimpleNamespace(
            write=lambda n: trace_file.save(whole[:n], path),
            stored=lambda: len(trace_file.load(path).trace),
            edit=lambda n: document.edit("Cut", whole[:n]),
            shown=lambda: len(document.trace),
        )
    found.document, found.path, found.topic = document, path, f"{request.param}-file"
    found.write(1)
    open_file(workspace, path)
    yield found
    document.history.setClean()


def test_an_unmodified_document_follows_its_file(opened, qtbot):
    opened.write(2)
    qtbot.waitUntil(lambda: opened.shown() == 2)
    assert not opened.document.modified
    opened.document.history.undo()
    assert opened.shown() == 1 and opened.document.modified


def test_saving_an_unmodified_document_takes_the_newer_file(opened, workspace):
    opened.write(2)
    workspace.actions["file.save"].trigger()
    assert (opened.shown(), opened.stored()) == (2, 2)


@pytest.mark.parametrize(
    ("answer", "shown", "stored"), [("Cancel", 3, 2), ("Overwrite", 3, 3), ("Reload", 2, 2)]
)
def test_the_user_chooses_between_two_changes(opened, workspace, qtbot, answer, shown, stored):
    opened.edit(3)
    opened.write(2)
    qtbot.waitUntil(lambda: opened.topic in workspace.notices.standing)
    pressing(answer)
    workspace.actions["file.save"].trigger()
    assert (opened.shown(), opened.stored()) == (shown, stored)
    assert (opened.topic in workspace.notices.standing) == (answer == "Cancel")


def test_a_file_with_merge_markers_is_neither_taken_nor_replaced(opened, workspace, qtbot):
    opened.path.write_text("<<<<<<< HEAD\n")
    qtbot.waitUntil(lambda: opened.topic in workspace.notices.standing)
    workspace.actions["file.save"].trigger()
    assert (opened.shown(), opened.path.read_text()) == (1, "<<<<<<< HEAD\n")


@pytest.mark.parametrize("on_disk", [1, 2])
def test_a_restored_copy_knows_whether_its_file_has_changed(opened, open_window, home, on_disk):
    opened.edit(3)
    opened.document.write_recovery_copy()
    [copy] = (home / "state" / "recovery").iterdir()
    left = json.loads(copy.read_text()) | {"owner": [4321, 0.0]}
    opened.document.close()
    copy.write_text(json.dumps(left))
    opened.write(on_disk)
    later = open_window()
    push(later, "Restore")
    [restored] = [document for document in later.workspace.documents if document.modified]
    restored.history.setClean()
    assert (opened.topic in later.workspace.notices.standing) == (on_disk == 2)


def test_reopening_a_project_keeps_its_runs_and_its_undo_history(workspace, run_text, tmp_path):
    run = run_text("Normalize")
    workspace.document.edit_context("Set opt_level", opt_level=3)
    workspace.document.save(tmp_path / "p.pwb")
    before = workspace.project
    open_file(workspace, tmp_path / "p.pwb")
    assert workspace.project is before and workspace.selection.run is run
    assert workspace.document.history.undoText() == "Set opt_level"


def test_steady_typing_is_unsaved_at_once_and_reaches_the_copy(window, panel, qtbot, home):
    document = window.workspace.document
    tab = panel("Input").findChild(SourceTab)
    tab.pause._timer.setInterval(600_000)  # However slow the machine, the typing never pauses.
    qtbot.keyClicks(tab.editor, "#")
    assert window.isWindowModified()

    def type_until_copied():
        qtbot.keyClicks(tab.editor, "x")
        assert any("#x" in f.read_text() for f in (home / "state" / "recovery").glob("*.json"))

    qtbot.waitUntil(type_until_copied)
    assert document.project.input is None
    answering(Button.Cancel)
    assert not window.close() and document.project.input.text == tab.editor.toPlainText()


def test_a_builder_field_is_in_the_copy_while_it_is_typed(workspace, panel, qtbot, home):
    tab = panel("Input").findChild(BuilderTab)
    list(tab.starts.values())[-1].click()
    tab.select((0,))
    workspace.document.history.setClean()
    qtbot.keyClicks(tab.form.editors["name"], "_typed")
    assert workspace.document.modified and workspace.document.history.isClean()
    workspace.write_recovery_copies()
    [copy] = (home / "state" / "recovery").iterdir()
    assert "_typed" in copy.read_text()


def test_an_export_does_not_replace_the_input(workspace, run_text, settle, tmp_path, monkeypatch):
    run_text("LegalizeOps")
    chosen = [workspace.project.input.path]
    monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.exec", lambda _: 1)
    monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.selectedFiles", lambda _: chosen)
    workspace.actions["file.script"].trigger()
    settle()
    assert "is an input" in workspace.notices.standing["error"].text
    assert (tmp_path / "module.py").read_text() == models.MLP


def test_a_home_that_cannot_be_written_costs_only_a_warning(open_window, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "file" / "home"))
    workspace = open_window().workspace
    assert "cannot be written" in workspace.notices.standing["recovery"].text
    workspace.document.edit("Change input", input=models.written(tmp_path))
    workspace.write_recovery_copies()
    choosing(tmp_path / "p.pwb")
    workspace.actions["file.save"].trigger()
    assert project_file.load(tmp_path / "p.pwb").input and not workspace.document.modified


def test_a_signal_keeps_unsaved_work_and_leaves_no_temporary_file(tmp_path):
    program = """
from PySide6.QtCore import QTimer
from workbench.__main__ import main
from workbench.gui.frame.window import MainWindow

def show(window):
    window.workspace.document._copy_timer.setInterval(600_000)
    window.workspace.document.edit_context("Set target", target="cuda")
    QTimer.singleShot(0, lambda: print("edited", flush=True))

MainWindow.show_on_screen = show
main()
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout.readline() == b"edited\n"
        process.terminate()
    [(_, work)] = recovery.orphans(recovery.UnsavedProject)
    assert (process.returncode, work.project.context.target) == (-signal.SIGTERM, "cuda")
    assert not list(tmp_path.glob("workbench*"))
