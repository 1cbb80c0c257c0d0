"""Looks for the pass that a failing step lacks. It stops when the user's run starts."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QObject

from workbench.api import advice
from workbench.gui.state.core import CoreState
from workbench.gui.state.jobs import JobRunner
from workbench.gui.state.problems import Problem, Problems
from workbench.gui.state.step_notes import StepNote, StepNotes
from workbench.model import edits
from workbench.model.building import without_build
from workbench.model.errors import UserError
from workbench.model.pipeline import Call
from workbench.model.run import Run, Span

_MAX_OFFERS = 3


class PrerequisiteSearch(QObject):
    """The search for a pass that a failing step needs before it.

    Its results hold until the project is edited.
    """

    def __init__(self, core: CoreState, problems: Problems, step_notes: StepNotes) -> None:
        super().__init__(core)
        self._problems = problems
        self._step_notes = step_notes
        self.found: list[Call] = []
        self.removal: advice.RuleRemoval | None = None
        self._core = core
        self._failure: tuple[Run, Span] | None = None
        self._runner = JobRunner(core)
        problems.sources.append(self._listed)
        core.document.changed.connect(self._clear)
        core.runs.state_changed.connect(self._give_way)

    def look(self, run: Run, failed: Span, kind: str) -> None:
        """Start a search for a failed run of the current project, unless that failure was already
        searched.
        """
        core = self._core
        wanted = core.settings.look_for_cures and kind in advice.CURABLE
        current = (
            not run.file and without_build(run.project) == core.project and core.document.trusted
        )
        known = self._failure and (self._failure[0].fingerprint, self._failure[1].step)
        if not wanted or not current or known == (run.fingerprint, failed.step):
            return
        self._failure = (run, failed)
        if run.failure and run.failure.rule:
            self._runner.start(
                f"Trying {failed.label} without {run.failure.rule}",
                lambda jobs: advice.without_failing_rules(jobs, run),
                self._take_removal,
                self._give_up,
            )
            return
        self._runner.start(
            f"Looking for a pass that {failed.label} needs",
            lambda jobs: advice.prerequisites(jobs, run, failed),
            self._take,
            self._give_up,
        )

    def _give_way(self) -> None:
        if self._core.runs.running and self._runner.busy:
            self._clear()

    def _give_up(self, error: UserError) -> None:
        self._core.notices.say(f"No cure was looked for. {error}")
        self._clear()

    def _clear(self) -> None:
        self._runner.drop()
        self._failure = None
        self._take([])
        self._take_removal(None)

    def _take_removal(self, removal: advice.RuleRemoval | None) -> None:
        earlier, self.removal = self.removal, removal
        if earlier != removal:
            self._problems.changed.emit()

    def _leave_out(self, removal: advice.RuleRemoval) -> None:
        pipeline = removal.applied_to(self._core.project.pipeline)
        self._core.document.edit(f"Leave out {' and '.join(removal.rules)}", pipeline=pipeline)
        self._core.selection.set_steps([removal.step.uid])

    def _take(self, found: list[Call]) -> None:
        earlier, self.found, notes = self.found, found, {}
        if found and self._failure:
            notes[self._failure[1].step or ""] = StepNote(f"needs {found[0].label} first", "error")
        self._step_notes.place("cures", notes)
        if earlier != found:
            self._problems.changed.emit()

    def _listed(self) -> Iterator[Problem]:
        if removal := self.removal:
            rules = " and ".join(removal.rules)
            detail = "In a trial, it succeeded with its other rules, which may give slower code."
            if removal.appended:
                names = ", ".join(step.label for step in removal.appended)
                detail += f" The build runs it, so the button adds these to the pipeline: {names}."
            yield Problem(
                "warning",
                f"{removal.step.label} succeeds without {rules}.",
                detail,
                step=None if removal.appended else removal.step.uid,
                offers=((f"Leave Out {rules}", partial(self._leave_out, removal)),),
            )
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
        pipeline = edits.remove(self._core.project.pipeline, [cure.uid])
        pipeline = edits.insert(pipeline, edits.place_of(pipeline, before), (cure,))
        self._core.document.edit(f"Put {cure.label} first", pipeline=pipeline)
        self._core.selection.set_steps([cure.uid])
