"""Times as dots on a log scale: of variants, or of a database's records."""

import math
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from workbench.gui import theme
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets import plots
from workbench.gui.widgets.layouts import column
from workbench.model import wording

_MOST_TICKS = 5
_MANY = 500
"""From this many dots on they are drawn small."""


class TimesPlot(QWidget):
    """A plot of run times as dots on a log scale.

    `picked` gives the number of a dot that was clicked. The fastest is a star.
    """

    picked = Signal(int)

    def __init__(self, workspace: Workspace, across: str) -> None:
        super().__init__()
        self._background, self._across = workspace.background, across
        self.times: Mapping[int, float] = {}
        self._levels: Mapping[str, float] = {}
        self._marked: list[int] = []
        self.view: Any = None
        self._column = column()
        self.setLayout(self._column)
        self.setMinimumSize(160, 110)
        self.setAccessibleName(f"Time by {across}")

    def show_times(self, times: Mapping[int, float], levels: Mapping[str, float]) -> None:
        """`levels` are drawn as named lines."""
        self.times = {number: time for number, time in times.items() if 0 < time < math.inf}
        self._levels = levels
        self._draw()

    def mark(self, numbers: list[int]) -> None:
        self._marked = numbers
        if self.view is not None:
            self._place(self._rings, [n for n in numbers if n in self.times])

    def showEvent(self, event: QShowEvent) -> None:
        plots.when_ready(self._background, self._build)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._draw()

    def _build(self) -> None:
        import pyqtgraph

        if self.view is None:
            view = self.view = pyqtgraph.PlotWidget(enableMenu=False)
            view.setLabel("bottom", self._across)
            view.getAxis("left").tickStrings = lambda values, *_: [
                wording.duration(10**v) for v in values
            ]
            view.getAxis("bottom").enableAutoSIPrefix(False)
            view.getAxis("left").setWidth(60)
            view.setMouseEnabled(x=False, y=False)
            view.hideButtons()
            self._column.addWidget(view)
            self._draw()

    def _draw(self) -> None:
        if self.view is None:
            return
        import pyqtgraph

        view, times, muted = self.view, self.times, theme.colour("muted")
        view.clear()
        plots.apply_theme(view, view.getAxis("left"), view.getAxis("bottom"))
        for name, time in self._levels.items():
            pen = pyqtgraph.mkPen(muted, style=Qt.PenStyle.DashLine)
            words = {"color": muted, "position": 0.85}
            view.addItem(
                pyqtgraph.InfiniteLine(math.log10(time), 0, pen, label=name, labelOpts=words)
            )
        size = 4 if len(times) > _MANY else 8
        dots = pyqtgraph.ScatterPlotItem(size=size, pen=None, brush=theme.colour("accent"))
        star = pyqtgraph.ScatterPlotItem(
            size=16, symbol="star", pen=None, brush=theme.colour("good")
        )
        self._rings = pyqtgraph.ScatterPlotItem(size=18, pen=theme.colour("text"), brush=None)
        self._place(dots, list(times))
        self._place(star, sorted(times, key=times.__getitem__)[:1])
        self.mark(self._marked)
        for item in (self._rings, dots, star):
            view.addItem(item)
            item.sigClicked.connect(lambda _, found: self.picked.emit(round(found[0].pos().x())))
        heights = [math.log10(time) for time in (*times.values(), *self._levels.values())] or [0]
        left, right = min(times, default=0), max(times, default=1)
        view.setRange(
            xRange=(left - 0.5, right + 0.5), yRange=(min(heights) - 0.15, max(heights) + 0.25)
        )
        view.getAxis("bottom").setTickSpacing(
            levels=[(plots.tick_spacing(right - left, _MOST_TICKS), 0)]
        )

    def _place(self, item: Any, numbers: list[int]) -> None:
        item.setData(x=numbers, y=[math.log10(self.times[number]) for number in numbers])
