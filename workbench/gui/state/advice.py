"""Advice while editing: what each pass would do here, and which one a failing step lacks.

Both give way to the user's run: they stop when it starts, and go on when it has ended.
"""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from workbench.analysis import advice
from workbench.analysis.lab import Lab
from workbench.gui.state.experiments import Experiments
from workbench.gui.state.problems import Problem, Problems
from workbench.gui.state.step_notes import StepNote, StepNotes
from workbench.gui.state.workspace import Workspace
from workbench.model import edits
from workbench.model.diagnosis import Trial
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, find
from workbench.model.project import Project
from workbench.model.run import Run, Span

_SETTLE_MS = 250
_REMEMBERED = 32
_MAX_OFFERS = 3


class Trials(QObject):
    """Get it with `workspace.service(Trials)`. It does nothing until it is switched on.

    `results` are by pass id, for the place where a new step would go, and fill as they come.
    `status` says how they stand.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.results: dict[str, Trial] = {}
        self.status = ""
        self._workspace = workspace
        self._on = False
        self._place: Project | None = None
        self._known: list[tuple[Project, dict[str, Trial]]] = []
        self._fingerprint = ""
        self._experiments = Experiments(workspace, keep_warm=True)
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._carry_on)
        workspace.closing.connect(lambda: self.switch(False))
        workspace.document.changed.connect(self._follow)
        workspace.document.state_changed.connect(self._follow)
        workspace.selection.steps_changed.connect(self._follow)
        workspace.backend.input_changed.connect(self._forget)
        workspace.backend.catalogue_changed.connect(self._forget)
        workspace.runs.state_changed.connect(self._pause)
        workspace.runs.finished.connect(self._note_files)

    def switch(self, on: bool) -> None:
        self._on = on
        self._follow()
        if not on:
            self._experiments.release()

    def _note_files(self, run: Run) -> None:
        earlier, self._fingerprint = self._fingerprint, run.fingerprint
        if earlier not in ("", run.fingerprint):
            self._forget()

    def _forget(self) -> None:
        self._known, self._place = [], None
        self._follow()

    def _follow(self) -> None:
        workspace, place = self._workspace, None
        project, step = workspace.project, workspace.selection.step
        if self._on and project.input and workspace.document.trusted:
            place = replace(project, pipeline=edits.up_to(project.pipeline, step))
        if place == self._place and (place or not self._on):
            return
        self._place = place
        self.results = next((results for key, results in self._known if key == place), {})
        if place:
            others = [pair for pair in self._known if pair[0] != place]
            self._known = [*others, (place, self.results)][-_REMEMBERED:]
        self._pause()

    def _pause(self) -> None:
        self._experiments.drop()
        self._settling.stop()
        if self._place:
            self._settling.start()
        if self._on:
            self._tell(
                None if self._place else "Open an input, in a trusted project, to try passes."
            )

    def _waiting(self) -> list[Call]:
        calls = advice.candidates(self._workspace.catalogue)
        return [call for call in calls if call.id not in self.results]

    def _carry_on(self) -> None:
        place, calls = self._place, self._waiting()
        if place is None or not calls or self._workspace.runs.running:
            return

        def work(lab: Lab) -> None:
            def post(call: Call, trial: Trial) -> None:
                self._experiments.post(lab, partial(self._take, call.id, trial))

            advice.survey(lab, place, calls, post)

        self._experiments.start(
            "Trying passes", work, lambda _: self._tell(), lambda error: self._tell(str(error))
        )

    def _take(self, pass_id: str, trial: Trial) -> None:
        self.results[pass_id] = trial
        self._tell()

    def _tell(self, trouble: str | None = None) -> None:
        step = find(self._workspace.project.pipeline, self._workspace.selection.step)
        where = f"after {step.label}" if step else "at the end"
        left = len(self._waiting()) if self._place else 0
        self.status = trouble or (f"Trying {where}: {left} to go" if left else f"Tried {where}")
        self.changed.emit()


class Cures(QObject):
    """Get it with `workspace.service(Cures)`. What it finds holds until the project is edited."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.found: list[Call] = []
        self._workspace = workspace
        self._failure: tuple[Run, Span] | None = None
        self._experiments = Experiments(workspace)
        workspace.service(Problems).sources.append(self._listed)
        workspace.document.changed.connect(self._clear)
        workspace.runs.state_changed.connect(self._give_way)

    def look(self, run: Run, failed: Span, kind: str) -> None:
        """For a run of the project as it is now, unless it has been done for that very failure."""
        workspace = self._workspace
        wanted = workspace.settings.look_for_cures and kind in advice.CURABLE
        current = not run.file and run.project == workspace.project and workspace.document.trusted
        known = self._failure and (self._failure[0].fingerprint, self._failure[1].step)
        if not wanted or not current or known == (run.fingerprint, failed.step):
            return
        self._failure = (run, failed)
        self._experiments.start(
            f"Looking for a pass that {failed.label} needs",
            lambda lab: advice.cures(lab, run, failed),
            self._take,
            self._give_up,
        )

    def _give_way(self) -> None:
        if self._workspace.runs.running and self._experiments.busy:
            self._clear()

    def _give_up(self, error: UserError) -> None:
        self._workspace.notices.say(f"No cure was looked for. {error}")
        self._clear()

    def _clear(self) -> None:
        self._experiments.drop()
        self._failure = None
        self._take([])

    def _take(self, found: list[Call]) -> None:
        earlier, self.found, notes = self.found, found, {}
        if found and self._failure:
            notes[self._failure[1].step or ""] = StepNote(f"needs {found[0].label} first", "error")
        self._workspace.service(StepNotes).place("cures", notes)
        if earlier != found:
            self._workspace.service(Problems).changed.emit()

    def _listed(self, workspace: Workspace) -> Iterator[Problem]:
        if not self.found or not self._failure:
            return
        failed = self._failure[1]
        offers = tuple(
            (f"Put {cure.label} First", partial(self._apply, cure, failed.step or ""))
            for cure in self.found[:_MAX_OFFERS]
        )
        detail = f"In a trial, {failed.label} succeeded with any one of these just before it:\n"
        yield Problem(
            "warning",
            f"{failed.label} needs {self.found[0].label} first.",
            "\n".join([detail, *(cure.id for cure in self.found)]),
            step=failed.step,
            offers=offers,
        )

    def _apply(self, cure: Call, before: str) -> None:
        pipeline = edits.remove(self._workspace.project.pipeline, [cure.uid])
        pipeline = edits.insert(pipeline, edits.place_of(pipeline, before), (cure,))
        self._workspace.document.edit(f"Put {cure.label} first", pipeline=pipeline)
        self._workspace.selection.set_steps([cure.uid])
