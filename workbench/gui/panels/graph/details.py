"""The pane beside the graph: all about the selected node or edge."""

import html
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QEvent, QUrl, Signal
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QFrame, QTextBrowser

from workbench.analysis.graphs.changes import NodeChange, Ref
from workbench.analysis.graphs.drawing import caption
from workbench.analysis.graphs.lineage import LineageNode
from workbench.gui.graphs.canvas import GraphCanvas
from workbench.gui.panels.graph.edge_explainer import EdgeExplainer
from workbench.gui.panels.graph.node_tracker import LineageStep, NodeTracker
from workbench.gui.panels.graph.summary import muted
from workbench.model import wording
from workbench.model.building import is_build
from workbench.model.graph import GraphNode

_MOST_LISTED = 12
_LONGEST_NAME = 22
_VALUES = ("input", "buffer", "constant", "loop", "block", "function")
_IN_KERNELS = ("buffer", "loop", "block", "statement")
_HEADINGS = {
    "dataflow": ("Takes", "Used by"),
    "loops": ("Reads", "Accessed by"),
    "calls": ("Called by", "Calls"),
}


class NodeDetails(QTextBrowser):
    """The pane that describes the selected node or edge.

    `visited` carries a LineageStep, and the LineageNode whose callee to open, or None.
    `code_wanted` carries the name of a kernel.
    """

    visited = Signal(object, object)
    code_wanted = Signal(str)

    def __init__(self, canvas: GraphCanvas, tracker: NodeTracker, explainer: EdgeExplainer) -> None:
        super().__init__()
        self._canvas, self._tracker, self._explainer = canvas, tracker, explainer
        self._links: list[Callable[[], object]] = []
        self._here: LineageStep | None = None
        self.is_empty = True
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
        elif canvas.edge:
            parts = self._edge(*canvas.edge)
        elif box:
            unfold = self._link("Unfold", canvas.toggle_fold)
            parts = [f"<b>{_text(box.lines[0])}</b>", *map(_text, box.lines[1:]), unfold]
        else:
            parts = self._lineage()
        self.is_empty = not parts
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

    def _edge(self, source: Ref, target: Ref) -> list[str]:
        canvas, explainer = self._canvas, self._explainer
        nodes = [(ref, canvas.graph_diff.node(ref)) for ref in (source, target)]
        ends = [self._link(_short(node), partial(canvas.choose, ref)) for ref, node in nodes]
        parts = [f"<b>{' → '.join(ends)}</b>", _text(nodes[0][1].type)]
        if explainer.edge is None:
            return parts
        if explainer.answer is None:
            return [*parts, muted("Asking what FuseOps did…")]
        for edge in explainer.answer.edges[:_MOST_LISTED]:
            parts += [_heading("Not fused" if edge.reason else "Fused"), _text(edge.message)]
            producer, consumer = (
                f"{call.name} ({call.title}, {call.pattern or 'no pattern kind'})"
                for call in (edge.producer, edge.consumer)
            )
            parts.append(muted(f"In the input of FuseOps: {producer} → {consumer}"))
        return [*parts, _text(explainer.answer.note)]

    def _node(self, ref: Ref) -> list[str]:
        canvas, graph_diff = self._canvas, self._canvas.graph_diff
        node = graph_diff.node(ref)
        parts = [f"<b>{_text(node.title)}</b>"]
        parts += [_text(": ".join(filter(None, [node.name, node.type])))]
        parts += [muted(node.attributes[:400])]
        if fusion := canvas.scene.drawing.fusions.get(ref):
            parts.append(_text(f"Pattern kind: {fusion.pattern}" if fusion.pattern else ""))
            parts.append(f"FuseOps puts it in group {fusion.group}." if fusion.group else "")
        if share := canvas.scene.share(node.callee, node.op):
            calls = wording.plural(share.calls, "call")
            parts.append(f"{share.part:.1%} of the run time, in {calls}")
        if node.callee:
            link = self._link("Open", partial(canvas.opened.emit, node.callee))
            parts.append(f"{muted(node.op)} {link}")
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
            parts.append(muted(f"was {was}"))
        return parts

    def _listed(self, heading: str, refs: Iterable[Ref]) -> list[str]:
        canvas, every = self._canvas, list(dict.fromkeys(refs))
        parts = [_heading(heading)] if every else []
        for ref in every[:_MOST_LISTED]:
            node = canvas.graph_diff.node(ref)
            link = self._link(_short(node), partial(canvas.choose, ref))
            parts.append(f"{link} {muted(node.type if node.kind in _VALUES else node.name)}")
        if len(every) > _MOST_LISTED:
            parts.append(muted(f"and {len(every) - _MOST_LISTED:,} more"))
        return parts

    def _lineage(self) -> list[str]:
        tracker, wanted = self._tracker, self._canvas.wanted
        if not tracker.origin or not wanted or tracker.origin.function != wanted.function:
            return []
        parts = [_heading("Lineage")]
        if not tracker.lineage_steps:
            return [*parts, muted(tracker.problem or "Following it through the run…")]
        rows: list[LineageStep] = []
        current = None
        function = tracker.origin.function
        for step in tracker.lineage_steps:
            # TIR passes of a build see only the kernels. The function is back afterwards.
            if function not in step.side.listing and step is not tracker.lineage_steps[-1]:
                continue
            if _gist(step.holders) != (_gist(rows[-1].holders) if rows else []):
                rows.append(step)
            if step is self._here and rows:
                current = rows[-1]
        run = rows[-1].side.point.run
        is_built = is_build(run.project) and run.status == "ok"
        # The graph on show may be another: before FuseTIR, a kernel's name is a Relax function's.
        in_kernel = self._canvas.graph_diff.form == "loops" or any(
            holder.node.kind in _IN_KERNELS for step in rows for holder in step.holders
        )
        for step in rows:
            said, here = _said(step.holders), step is current
            if not step.holders and is_built and in_kernel and function in step.side.listing:
                said = "lowered with its kernel"
            link = self._link(step.side.point.label, partial(self.visited.emit, step, None))
            parts.append(f"<b>▸ {link}</b> {_text(said)}" if here else f"{link} {_text(said)}")
        last = rows[-1].holders
        if len(last) == 1 and last[0].kernel:
            visit = partial(self.visited.emit, rows[-1], last[0])
            parts.append(self._link("Open its kernel", visit))
        kernels = [function] if in_kernel else [h.node.callee for h in last if h.kernel]
        if is_built and len(kernels) == 1:
            parts.append(self._link("Open its code", partial(self.code_wanted.emit, kernels[0])))
        if not all(holder.sure for step in tracker.lineage_steps for holder in step.holders):
            parts.append(muted("Unsure: no node there matches it exactly, so this is a guess."))
        return parts


def _gist(holders: list[LineageNode]) -> list[tuple[str, bool, bool]]:
    """A summary of a lineage step. A pass is listed only if it changes this summary."""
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


def _heading(text: str) -> str:
    return f'</p><p style="margin: 7px 0 2px 0"><b>{muted(text)}</b>'
