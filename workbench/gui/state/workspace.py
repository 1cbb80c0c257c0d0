"""The state of one window. Panels and commands refer to it, and never to each other."""

from PySide6.QtCore import QObject

from workbench.gui.state.console import ConsoleSession
from workbench.gui.state.core import CoreState
from workbench.gui.state.diagnoses import DiagnosisController
from workbench.gui.state.kernel_shares import KernelShares
from workbench.gui.state.library_export import LibraryExporter
from workbench.gui.state.marks import TimelineMarks
from workbench.gui.state.pass_trials import PassTrials
from workbench.gui.state.performance_tabs import PerformanceTabs
from workbench.gui.state.prerequisite_search import PrerequisiteSearch
from workbench.gui.state.problems import Problems
from workbench.gui.state.profiler import ProfileController
from workbench.gui.state.search_requests import SearchRequests
from workbench.gui.state.step_notes import StepNotes
from workbench.gui.state.traces.document import TraceDocument
from workbench.gui.state.traces.measure_controller import MeasureController
from workbench.gui.state.traces.replay_controller import ReplayController
from workbench.gui.state.traces.tuning import OpenDatabase
from workbench.gui.state.traces.workload import TraceWorkload
from workbench.gui.state.tuning import TuningController
from workbench.runner.pool import WorkerPool
from workbench.runner.worker import Worker
from workbench.storage.settings import Settings


class Workspace(CoreState):
    """The state of one window: the core, and the state of each feature, which is made here.

    `own_recordings` has the uids of the runs that this window recorded. Projects made from them
    are trusted.
    """

    def __init__(
        self, parent: QObject, worker: Worker, pool: WorkerPool, settings: Settings
    ) -> None:
        super().__init__(parent, worker, pool, settings)
        self.timeline_marks = TimelineMarks(self)
        self.step_notes = StepNotes(self)
        self.kernel_shares = KernelShares(self)
        self.performance_tabs = PerformanceTabs(self)
        self.search_requests = SearchRequests(self)
        self.own_recordings: set[str] = set()
        self.problems = Problems(self)
        self.prerequisite_search = PrerequisiteSearch(self, self.problems, self.step_notes)
        self.diagnoses = DiagnosisController(
            self, self.problems, self.step_notes, self.timeline_marks, self.prerequisite_search
        )
        self.pass_trials = PassTrials(self)
        self.profiler = ProfileController(self)
        self.library_exporter = LibraryExporter(self)
        self.tuning = TuningController(self)
        self.console = ConsoleSession(self)
        self.trace_workload = TraceWorkload(self)
        self.trace_document = TraceDocument(self, self.trace_workload)
        self.replay_controller = ReplayController(self, self.trace_document, self.trace_workload)
        self.measure_controller = MeasureController(
            self, self.trace_document, self.trace_workload, self.replay_controller
        )
        self.open_database = OpenDatabase(self, self.trace_document, self.trace_workload)
