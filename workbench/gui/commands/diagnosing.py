"""Diagnosing the project, and what can be done with a diagnosis."""

from typing import TYPE_CHECKING

from workbench.gui.actions import Command
from workbench.gui.state.workspace import Workspace
from workbench.model.diagnosis import FAULTS, Diagnosis
from workbench.model.errors import UserError
from workbench.model.run import Run

if TYPE_CHECKING:
    from workbench.gui.state.diagnoses import DiagnosisController


def _diagnoses(workspace: Workspace) -> "DiagnosisController":
    from workbench.gui.state.diagnoses import DiagnosisController

    return workspace.service(DiagnosisController)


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
    _diagnoses(workspace).start()


def _fault(workspace: Workspace) -> Diagnosis:
    found = _diagnoses(workspace).found
    if found is None or found.kind not in FAULTS:
        raise UserError("No fault has been diagnosed. Press Diagnose (F6) first.")
    return found


@Command("run.reproducer", "Sa&ve Reproducer…", ("Run", 21))
def save_reproducer(workspace: Workspace) -> None:
    if not _fault(workspace).reproducer:
        raise UserError("There is no reproducer yet. The diagnosis in Problems says why.")
    _diagnoses(workspace).save_reproducer()


@Command("run.report", "Copy B&ug Report", ("Run", 22))
def copy_report(workspace: Workspace) -> None:
    _fault(workspace)
    _diagnoses(workspace).copy_report()


@Command("run.private_report", "Copy Bug Report with Private Data", ("Run", 22))
def copy_private_report(workspace: Workspace) -> None:
    _fault(workspace)
    _diagnoses(workspace).copy_private_report()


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


@Command("run.worth", "&What Is a Pass Worth?", ("Run", 25), icon="scale-balance")
def show_worth(workspace: Workspace) -> None:
    workspace.reveal.emit("Worth")


def watch(workspace: Workspace) -> None:
    def look_for_cure(run: Run) -> None:
        culprit = run.culprit()
        if run.failure and culprit and run.failure.instrument in (None, "WellFormed"):
            from workbench.gui.state.prerequisite_search import PrerequisiteSearch

            workspace.service(PrerequisiteSearch).look(run, culprit, run.status)

    workspace.runs.finished.connect(look_for_cure)
