"""By how many lines each pass made the IR grow."""

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.gui.state.waiting import in_thread
from workbench.gui.state.workspace import Workspace
from workbench.model.run import Run, Span

_POLL_MS = 250


class LineCounts(QObject):
    """The number of lines in each snapshot of the selected run.

    Snapshots are counted as they are printed in idle time. None is printed for this.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._snapshots: dict[int, int] = {}
        self._functions: dict[str, int] = {}
        self._timer = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._timer.timeout.connect(self._count_what_is_printed)
        workspace.selection.run_changed.connect(self._start_over)
        workspace.closing.connect(self._timer.stop)
        self._start_over()

    def of(self, span: Span | None) -> int | None:
        """None while it is not known."""
        lines = self._snapshots
        if span is None or span.after is None or not {span.before, span.after} <= lines.keys():
            return None
        return lines[span.after] - lines[span.before]

    def _start_over(self) -> None:
        self._snapshots, self._functions = {}, {}
        self._timer.start()

    def _count_what_is_printed(self) -> None:
        run = self._workspace.selection.run
        if run is None:
            return
        if run.status == "running":
            self._timer.start()
            return
        own = (span for span in run.spans if span.role != "foreign" and span.after is not None)
        missing = {n for span in own for n in (span.before, span.after or 0)} - set(self._snapshots)
        printed = [number for number in missing if number in run.archive.listings]
        snapshots, functions = self._snapshots, self._functions

        def take(counted: dict[int, int]) -> None:
            snapshots.update(counted)
            self.changed.emit()
            self._timer.start()

        if printed:
            self._workspace.background.when(
                in_thread(lambda: _lines(run, printed, functions)), take
            )
        elif missing and not run.file:
            self._timer.start()


def _lines(run: Run, numbers: list[int], known: dict[str, int]) -> dict[int, int]:
    """The lines of each snapshot. `known` keeps those of each function, by digest."""
    listings = {number: run.archive.listings[number].values() for number in numbers}
    for digest in {digest for digests in listings.values() for digest in digests} - known.keys():
        known[digest] = run.archive.function(digest).lines
    return {number: sum(known[d] for d in digests) for number, digests in listings.items()}
