"""The pane beside the graph: all about the selected node, or else about the graph."""

import html
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QEvent, QUrl, Signal
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QFrame, QTextBrowser

from workbench.analysis.graphs.changes import PLUMBING, NodeChange, Ref
from workbench.analysis.graphs.drawing import caption
from workbench.analysis.graphs.lineage import LineageNode
from workbench.gui import theme
from workbench.gui.graphs import looks
from workbench.gui.graphs.canvas import GraphCanvas
from workbench.gui.panels.graph.node_tracker import LineageStep, NodeTracker
from workbench.model import wording
from workbench.model.graph import GraphNode

_MOST_LISTED = 12
_LONGEST_NAME = 22
_VALUES = ("input", "buffer", "constant", "loop", "block", "function")
_HEADINGS = {
    "dataflow": ("Takes", "Used by"),
    "loops": ("Reads", "Accessed by"),
    "calls": ("Called by", "Calls"),
}


class NodeDetails(QTextBrowser):
    """The pane that describes the selected node, or else the graph.

    `visited` carries a Stop of the lineage, and the LineageNode whose callee to open, or None.
    """

    visited = Signal(object, object)

    def __init__(self, canvas: GraphCanvas, tracker: NodeTracker) -> None:
        super().__init__()
        self._canvas, self._follower = canvas, tracker
        self._links: list[Callable[[], object]] = []
        self._here: LineageStep | None = None
        self.setAccessibleName("Node details")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setOpenLinks(False)
        self.zoomOut()
        self.anchorClicked.connect(self._activate)

    def refresh(self, here: LineageStep | None) -> None:
        """`here` is the step of the lineage that is on show."""
        canvas, box, self._here = self._canvas, self._canvas.box, here
        if not canvas.ready and not canvas.hint:
            return
        self._links = []
        if canvas.hint:
            parts = []
        elif canvas.selected is not None:
            parts = self._node(canvas.selected)
        elif box:
            unfold = self._link("Unfold", canvas.toggle_fold)
            parts = [f"<b>{_text(box.lines[0])}</b>", *map(_text, box.lines[1:]), unfold]
        else:
            parts = [*self._summary(), *self._lineage()]
        self.setHtml("".join(f'<p style="margin: 0 0 2px 0">{part}</p>' for part in parts))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self.refresh(self._here)

    def _activate(self, url: QUrl) -> None:
        self._links[int(url.fragment())]()

    def _link(self, text: str, action: Callable[[], object]) -> str:
        self._links.append(action)
        return f'<a href="#{len(self._links) - 1}" style="text-decoration: none">{_text(text)}</a>'

    def _summary(self) -> list[str]:
        canvas, graph_diff = self._canvas, self._canvas.graph_diff
        hidden = () if canvas.options.plumbing else PLUMBING
        refs = [ref for ref in graph_diff.refs() if graph_diff.node(ref).kind not in hidden]
        parts = [f"<b>{wording.plural(len(refs), 'node')}</b>"]
        marked = [ref for ref in refs if ref in graph_diff.changes]
        for mark, count in Counter(graph_diff.changes[ref].mark for ref in marked).most_common():
            own = [ref for ref in marked if graph_diff.changes[ref].mark == mark]
            sources = sum(len(graph_diff.changes[ref].sources) for ref in own)
            text = f"{count:,} {mark}" + (f", from {sources:,} ops" if mark == "fused" else "")
            colour = looks.rim(looks.BoxStyle[mark.upper()]).name()
            sign = f'<b style="color: {colour}">{looks.SIGNS[mark]}</b>'
            parts.append(f"{sign} {self._link(text, partial(canvas.choose, own[0]))}")
        if unseen := len(graph_diff.changes) - len(marked):
            changes = wording.plural(unseen, "change")
            parts.append(_muted(f"{changes} to constants and bookkeeping. Press C to show them."))
        elif not marked and graph_diff.before.nodes and graph_diff.after.nodes:
            parts.append("No node has changed.")
        return [*parts, _muted("Select a node to see what it takes, and where it goes.")]

    def _node(self, ref: Ref) -> list[str]:
        canvas, graph_diff = self._canvas, self._canvas.graph_diff
        node = graph_diff.node(ref)
        parts = [f"<b>{_text(node.title)}</b>"]
        parts += [_text(": ".join(filter(None, [node.name, node.type])))]
        parts += [_muted(node.attributes[:400])]
        if share := canvas.scene.share(node.callee, node.op):
            calls = wording.plural(share.calls, "call")
            parts.append(f"{share.part:.1%} of the run time, in {calls}")
        if node.callee:
            link = self._link("Open", partial(canvas.opened.emit, node.callee))
            parts.append(f"{_muted(node.op)} {link}")
        parts += self._lineage()
        if change := graph_diff.changes.get(ref):
            parts += self._change(change)
        takes, used = _HEADINGS[graph_diff.form]
        parts += self._listed(takes, graph_diff.operands(ref))
        parts += self._listed("Writes", [i if ref >= 0 else ~i for i in node.writes])
        return [part for part in parts + self._listed(used, graph_diff.users(ref)) if part]

    def _change(self, change: NodeChange) -> list[str]:
        olds = [self._canvas.graph_diff.node(source) for source in change.sources]
        doubt = "" if change.sure else " (unsure)"
        if change.mark == "fused":
            return self._listed(f"Fused from{doubt}", change.sources)
        parts = [_heading(change.mark.title() + doubt), _text(change.what)]
        for old in olds:
            was = ", ".join(
                filter(None, [f"{old.op} {old.callee}".strip(), old.type, old.attributes[:200]])
            )
            parts.append(_muted(f"was {was}"))
        return parts

    def _listed(self, heading: str, refs: Iterable[Ref]) -> list[str]:
        canvas, every = self._canvas, list(dict.fromkeys(refs))
        parts = [_heading(heading)] if every else []
        for ref in every[:_MOST_LISTED]:
            node = canvas.graph_diff.node(ref)
            link = self._link(_short(node), partial(canvas.choose, ref))
            parts.append(f"{link} {_muted(node.type if node.kind in _VALUES else node.name)}")
        if len(every) > _MOST_LISTED:
            parts.append(_muted(f"and {len(every) - _MOST_LISTED:,} more"))
        return parts

    def _lineage(self) -> list[str]:
        tracker, wanted = self._follower, self._canvas.wanted
        if not tracker.origin or not wanted or tracker.origin.function != wanted.function:
            return []
        parts = [_heading("Lineage")]
        if not tracker.lineage_steps:
            return [*parts, _muted(tracker.problem or "Following it through the run…")]
        rows: list[LineageStep] = []
        current = None
        for step in tracker.lineage_steps:
            if _gist(step.holders) != (_gist(rows[-1].holders) if rows else []):
                rows.append(step)
            if step is self._here and rows:
                current = rows[-1]
        for step in rows:
            said, here = _said(step.holders), step is current
            link = self._link(step.side.point.label, partial(self.visited.emit, step, None))
            parts.append(f"<b>▸ {link}</b> {_text(said)}" if here else f"{link} {_text(said)}")
        last = rows[-1].holders
        if len(last) == 1 and last[0].kernel:
            visit = partial(self.visited.emit, rows[-1], last[0])
            parts.append(self._link("Open its kernel", visit))
        if not all(holder.sure for step in tracker.lineage_steps for holder in step.holders):
            parts.append(_muted("Unsure: no node there matches it exactly, so this is a guess."))
        return parts


def _gist(holders: list[LineageNode]) -> list[tuple[str, bool, bool]]:
    """A pass is listed only if it changes this."""
    return [(caption(holder.node), holder.kernel, holder.sure) for holder in holders]


def _said(holders: list[LineageNode]) -> str:
    names = [("kernel " if holder.kernel else "") + _short(holder.node) for holder in holders]
    text = " + ".join(names[:_MOST_LISTED]) + (" + …" if len(names) > _MOST_LISTED else "")
    return "gone" if not names else text if all(h.sure for h in holders) else f"{text} (unsure)"


def _short(node: GraphNode) -> str:
    name = caption(node)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _text(text: str) -> str:
    return html.escape(text)


def _muted(text: str) -> str:
    colour = theme.colour("muted").name()
    return f'<span style="color: {colour}">{_text(text)}</span>' if text else ""


def _heading(text: str) -> str:
    return f'</p><p style="margin: 7px 0 2px 0"><b>{_muted(text)}</b>'
