"""A plot of the error along an imported model, node by node."""

import math
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QWidget

from workbench.gui import theme
from workbench.gui.state.waiting import BackgroundWork
from workbench.gui.widgets import plots
from workbench.gui.widgets.layouts import column
from workbench.model.diagnosis import Diagnosis, NodeError

_HOW_TO_READ = (
    "The relative error of each node's result, against the framework's. Rounding errors grow "
    "slowly, or jump at long sums. A wrong operator shows as one large jump. Click a dot, or "
    "press Left and Right, to show a node on the graph."
)


class NodeErrorsDialog(QDialog):
    """A window with the errors of a diagnosis on a log scale. `picked` gives a NodeError.

    It starts at the wrong node, or else at the one that adds the most error.
    """

    picked = Signal(object)

    def __init__(self, parent: QWidget, background: BackgroundWork, found: Diagnosis) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Error Along the Model")
        self._errors = errors = found.node_errors
        nodes = [entry.node for entry in errors]
        self._current = nodes.index(found.node) if found.node in nodes else _largest_step(errors)
        self.view: Any = None
        self.label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self._column = column(QLabel(_HOW_TO_READ, wordWrap=True), self.label, buttons, margin=8)
        self.setLayout(self._column)
        self.addAction("", Qt.Key.Key_Left, lambda: self.pick(self._current - 1))
        self.addAction("", Qt.Key.Key_Right, lambda: self.pick(self._current + 1))
        self.resize(720, 400)
        plots.when_ready(background, self._build)

    def pick(self, number: int) -> None:
        self._current = min(max(number, 0), len(self._errors) - 1)
        self._draw()
        self.picked.emit(self._errors[self._current])

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._draw()

    def _build(self) -> None:
        import pyqtgraph

        view = self.view = pyqtgraph.PlotWidget(enableMenu=False)
        view.setAccessibleName("Relative error by node")
        view.setLabel("bottom", "nodes that give floats, in order")
        view.setLabel("left", "relative error")
        view.setMouseEnabled(x=True, y=False)
        self._column.insertWidget(1, view, stretch=1)
        self._draw()

    def _draw(self) -> None:
        if getattr(self, "view", None) is None:
            return
        import pyqtgraph

        view, accent = self.view, theme.colour("accent")
        powers = [math.log10(entry.error) for entry in self._errors if entry.error]
        # An error of 0 has no logarithm, and gets a row of its own below the others.
        zero, top = math.floor(min(powers, default=-7)) - 1, math.ceil(max(powers, default=-7))
        heights = [math.log10(entry.error) if entry.error else zero for entry in self._errors]
        numbers = list(range(1, len(heights) + 1))
        view.clear()
        plots.apply_theme(view, view.getAxis("left"), view.getAxis("bottom"))
        ticks = [(zero, "0"), *((power, f"1e{power}") for power in range(zero + 1, top + 1))]
        view.getAxis("left").setTicks([ticks])
        spacing = 10 ** max(math.ceil(math.log10(len(numbers) / 15)), 0)
        view.getAxis("bottom").setTickSpacing(levels=[(spacing, 0)])
        view.setYRange(zero, top, padding=0.08)
        curve = view.plot(
            numbers, heights, pen=accent, symbolBrush=accent, symbolPen=None, symbolSize=7
        )
        curve.sigPointsClicked.connect(lambda _, points: self.pick(points[0].index()))
        at = {"x": [numbers[self._current]], "y": [heights[self._current]]}
        view.addItem(pyqtgraph.ScatterPlotItem(size=18, pen=theme.colour("text"), brush=None, **at))
        entry = self._errors[self._current]
        self.label.setText(f"After the {entry.node.op} node {entry.node.name}: {entry.error:.2g}")


def _largest_step(errors: Sequence[NodeError]) -> int:
    before = [0.0, *(entry.error for entry in errors)]
    return max(range(len(errors)), key=lambda number: errors[number].error - before[number])
