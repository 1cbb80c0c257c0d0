"""The roofline plot: each kernel's FLOP/s against its FLOPs for each byte, under the limits."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, Signal

from workbench.gui import theme
from workbench.gui.widgets import plots
from workbench.gui.widgets.text import tooltip
from workbench.model.performance import MachineLimits, ModelProfile

_GIGA = 1e9
_MARGIN = 0.5
"""In powers of ten, as are all coordinates here."""


class RooflinePlot(pg.PlotWidget):
    """The roofline plot of a profile. A point's area shows its kernel's share of the time."""

    picked = Signal(str)
    _profile: ModelProfile | None = None
    _selected: str | None = None
    points: Any = None

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.setAccessibleName("Roofline plot. The table of kernels has the same figures.")
        self.setMouseEnabled(False, False)
        self.hideButtons()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._profile:
            self.show_profile(self._profile, self._selected)

    def show_profile(self, profile: ModelProfile, selected: str | None) -> None:
        self._profile, self._selected = profile, selected
        self.clear()
        plots.apply_theme(self, self.getAxis("left"), self.getAxis("bottom"))
        for side, title in (("left", "GFLOP/s"), ("bottom", "FLOPs per byte")):
            self.setLabel(side, title, color=theme.colour("text").name())
            self.getAxis(side).enableAutoSIPrefix(False)
        spots, limits = _spots(profile, selected), profile.limits
        xs, ys = ([spot["pos"][axis] for spot in spots] for axis in (0, 1))
        if limits:
            xs.append(math.log10(limits.flops / limits.memory_bandwidth))
            xs.append(math.log10(limits.flops / limits.cache_bandwidth) - _MARGIN)
            ys += [math.log10(limits.flops / _GIGA) - drop for drop in (0, 1)]
        left, right = min(xs, default=0) - _MARGIN, max(xs, default=1) + _MARGIN
        low, high = min(ys, default=0) - _MARGIN / 2, max(ys, default=1) + _MARGIN
        self.setRange(xRange=(left, right), yRange=(low, high), padding=0)
        for side, start, end in (("bottom", left, right), ("left", low, high)):
            powers = range(math.ceil(start), math.floor(end) + 1)
            self.getAxis(side).setTicks([[(power, f"{10.0**power:g}") for power in powers]])
        if limits:
            self._draw_roofs(limits, left, right, low)
        self.points = pg.ScatterPlotItem(spots, hoverable=True, tip=_tip)
        self.points.sigClicked.connect(lambda _, points, __: self.picked.emit(points[0].data()))
        self.addItem(self.points)

    def _draw_roofs(self, limits: MachineLimits, left: float, right: float, low: float) -> None:
        top = math.log10(limits.flops / _GIGA)
        lines = [f"Peak {limits.flops / _GIGA:.0f} GFLOP/s"]
        for name, mark, bandwidth, style in (
            ("Cache", "╌╌", limits.cache_bandwidth, Qt.PenStyle.DashLine),
            ("Memory", "──", limits.memory_bandwidth, Qt.PenStyle.SolidLine),
        ):
            ridge = math.log10(limits.flops / bandwidth)
            x = np.array([left, ridge, right])
            pen = pg.mkPen(theme.colour("muted"), width=1.5, style=style)
            self.plot(x, np.minimum(top + x - ridge, top), pen=pen, antialias=True)
            lines.append(f"{mark} {name} {bandwidth / _GIGA:.0f} GB/s")
        legend = pg.TextItem("\n".join(lines), color=theme.colour("muted"), anchor=(1, 1))
        legend.setFont(plots.small_font())
        legend.setPos(right, low)
        self.addItem(legend)


def _tip(x: float, y: float, data: str) -> str:
    return tooltip(f"{data}\n{10**y:.1f} GFLOP/s, at {10**x:.3g} FLOPs per byte")


def _spots(profile: ModelProfile, selected: str | None) -> list[dict[str, Any]]:
    """The selected kernel is a diamond, and is drawn last."""
    shares, spots = profile.shares(), []
    for kernel in sorted(profile.kernels, key=lambda kernel: kernel.name == selected):
        if kernel.intensity and kernel.flop_rate:
            is_selected = kernel.name == selected
            fill = theme.colour("number" if is_selected else "accent")
            fill.setAlphaF(1.0 if is_selected else 0.6)
            spots.append(
                {
                    "pos": (math.log10(kernel.intensity), math.log10(kernel.flop_rate / _GIGA)),
                    "size": (12 if is_selected else 7) + 20 * math.sqrt(shares[kernel.name].part),
                    "symbol": "d" if is_selected else "o",
                    "brush": fill,
                    "pen": theme.colour("base"),
                    "data": kernel.name,
                }
            )
    return spots
