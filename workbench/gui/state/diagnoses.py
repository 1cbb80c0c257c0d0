"""The window's diagnosis, and its showing: in Problems, on the steps and on the timeline."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from workbench.analysis.diagnosis import bug_report, report
from workbench.api.diagnosis.diagnoser import Diagnoser
from workbench.api.diagnosis.evidence import public_evidence
from workbench.api.jobs import JobContext
from workbench.gui.dialogs.files import save_text
from workbench.gui.state.jobs import JobRunner
from workbench.gui.state.marks import TimelineMark, TimelineMarks
from workbench.gui.state.prerequisite_search import PrerequisiteSearch
from workbench.gui.state.problems import Problem, Problems
from workbench.gui.state.step_notes import StepNote, StepNotes
from workbench.gui.state.workspace import Workspace
from workbench.model import wording
from workbench.model.diagnosis import FAULTS, NOT_INDEPENDENT, Diagnosis

_OWNER = "diagnosis"
_LEVELS: dict[str, Literal["info", "warning"]] = {"none": "info", "inconclusive": "warning"}


class DiagnosisController(QObject):
    """The controller that runs a diagnosis, and shows it in Problems, the steps and the timeline.

    Get it with `workspace.service(DiagnosisController)`.

    `found` is the latest. It shows while its run is selected, or another of the same settings.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.found: Diagnosis | None = None
        self._evidence: bug_report.FaultDescription | None = None
        self._workspace = workspace
        self._runner = JobRunner(workspace)
        self._problems = workspace.service(Problems)
        self._problems.sources.insert(0, self._listed)
        self._runner.changed.connect(self._problems.changed)
        workspace.selection.run_changed.connect(self._note_steps)
        workspace.document.replaced.connect(lambda: self._take(None))

    @property
    def shown(self) -> Diagnosis | None:
        found, run = self.found, self._workspace.selection.run
        if found is None or run is None:
            return None
        same = (run.project, run.fingerprint) == (found.run.project, found.run.fingerprint)
        return found if same else None

    def start(self) -> None:
        """The culprit is shown as soon as it is known, while reduction goes on."""
        project = self._workspace.compiler_client.runnable()
        if self._workspace.presets.defer(self.start):
            return

        def work(jobs: JobContext) -> tuple[Diagnosis, bug_report.FaultDescription | None]:
            diagnoser = Diagnoser(jobs, project)
            located = diagnoser.locate()
            self._runner.post(jobs, partial(self._located, located))
            found = diagnoser.reduce(located)
            if found.kind not in FAULTS:
                return found, None
            self._runner.post(jobs, partial(self._take, found))
            return found, public_evidence(jobs, found)

        self._take(None)
        self._runner.start("Diagnosing", work, self._ended)
        self._workspace.reveal.emit("Problems")

    def save_reproducer(self) -> None:
        assert self.found and self.found.reproducer
        text = self.found.reproducer.text
        save_text(self._workspace, "Save reproducer", "Python (*.py)", "_reproducer.py", text)

    def copy_report(self) -> None:
        assert self.found
        text = bug_report.public_report(self.found, self._workspace.catalogue, self._evidence)
        QGuiApplication.clipboard().setText(text)
        self._workspace.notices.say(
            "Copied the bug report, without your weights, arrays, plugin source or folders."
        )

    def copy_private_report(self) -> None:
        assert self.found
        text = bug_report.private_report(self.found, self._workspace.catalogue)
        QGuiApplication.clipboard().setText(text)
        self._workspace.notices.say(
            "Copied the bug report, with your weights, arrays, plugin source and paths."
        )

    def use_minimal(self) -> None:
        assert self.found and self.found.minimal
        minimal = self.found.minimal
        self._workspace.document.edit(
            "Reduce the pipeline", pipeline=minimal.pipeline, instruments=minimal.instruments
        )

    def _located(self, found: Diagnosis) -> None:
        workspace = self._workspace
        workspace.runs.add(found.run)
        workspace.notices.withdraw("run")
        marks = [
            TimelineMark(span.index, reason, "warning")
            for span, reason in found.not_checked
            if reason != NOT_INDEPENDENT
        ]
        blamed = [found.culprit] if found.culprit else found.suspects
        marks += (TimelineMark(span.index, report.headline(found), "error") for span in blamed)
        workspace.service(TimelineMarks).place(found.run, _OWNER, marks)
        self._take(found)
        self._go_to_culprit()

    def _ended(self, result: tuple[Diagnosis, bug_report.FaultDescription | None]) -> None:
        found, evidence = result
        self._take(found, evidence)
        self._workspace.notices.say(report.headline(found))
        if found.culprit:
            self._workspace.service(PrerequisiteSearch).look(found.run, found.culprit, found.kind)

    def _take(
        self, found: Diagnosis | None, evidence: bug_report.FaultDescription | None = None
    ) -> None:
        self.found, self._evidence = found, evidence
        self._note_steps()
        self._problems.changed.emit()
        self._workspace.commands_stale.emit()

    def _go_to_culprit(self) -> None:
        found, selection = self.found, self._workspace.selection
        if found is None or not (span := found.culprit or next(iter(found.suspects), None)):
            return
        selection.set_anchor(None)
        selection.set_span(span.index)
        if found.place:
            selection.set_function(found.place.function)
            selection.set_line(found.place.line, found.place.after)
        focused = self._workspace.window.focusWidget()
        self._workspace.reveal.emit("Text" if span.after is None else "Diff")
        if focused:
            focused.setFocus()

    def _note_steps(self) -> None:
        notes = {}
        if found := self.shown:
            for span, reason in found.not_checked:
                notes[span.step or ""] = StepNote(report.brief(reason), "muted")
            for span in found.suspects:
                notes[span.step or ""] = StepNote("may change the computed result", "error")
            if found.culprit:
                notes[found.culprit.step or ""] = StepNote(report.FAULT_WORDS[found.kind], "error")
        self._workspace.service(StepNotes).place(_OWNER, notes)

    def _listed(self, workspace: Workspace) -> Iterator[Problem]:
        found, busy = self.shown, self._runner.busy
        if found is None:
            if busy:
                yield Problem("info", "Diagnosing…", offers=(("Stop", self._runner.stop),))
            return
        detail = report.details(found, workspace.catalogue)
        offers = []
        if found.reproducer:
            offers.append(("Save Reproducer…", self.save_reproducer))
        if found.kind in FAULTS:
            offers.append(("Copy Bug Report", self.copy_report))
        if found.minimal:
            offers.append(("Use Smallest Pipeline", self.use_minimal))
        if busy and found.kind in FAULTS:
            offers.append(("Stop Reducing", self._runner.stop))
        yield Problem(
            _LEVELS.get(found.kind, "error"),
            f"Diagnosis: {report.headline(found)}",
            detail,
            offers=tuple(offers),
            go=self._go_to_culprit,
        )
        for reason, spans in report.unchecked(found).items():
            names = ", ".join(wording.step_name(found.run, span) for span in spans)
            subject = spans[0].label if len(spans) == 1 else wording.plural(len(spans), "pass")
            yield Problem(
                "info", f"{subject}: {report.brief(reason)}", f"{reason}\n\n{names}", spans[0].index
            )
