"""Measures the schedule and its variants, in a worker that holds up nothing else."""

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.playback import Playback
from workbench.gui.state.traces.subject import Subject
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.traces import kinds
from workbench.model.traces.measurement import Bench, Timing, Variant
from workbench.model.traces.trace import with_decisions
from workbench.runner.traces import Trial
from workbench.runner.worker import Worker


class Stopwatch(QObject):
    """`results` has the trace as it was when measured, and then its variants.

    `ending` says why the last trial fell short of what was asked, if it did.
    """

    changed = Signal()
    _found = Signal(object, object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.baseline: Timing | None = None
        self.results: list[Variant] = []
        self.ending = ""
        self.activity: Activity | None = None
        self._worker = Worker()
        self._trial: Trial | None = None
        self._found.connect(self._take)
        workspace.closing.connect(self._worker.close)
        workspace.service(Subject).changed.connect(self._forget)
        workspace.service(TraceDocument).replaced.connect(self._forget)

    @property
    def best(self) -> Variant | None:
        """The fastest whose outputs agree."""
        timed = [(v.timing.median, n) for n, v in enumerate(self.results) if v.timing and v.sound]
        return self.results[min(timed)[1]] if timed else None

    def start(self, bench: Bench, variants: int = 0) -> None:
        self._workspace.backend.require_trust()
        playback = self._workspace.service(Playback)
        setup = playback.sound()
        if variants and not any(kinds.samples(instruction.kind) for instruction in setup.trace):
            raise UserError("The trace makes no decision. Add one, with sample_perfect_tile.")
        assert playback.replay is not None
        setup = replace(setup, trace=with_decisions(setup.trace, playback.replay.decisions))
        self._forget()
        activity = self.activity = Activity("Measuring")
        trial = self._trial = Trial(self._worker, setup, bench, activity.hear)
        activity.stop = trial.stop

        def work() -> str:
            self._found.emit(trial, trial.baseline())
            self._found.emit(trial, trial.scheduled())
            made = 0
            for variant in trial.variants(variants):
                self._found.emit(trial, variant)
                made += bool(variant.trace)
            return "" if made == variants else "Sampling found no more variants."

        def end(outcome: str | UserError) -> None:
            if trial is self._trial:
                self._trial, self.activity, self.ending = None, None, str(outcome)
                self.changed.emit()

        self._workspace.waiter.when(in_thread(work), end, end, activity)
        self.changed.emit()

    def stop(self) -> None:
        if self._trial:
            self._trial.stop()

    def adopt(self, variant: Variant) -> None:
        """Post-processing that was left out of the measurement stays in the trace."""
        document = self._workspace.service(TraceDocument)
        kinds_of = [instruction.kind for instruction in document.trace[: len(variant.trace) + 1]]
        left_out = kinds_of == [*(i.kind for i in variant.trace), kinds.POSTPROC]
        rest = document.trace[len(variant.trace) :] if left_out else ()
        document.edit("Adopt variant", variant.trace + rest)

    def _take(self, trial: Trial, found: Timing | Variant) -> None:
        if trial is self._trial:
            if isinstance(found, Timing):
                self.baseline = found
            else:
                self.results.append(found)
            self.changed.emit()

    def _forget(self) -> None:
        self.stop()
        self._trial, self.activity, self.baseline = None, None, None
        self.results, self.ending = [], ""
        self.changed.emit()
