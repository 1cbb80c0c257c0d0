"""Diagnosing the project, and what can be done with a diagnosis."""

from PySide6.QtGui import QGuiApplication

from workbench.analysis.diagnosis import bug_report, report
from workbench.api.step_tests import finished_step
from workbench.gui.actions import Command
from workbench.gui.dialogs import files
from workbench.gui.dialogs.details import show_details
from workbench.gui.dialogs.node_errors import NodeErrorsDialog
from workbench.gui.state.performance_tabs import ABLATION_TAB
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.model.diagnosis import FAULTS, Diagnosis, Reproducer
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.model.scripts import pytest_name
from workbench.protocol.reduction import REDUCING


@Command(
    "run.diagnose",
    "&Diagnose",
    ("Run", 20),
    "F6",
    "stethoscope",
    "accent",
    lambda w: w.project.input,
)
def diagnose(workspace: Workspace) -> None:
    workspace.diagnoses.start()


def _fault(workspace: Workspace) -> Diagnosis:
    found = workspace.diagnoses.found
    if found is None or found.kind not in FAULTS:
        raise UserError("No fault has been diagnosed. Press Diagnose (F6) first.")
    return found


@Command("run.reproducer", "Sa&ve Reproducer…", ("Run", 21))
def save_reproducer(workspace: Workspace) -> None:
    reproducer = _fault(workspace).reproducer
    if not reproducer:
        raise UserError("There is no reproducer yet. The diagnosis in Problems says why.")
    _save(workspace, "Save reproducer", "_reproducer.py", reproducer)


@Command("run.test", "Save Fault as a Test…", ("Run", 21))
def save_test(workspace: Workspace) -> None:
    test = _fault(workspace).test
    if not test:
        raise UserError("There is no test yet. The diagnosis in Problems says why.")
    _save(workspace, "Save the fault as a test", "_test.py", test)


def _save(workspace: Workspace, title: str, suffix: str, script: Reproducer) -> None:
    if path := files.ask_to_save(workspace, title, "Python (*.py)", suffix):
        workspace.diagnoses.save(path, script)


@Command("run.reduced", "Show Reduced IR", ("Run", 21))
def show_reduced(workspace: Workspace) -> None:
    found = _fault(workspace)
    title = report.reduction_title(found)
    if not title or not found.reduced_text:
        raise UserError("There is no reduced IR to show. The diagnosis in Problems says why.")
    show_details(main_window(workspace), title, found.reduced_text, "python")


@Command(
    "steps.test",
    "Save Step as a Test…",
    ("Run", 21),
    enabled=lambda w: w.selection.run and w.selection.step,
    needs=REDUCING,
)
def save_step_test(workspace: Workspace) -> None:
    run, uid = workspace.selection.run, workspace.selection.step
    assert run is not None
    step, _ = finished_step(run, uid)
    workspace.compiler_client.require_trust()
    suffix = f"_{pytest_name(step.label).removeprefix('test_')}_test.py"
    if path := files.ask_to_save(workspace, "Save the step as a test", "Python (*.py)", suffix):
        workspace.diagnoses.save_step_test(path, run, uid)


@Command("run.node_errors", "Show Error Along the Model", ("Run", 21))
def show_node_errors(workspace: Workspace) -> None:
    found = workspace.diagnoses.found
    if found is None or not found.node_errors:
        raise UserError(
            "There is no error to plot. Diagnose (F6) measures it for an ONNX or PyTorch model "
            "that differs from its framework."
        )
    dialog = NodeErrorsDialog(main_window(workspace), workspace.background, found)
    dialog.picked.connect(lambda entry: workspace.diagnoses.show_node(found, entry.variable))
    dialog.show()


@Command("run.report", "Copy B&ug Report", ("Run", 22))
def copy_report(workspace: Workspace) -> None:
    evidence = workspace.diagnoses.evidence
    text = bug_report.public_report(_fault(workspace), workspace.catalogue, evidence)
    QGuiApplication.clipboard().setText(text)
    workspace.notices.say(
        "Copied the bug report, without your weights, arrays, plugin source or folders."
    )


@Command("run.private_report", "Copy Bug Report with Private Data", ("Run", 22))
def copy_private_report(workspace: Workspace) -> None:
    text = bug_report.private_report(_fault(workspace), workspace.catalogue)
    QGuiApplication.clipboard().setText(text)
    workspace.notices.say(
        "Copied the bug report, with your weights, arrays, plugin source and paths."
    )


@Command("run.checks", "Inputs &and Tolerances…", ("Run", 23), icon="tune-variant")
def edit_checks(workspace: Workspace) -> None:
    from workbench.gui.dialogs.checks import ChecksDialog

    dialog = ChecksDialog(workspace)
    if dialog.exec():
        workspace.document.edit("Set inputs and tolerances", checks=dialog.checks())
    dialog.deleteLater()


@Command(
    "run.cures",
    "&Look for a Cure When a Step Fails",
    ("Run", 24),
    checked=lambda w: w.settings.look_for_cures,
)
def toggle_cures(workspace: Workspace) -> None:
    workspace.settings.look_for_cures ^= True
    workspace.settings.save()


@Command("run.worth", "Time &Without Each Pass", ("Run", 25), icon="scale-balance")
def show_ablation(workspace: Workspace) -> None:
    workspace.performance_tabs.reveal(ABLATION_TAB)


def watch(workspace: Workspace) -> None:
    def look_for_cure(run: Run) -> None:
        culprit = run.culprit()
        if run.failure and culprit and run.failure.instrument in (None, "WellFormed"):
            workspace.prerequisite_search.look(run, culprit, run.status)

    workspace.runs.finished.connect(look_for_cure)
