"""Three bar charts side by side, with a row for each variant and a whisker for its range."""

from collections.abc import Callable, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent

from workbench.api.ablation import PipelineVariant
from workbench.gui import theme
from workbench.gui.widgets import plots
from workbench.model.evaluation import Spread

_FIGURES: tuple[tuple[str, str | None, Callable[[PipelineVariant], Spread]], ...] = (
    ("Latency", "s", lambda variant: variant.latency),
    ("Kernel calls", None, lambda variant: Spread.of([variant.kernel_calls])),
    ("Compile time", "s", lambda variant: Spread.of([variant.compile_seconds])),
)
_LABEL_CHARACTERS = 40
_LABEL_MARGIN = 16
"""An axis leaves out a label that does not fit with its offset and padding."""


class AblationCharts(pg.GraphicsLayoutWidget):
    """The bar charts of latency, kernel calls and compile time.

    The table beside it has the same figures as text.
    """

    _variants: Sequence[PipelineVariant] = ()
    charts: Sequence[pg.PlotItem] = ()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Latency, kernel calls and compile time of each variant")
        self.charts = [self.addPlot(enableMenu=False) for _ in _FIGURES]
        for chart in self.charts:
            chart.setMouseEnabled(False, False)
            chart.hideButtons()
            chart.invertY()
            chart.getAxis("left").setStyle(showValues=chart is self.charts[0], tickLength=0)
            chart.getAxis("bottom").setStyle(maxTickLevel=1, maxTextLevel=0)
        self.ci.layout.setColumnStretchFactor(0, 3)
        for column in (1, 2):
            self.ci.layout.setColumnStretchFactor(column, 2)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.charts:
            self.show_variants(self._variants)

    def show_variants(self, variants: Sequence[PipelineVariant]) -> None:
        self._variants = variants
        axes = [chart.getAxis(side) for chart in self.charts for side in ("left", "bottom")]
        plots.apply_theme(self, *axes)
        labels = [(row, variant.label[:_LABEL_CHARACTERS]) for row, variant in enumerate(variants)]
        axes[0].setTicks([labels])
        widest = max((self.fontMetrics().horizontalAdvance(t) for _, t in labels), default=0)
        axes[0].setWidth(widest + _LABEL_MARGIN)
        timed = [(row, variant) for row, variant in enumerate(variants) if variant.seconds]
        for chart, (title, unit, figure) in zip(self.charts, _FIGURES, strict=True):
            chart.clear()
            chart.setLabel("bottom", title, units=unit, color=theme.colour("text").name())
            chart.setYRange(-0.6, max(len(variants), 3) - 0.4, padding=0)
            if timed:
                _draw(chart, [row for row, _ in timed], [figure(variant) for _, variant in timed])


def _draw(chart: pg.PlotItem, rows: list[int], spreads: list[Spread]) -> None:
    """Draw one chart.

    Row 0 is the unchanged pipeline, and a reference line at its value crosses the other rows.
    """
    median, low, high = np.array([(s.median, s.low, s.high) for s in spreads], float).T
    y, ink = np.array(rows), theme.colour("text")
    fills = [theme.colour("muted" if row == 0 else "accent") for row in rows]
    chart.addItem(pg.BarGraphItem(x0=0, y=y, height=0.55, width=median, brushes=fills, pen=None))
    chart.addItem(
        pg.ErrorBarItem(x=median, y=y, left=median - low, right=high - median, beam=0.25, pen=ink)
    )
    if rows[0] == 0:
        dashed = pg.mkPen(theme.colour("muted"), dash=[4, 4])
        chart.addItem(pg.InfiniteLine(median[0], pen=dashed))
    chart.setXRange(0, high.max() * 1.05 or 1, padding=0)
