import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests import models


@pytest.fixture
def ask(window, settle):
    def type_in(*lines):
        console = window.panel("Console")
        known = len(console.transcript.toPlainText())
        for line in lines:
            QTest.keyClicks(console.entry, line)
            QTest.keyClick(console.entry, Qt.Key.Key_Return)
        settle()
        written = console.transcript.toPlainText()[known:].strip().splitlines()
        return "\n".join(line for line in written if not line.startswith((">>> ", "... ")))

    return type_in


@pytest.fixture
def console_at(workspace, settle):
    def open_at(position):
        workspace.selection.set_steps([workspace.project.pipeline[position].uid])
        workspace.actions["run.console"].trigger()
        settle()

    return open_at


def test_it_runs_up_to_the_step_and_no_further(workspace, project_of, console_at, ask):
    workspace.document.reset(project_of("Normalize, LegalizeOps, FuseTIR"))
    console_at(1)
    assert [span.name for span in workspace.selection.run.spans] == ["Normalize", "LegalizeOps"]
    assert ask("'relu' in mod") == "True"
    console_at(0)
    assert ask("'relu' in mod") == "False"
    assert len(workspace.runs.history) == 1


def test_blocks_errors_history_and_completion(run_text, console_at, ask, window, settle):
    run_text("Normalize")
    console_at(0)
    assert ask("for n in range(2):", "print('<b>', n)", "") == "<b> 0\n<b> 1"
    assert ask("n / 0").endswith("ZeroDivisionError: division by zero")
    assert "SystemExit" in ask("exit()") and "SyntaxError" in ask("1 +* 2")
    entry = window.panel("Console").entry
    QTest.keyClick(entry, Qt.Key.Key_Up)
    assert entry.toPlainText() == "1 +* 2"
    QTest.keyClick(entry, Qt.Key.Key_Down)
    QTest.keyClicks(entry, "relax.transform.LegalizeO")
    QTest.keyClick(entry, Qt.Key.Key_Tab)
    settle()
    assert ask("().info.name") == "'LegalizeOps'"


def test_changing_mod_leaves_the_run_alone(run_text, console_at, ask):
    run_text("LegalizeOps")
    console_at(0)
    assert ask("del mod['relu']; 'relu' in mod") == "False"
    console_at(0)
    assert ask("'relu' in mod") == "True"


def test_at_a_step_that_crashes_mod_is_its_input(run_text, console_at, ask):
    module, pipeline = models.CRASHES
    run_text(pipeline, module)
    console_at(1)
    assert ask("x = 1; len(mod.functions)") == "1"
    assert "SIGSEGV" in ask("relax.transform.LiftTransformParams()(mod)")
    answer = ask("'x' in dir(), 'mod' in dir()")
    assert "only mod is left" in answer and answer.endswith("(False, True)")


def test_show_writes_plain_text(run_text, console_at, ask):
    run_text("Normalize")
    console_at(0)
    assert "R.matmul(" in (shown := ask("mod.show()")) and "\x1b" not in shown


def test_a_late_completion_stays_out_of_the_next_statement(run_text, console_at, ask, window):
    run_text("Normalize")
    console_at(0)
    entry = window.panel("Console").entry
    QTest.keyClicks(entry, "relax.transform.LegalizeO")
    QTest.keyClick(entry, Qt.Key.Key_Tab)
    ask("")
    assert entry.toPlainText() == ""
