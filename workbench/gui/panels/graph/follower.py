"""Keeps track of the node that the user picked, through every pass of the run."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.analysis.graphs.lineage import Holder, trace
from workbench.analysis.graphs.modules import Module
from workbench.gui.state.inquiry import Inquiry
from workbench.gui.state.selection import Point
from workbench.gui.state.stage import Side
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.run import Run

_SETTLE_MS = 120
"""A held arrow key picks many nodes, and only the last is worth following."""


class Origin(NamedTuple):
    """A node, by its index in a function's graph."""

    side: Side
    function: str
    node: int


class Stop(NamedTuple):
    """What stands for the node after the pass `span`. The input has no span."""

    side: Side
    span: int | None
    holders: list[Holder]


class Follower(QObject):
    """`stops` are in the run's order. They are empty until traced, or if there is a `problem`."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.origin: Origin | None = None
        self.stops: list[Stop] = []
        self.problem: str | None = None
        self._workspace = workspace
        self._shown: Sequence[Side] = ()
        self._early = False
        """Whether the trail was asked for before its run had ended."""
        self._inquiry = Inquiry(workspace, self._fail)
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._print)
        workspace.closing.connect(self._settling.stop)

    def follow(self, origin: Origin | None) -> None:
        self.origin, self.stops, self.problem = origin, [], None
        self._early = False
        self._inquiry.drop()
        self._settling.stop()
        if origin:
            self._settling.start()

    def cover(self, shown: Sequence[Side]) -> None:
        """Trace again if these points, which are now on show, are not on the trail."""
        fresh, self._shown = shown != self._shown, shown
        if self._early and shown[-1].point.run.status != "running":
            self.follow(self.origin)
        elif fresh and self.origin:
            elsewhere = self.stops and self.stops[0].side.point.run is not shown[-1].point.run
            if elsewhere or any(self.nodes_at(side) is None for side in shown):
                self.follow(self.origin)

    def nodes_at(self, side: Side) -> list[int] | None:
        """None if that is not known yet."""
        if self.origin is None:
            return None
        function = self.origin.function
        digest = side.listing.get(function)
        if digest == self.origin.side.listing[function]:
            return [self.origin.node]
        stop = self.stop_at(side)
        return None if stop is None else [holder.index for holder in stop.holders]

    def stop_at(self, side: Side) -> Stop | None:
        return next((stop for stop in self.stops if stop.side.listing == side.listing), None)

    def _print(self) -> None:
        assert self.origin is not None
        run, engine = self._destination().run, self._workspace.backend.engine
        self._early = run.status == "running"
        numbers = [] if self._early else list(_landmarks(run))
        printing, ended = engine.printed(run, numbers), Future[None]()
        # A snapshot that cannot be had only makes one step of the trail longer.
        printing.add_done_callback(lambda _: ended.set_result(None))
        self._inquiry.wait(ended, lambda _: self._trace(), self._workspace.backend.printing())

    def _destination(self) -> Point:
        assert self.origin is not None
        return (self._shown[-1] if self._shown else self.origin.side).point

    def _trace(self) -> None:
        origin, run = self.origin, self._destination().run
        assert origin is not None
        span = self._workspace.selection.span
        spans = {} if span and span.role == "foreign" else _landmarks(run)
        listings = run.archive.listings
        points = {
            number: Point(run, number, "input" if index is None else run.spans[index].label)
            for number, index in spans.items()
            if number in listings
        }
        known = [listings[number] for number in points]
        for side in (*self._shown, origin.side):
            if side.point.run is run and side.listing not in known:
                points[side.point.number] = side.point
        sides = [Side(points[number]) for number in sorted(points)]
        start = next((n for n, s in enumerate(sides) if s.listing == origin.side.listing), None)
        if start is None:
            self._cross(origin, sides)
            return

        def take(trail: list[list[Holder]]) -> None:
            self.stops = [
                Stop(side, spans.get(side.point.number), holders)
                for side, holders in zip(sides, trail, strict=True)
            ]
            self.changed.emit()

        self._inquiry.wait(self._compute(origin, sides, start), take, self._activity())

    def _cross(self, origin: Origin, sides: list[Side]) -> None:
        """Go over to another run: to a point where the function is the same, or the one on show."""
        digest = origin.side.listing[origin.function]
        twins = (side for side in sides if side.listing.get(origin.function) == digest)
        side = next(twins, Side(self._destination()))

        def take(trail: list[list[Holder]]) -> None:
            heirs = [holder for holder in trail[1] if holder.sure]
            self.follow(Origin(side, origin.function, heirs[0].index) if heirs else None)
            self.changed.emit()

        self._inquiry.wait(self._compute(origin, [origin.side, side], 0), take, self._activity())

    def _compute(self, origin: Origin, sides: list[Side], start: int) -> Future[list[list[Holder]]]:
        modules = [module_of(side) for side in sides]
        return self._inquiry.analyst.compute(trace, modules, start, origin.function, origin.node)

    def _activity(self) -> Activity:
        return Activity("Following the node", self._inquiry.analyst.stop)

    def _fail(self, error: UserError) -> None:
        self.problem = str(error)
        self.changed.emit()


def module_of(side: Side) -> Module:
    return Module.at(side.point.run.archive, side.point.number)


def _landmarks(run: Run) -> dict[int, int | None]:
    """The input, and the snapshot after each step that changed it, with that step's span."""
    changed = (span for span in run.leaves() if span.outcome == "changed")
    return {0: None} | {span.after: span.index for span in changed if span.after is not None}
