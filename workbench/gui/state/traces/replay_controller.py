"""Keeps a replay in step with the trace and its function, and fetches the selected step."""

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from workbench.gui.state.core import CoreState
from workbench.gui.state.latest_request import LatestRequest
from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.workload import TraceWorkload
from workbench.gui.state.waiting import Activity
from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.traces import replay
from workbench.model.traces.replay import Replay, ReplaySpec, ReplayStep
from workbench.model.traces.trace import functions_named, postproc_start
from workbench.protocol.traces import ShowStep
from workbench.runner import traces

START = -1
"""The place before the first instruction."""

_UNPAIRED = (
    "Pair the trace with a function: from a file, or from the IR at a pass of the pipeline. "
    "Or open a trace or a tuning database (Ctrl+O)."
)


class ReplayController(QObject):
    """The controller that replays the open trace, and fetches the selected step.

    `setup` is what a worker can be asked about. It ends before any instruction that kills a worker.

    `replay` is None while `hint` says why. `step` shows `shown`, which is the selected
    instruction, or the last that was applied if the selected one was not.
    """

    replayed = Signal()
    selected = Signal()
    stepped = Signal()

    def __init__(
        self, core: CoreState, trace_document: TraceDocument, trace_workload: TraceWorkload
    ) -> None:
        super().__init__(core)
        self._core = core
        self._document = trace_document
        self._trace_workload = trace_workload
        self.postproc = True
        self.provider: str | None = None
        self.setup: ReplaySpec | None = None
        self.replay: Replay | None = None
        self.hint: str | None = _UNPAIRED
        self.step: ReplayStep | None = None
        self.rows: tuple[int, ...] = ()
        self.index = START
        self._replaying = LatestRequest(core.background, self._give_up)
        self._fetching = LatestRequest(core.background, self._give_up)
        self._untried = False
        self._document.replaced.connect(self._start_over)
        self._document.changed.connect(self.refresh)
        self._trace_workload.changed.connect(self.refresh)
        self._trace_workload.changed.connect(self._start_over)
        core.compiler_client.described.connect(self._follow_plugins)
        for signal in (self.replayed, self.selected):
            signal.connect(core.commands_stale)

    @property
    def applied(self) -> int:
        """How many instructions the replay got through."""
        if self.replay is None or self.setup is None:
            return 0
        return self.replay.fault.step if self.replay.fault else len(self.setup.trace)

    @property
    def shown(self) -> int:
        return min(self.index, self.applied - 1)

    def sound(self) -> ReplaySpec:
        """For work that needs the whole schedule."""
        if self.replay is None or self.setup is None:
            raise UserError(self.hint or "Wait for the replay to end.")
        if self.replay.fault:
            raise UserError(replay.headline(self._document.trace, self.replay.fault))
        return self.setup

    def select(self, index: int, rows: tuple[int, ...] | None = None) -> None:
        if rows is None:
            rows = (index,) if index >= 0 else ()
        self.index, self.rows = index, rows
        self.selected.emit()
        self._fetch()

    def set_postproc(self, applied: bool) -> None:
        self.postproc = applied
        self.refresh()

    def set_provider(self, name: str | None) -> None:
        self.provider = name
        self.refresh()

    def refresh(self) -> None:
        document, trace_workload = self._document, self._trace_workload
        self._replaying.drop()
        self.setup = self.replay = self.hint = None
        self._fetch()  # The step that is on its way belongs to the earlier replay.
        if max(self.index, *self.rows, START) >= len(document.trace):
            self.select(min(self.index, len(document.trace) - 1))
        try:
            if not trace_workload.functions:
                raise UserError(_UNPAIRED)
            available = list(trace_workload.functions)
            named = [name for name in functions_named(document.trace) if name in available]
            wanted = trace_workload.wanted or [*named, *available][0]
            trace, names = replay.choose(document.trace, available, wanted)
        except UserError as error:
            self._give_up(error)
            return
        functions = {name: trace_workload.functions[name] for name in names}
        trace = trace if self.postproc else trace[: postproc_start(trace)]
        plugins = self._core.compiler_client.describable().plugins
        self._replay(ReplaySpec(functions, trace, document.seed, plugins, self.provider), None)

    def _start_over(self) -> None:
        """Another trace or function: show the result, or else the instruction that fails."""
        self._untried = True
        self.select(len(self._document.trace) - 1)

    def _follow_plugins(self, catalogue: Catalogue) -> None:
        if self.provider:
            known = self.provider in replay.providers(catalogue)
            self.set_provider(self.provider if known else None)

    def _replay(self, setup: ReplaySpec, death: Replay | None) -> None:
        """After a `death`, the instructions before it are replayed, so that they can be viewed."""
        activity = Activity("Replaying the trace")
        task, result = traces.replay(self._core.compiler_client.worker, setup, activity.hear)
        activity.stop = task.stop

        def take(found: Replay) -> None:
            if found.fault and found.status != "error":
                self._replay(replace(setup, trace=setup.trace[: found.fault.step]), found)
                return
            if death and not found.fault:
                found = replace(found, status=death.status, fault=death.fault)
            self.setup, self.replay, self._document.taken = setup, found, found.decisions
            self.replayed.emit()
            if self._untried and found.fault:
                self.select(found.fault.step)
            self._untried = False
            self._fetch()

        self._replaying.wait(result, take, activity, cancel=task.abandon)

    def _give_up(self, error: UserError) -> None:
        self._document.taken = {}
        self.setup, self.replay, self.step, self.hint = None, None, None, str(error)
        self.replayed.emit()
        self.stepped.emit()

    def _fetch(self) -> None:
        self._fetching.after_pending(self._request_step)

    def _request_step(self) -> None:
        if self.setup:
            worker = self._core.compiler_client.worker
            task = worker.submit(ShowStep(self.setup, self.shown), None, traces.LIMITS)
            self._fetching.wait(task, self._take_step, Activity("Printing the step", task.stop))

    def _take_step(self, step: ReplayStep) -> None:
        self.step = step
        self.stepped.emit()
