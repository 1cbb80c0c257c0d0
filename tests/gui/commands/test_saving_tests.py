"""The reduced IR in Problems, and saving a fault or a step as a test."""

from tests import faults


def test_the_reduced_ir_is_listed_and_tests_are_saved(
    workspace, panel, run_text, settle, monkeypatch, tmp_path
):
    path = tmp_path / "test_it.py"
    monkeypatch.setattr("workbench.gui.dialogs.files.ask_to_save", lambda *_: path)
    module, _ = faults.case("illformed-kill-in-dataflow")
    run_text("KillAfterLastUse", module.read_text())
    workspace.actions["run.diagnose"].trigger()
    settle()
    problems = panel("Problems")
    next(button for button in problems.buttons if button.text() == "Save as Test…").click()
    assert "def test_kill_after_last_use():" in path.read_text()
    problems.list.setCurrentRow(1)
    settle()
    assert problems.list.item(1).text() == "Reduced IR: 2 of 3 ops and statements"
    assert "class Module:" in problems.detail.text

    run = run_text("LegalizeOps", module.read_text())
    workspace.selection.set_steps([run.project.pipeline[0].uid])
    settle()
    workspace.actions["steps.test"].trigger()
    settle()
    assert "class Expected:" in path.read_text() and "def test_legalize_ops():" in path.read_text()
