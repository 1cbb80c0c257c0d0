"""A search box for a GraphCanvas. It also finds what is folded away."""

from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.analysis.graphs.changes import PLUMBING, GraphDiff, Ref
from workbench.gui.graphs.canvas import GraphCanvas
from workbench.gui.widgets.keys import bind_find
from workbench.gui.widgets.layouts import row
from workbench.gui.widgets.text import label


class GraphSearchBox(QWidget):
    """A search box for a graph.

    It marks the nodes that have every word in their op, name, type, attributes or change.
    """

    def __init__(self, canvas: GraphCanvas, scope: QWidget) -> None:
        super().__init__()
        self._canvas = canvas
        self._matches: list[Ref] = []
        self._texts: dict[Ref, str] = {}
        self._indexed: GraphDiff | None = None
        self.field = QLineEdit(placeholderText="Find a node", clearButtonEnabled=True)
        self.field.setAccessibleName("Find a node")
        self.field.setMaximumWidth(170)
        self.count = label(muted=True)
        self.setLayout(row(None, self.count, self.field))
        self.field.textChanged.connect(self._mark)
        bind_find(scope, self.field, self.step)
        canvas.changed.connect(self._mark)

    def step(self, way: int = 1) -> None:
        """Select the next match, going round at the end."""
        matches, selected = self._matches, self._canvas.selected
        if matches:
            here = matches.index(selected) if selected in matches else -1 if way > 0 else 0
            self._canvas.choose(matches[(here + way) % len(matches)])

    def _mark(self) -> None:
        canvas, words = self._canvas, self.field.text().lower().split()
        texts = self._index() if words and canvas.ready else {}
        self._matches = [ref for ref, text in texts.items() if all(word in text for word in words)]
        homes = canvas.scene.drawing.homes
        found = {homes[ref] for ref in self._matches if ref in homes}
        if found != canvas.scene.found:
            canvas.scene.found = found
            canvas.restyled.emit()
        if canvas.selected in self._matches:
            place = self._matches.index(canvas.selected) + 1
            self.count.setText(f"{place:,} of {len(self._matches):,}")
        else:
            self.count.setText(f"{len(self._matches):,} found" if words else "")

    def _index(self) -> dict[Ref, str]:
        graph_diff, hidden = (
            self._canvas.graph_diff,
            () if self._canvas.options.plumbing else PLUMBING,
        )
        if graph_diff is not self._indexed:
            self._indexed, self._texts = graph_diff, {}
            for ref in graph_diff.refs():
                node, change = graph_diff.node(ref), graph_diff.changes.get(ref)
                if node.kind not in hidden:
                    said = node.op, node.callee, node.name, node.type, node.attributes
                    self._texts[ref] = " ".join([*said, change.mark if change else ""]).lower()
        return self._texts
