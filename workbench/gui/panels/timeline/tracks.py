"""An instrument's series, drawn under the spans on the same time axis."""

import math
from bisect import bisect_right

import numpy as np
import pyqtgraph as pg

from workbench.gui import theme
from workbench.gui.panels.timeline.extent import TimeRange
from workbench.gui.panels.timeline.placement import Floats
from workbench.gui.widgets.plots import small_font
from workbench.model.run import Sample

_LEAST_RANGE = 0.25
"""A track's height covers at least this share of its greatest value, so that noise looks flat."""


class Track(pg.ViewBox):
    """The plot of one instrument's series, scaled to its own values.

    A value holds until the next sample. A sample that is not finite is unknown, and leaves a gap.
    """

    def __init__(self, series: str, unit: str) -> None:
        super().__init__(enableMouse=False, enableMenu=False)
        self.series, self.unit = series, unit
        self.times: list[float] = []
        self.values: list[float] = []
        self._positions: Floats = np.empty(0)
        self.curve = pg.PlotCurveItem()
        self.title = pg.TextItem()
        self.title.setFont(small_font())
        self.title.textItem.document().setDocumentMargin(1)
        self.title.setParentItem(self)
        self.title.setPos(4, 1)
        self.disableAutoRange()
        self.addItem(self.curve)
        self.apply_theme()

    def apply_theme(self) -> None:
        veil = theme.colour("base")
        veil.setAlpha(170)
        self.setBorder(theme.colour("border"))
        self.curve.setPen(theme.colour("keyword"))
        tint = theme.colour("keyword")
        tint.setAlpha(40)
        self.curve.setBrush(tint)
        self.title.fill = pg.mkBrush(veil)
        self.title.setColor(theme.colour("text"))

    def add(self, sample: Sample) -> None:
        place = bisect_right(self.times, sample.time)  # Two threads may be sampling.
        self.times.insert(place, sample.time)
        self.values.insert(place, sample.value if math.isfinite(sample.value) else math.nan)

    def draw(self, positions: Floats, end: float) -> None:
        """`positions` are those of `times` on the axis. The last value holds until `end`."""
        self._positions = positions
        known = [value for value in self.values if not math.isnan(value)]
        if not known:
            self.title.setText(f"{self.series}  unknown")
            return
        low, high = min(known), max(known)
        height = 1.3 * max(high - low, _LEAST_RANGE * max(abs(low), abs(high))) or 1.0
        bottom = (low + high - height) / 2
        corners = np.repeat([*positions, max(end, positions[-1])], 2)[1:-1]
        self.curve.setData(corners, np.repeat(self.values, 2), fillLevel=bottom, connect="finite")
        self.setYRange(bottom, bottom + height, padding=0)
        reach = " to ".join(dict.fromkeys((_number(low), _number(high))))
        self.title.setText(f"{self.series}  {reach} {self.unit}")

    def show_extent(self, extent: TimeRange) -> None:
        self.setXRange(*extent, padding=0)

    def reading(self, position: float) -> str:
        """The value at a position on the axis, in words; empty before the first sample."""
        place = int(self._positions.searchsorted(position, "right"))
        if not place:
            return ""
        value = self.values[place - 1]
        reading = "unknown" if math.isnan(value) else f"{_number(value)} {self.unit}"
        return f"{self.series}: {reading}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
