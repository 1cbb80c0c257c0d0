"""The line under the graph: how many nodes it has, what changed, and what to do next."""

import html
from collections import Counter

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from workbench.analysis.graphs.changes import PLUMBING
from workbench.gui import theme
from workbench.gui.graphs import looks
from workbench.gui.graphs.canvas import GraphCanvas
from workbench.model import wording


class GraphSummary(QLabel):
    """A line that sums up the graph. A click on a kind of change selects its first node."""

    def __init__(self, canvas: GraphCanvas) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, margin=2, indent=4)
        self._canvas = canvas
        self._described: object = None
        self.setAccessibleName("Graph summary")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.linkActivated.connect(lambda ref: canvas.choose(int(ref)))
        canvas.changed.connect(self._refresh)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._described = None
            self._refresh()

    def _refresh(self) -> None:
        canvas = self._canvas
        if canvas.hint:
            self._described = None
            self.setText("&nbsp;")
        elif canvas.ready and canvas.scene is not self._described:
            self._described = canvas.scene
            self.setText(" &nbsp;·&nbsp; ".join(self._parts()))

    def _parts(self) -> list[str]:
        canvas, graph_diff = self._canvas, self._canvas.graph_diff
        hidden = () if canvas.options.plumbing else PLUMBING
        refs = [ref for ref in graph_diff.refs() if graph_diff.node(ref).kind not in hidden]
        parts = [wording.plural(len(refs), "node")]
        marked = [ref for ref in refs if ref in graph_diff.changes]
        for mark, count in Counter(graph_diff.changes[ref].mark for ref in marked).most_common():
            own = [ref for ref in marked if graph_diff.changes[ref].mark == mark]
            sources = sum(len(graph_diff.changes[ref].sources) for ref in own)
            text = f"{count:,} {mark}" + (f", from {sources:,} ops" if mark == "fused" else "")
            colour = looks.rim(looks.BoxStyle[mark.upper()]).name()
            sign = f'<b style="color: {colour}">{looks.SIGNS[mark]}</b>'
            parts.append(f'{sign} <a href="{own[0]}" style="text-decoration: none">{text}</a>')
        groups = {fusion.group for fusion in canvas.scene.drawing.fusions.values() if fusion.group}
        if groups:
            parts.append(f"FuseOps makes {wording.plural(len(groups), 'group')}")
        if unseen := len(graph_diff.changes) - len(marked):
            changes = wording.plural(unseen, "change")
            parts.append(muted(f"{changes} to constants and bookkeeping (press C)"))
        elif not marked and graph_diff.before.nodes and graph_diff.after.nodes:
            parts.append("No node has changed")
        return [*parts, muted("Select a node or an edge for details")]


def muted(text: str) -> str:
    """As HTML."""
    colour = theme.colour("muted").name()
    return f'<span style="color: {colour}">{html.escape(text)}</span>' if text else ""
