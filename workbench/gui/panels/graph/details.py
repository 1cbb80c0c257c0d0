"""The pane beside the graph: all about the selected node, or else about the graph."""

import html
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QEvent, QUrl, Signal
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QFrame, QTextBrowser

from workbench.analysis.graphs.changes import PLUMBING, Change, Ref
from workbench.analysis.graphs.drawing import caption
from workbench.analysis.graphs.lineage import Holder
from workbench.gui import theme
from workbench.gui.graphs import looks
from workbench.gui.graphs.canvas import Canvas
from workbench.gui.panels.graph.follower import Follower, Stop
from workbench.model import wording
from workbench.model.graph import Node

_MOST_LISTED = 12
_LONGEST_NAME = 22
_VALUES = ("input", "buffer", "constant", "loop", "block", "function")
_HEADINGS = {
    "dataflow": ("Takes", "Used by"),
    "loops": ("Reads", "Accessed by"),
    "calls": ("Called by", "Calls"),
}


class Details(QTextBrowser):
    """`visited` carries a Stop of the lineage, and the Holder whose callee to open, or None."""

    visited = Signal(object, object)

    def __init__(self, canvas: Canvas, follower: Follower) -> None:
        super().__init__()
        self._canvas, self._follower = canvas, follower
        self._links: list[Callable[[], object]] = []
        self._here: Stop | None = None
        self.setAccessibleName("Node details")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setOpenLinks(False)
        self.zoomOut()
        self.anchorClicked.connect(self._activate)

    def refresh(self, here: Stop | None) -> None:
        """`here` is the stop of the lineage that is on show."""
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
        canvas, subject = self._canvas, self._canvas.subject
        hidden = () if canvas.options.plumbing else PLUMBING
        refs = [ref for ref in subject.refs() if subject.node(ref).kind not in hidden]
        parts = [f"<b>{wording.plural(len(refs), 'node')}</b>"]
        marked = [ref for ref in refs if ref in subject.changes]
        for mark, count in Counter(subject.changes[ref].mark for ref in marked).most_common():
            own = [ref for ref in marked if subject.changes[ref].mark == mark]
            sources = sum(len(subject.changes[ref].sources) for ref in own)
            text = f"{count:,} {mark}" + f", from {sources:,} ops" * (mark == "fused")
            colour = looks.rim(looks.Look[mark.upper()]).name()
            sign = f'<b style="color: {colour}">{looks.SIGNS[mark]}</b>'
            parts.append(f"{sign} {self._link(text, partial(canvas.choose, own[0]))}")
        if unseen := len(subject.changes) - len(marked):
            changes = wording.plural(unseen, "change")
            parts.append(_muted(f"{changes} to constants and bookkeeping. Press C to show them."))
        elif not marked and subject.before.nodes and subject.after.nodes:
            parts.append("No node has changed.")
        return [*parts, _muted("Select a node to see what it takes, and where it goes.")]

    def _node(self, ref: Ref) -> list[str]:
        canvas, subject = self._canvas, self._canvas.subject
        node = subject.node(ref)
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
        if change := subject.changes.get(ref):
            parts += self._change(change)
        takes, used = _HEADINGS[subject.form]
        parts += self._listed(takes, subject.operands(ref))
        parts += self._listed("Writes", [i if ref >= 0 else ~i for i in node.writes])
        return [part for part in parts + self._listed(used, subject.users(ref)) if part]

    def _change(self, change: Change) -> list[str]:
        olds = [self._canvas.subject.node(source) for source in change.sources]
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
            node = canvas.subject.node(ref)
            link = self._link(_short(node), partial(canvas.choose, ref))
            parts.append(f"{link} {_muted(node.type if node.kind in _VALUES else node.name)}")
        if len(every) > _MOST_LISTED:
            parts.append(_muted(f"and {len(every) - _MOST_LISTED:,} more"))
        return parts

    def _lineage(self) -> list[str]:
        follower, wanted = self._follower, self._canvas.wanted
        if not follower.origin or not wanted or follower.origin.function != wanted.function:
            return []
        parts = [_heading("Lineage")]
        if not follower.stops:
            return [*parts, _muted(follower.problem or "Following it through the run…")]
        rows: list[Stop] = []
        current = None
        for stop in follower.stops:
            if _gist(stop.holders) != (_gist(rows[-1].holders) if rows else []):
                rows.append(stop)
            if stop is self._here and rows:
                current = rows[-1]
        for stop in rows:
            said, here = _said(stop.holders), stop is current
            link = self._link(stop.side.point.label, partial(self.visited.emit, stop, None))
            parts.append(f"<b>▸ {link}</b> {_text(said)}" if here else f"{link} {_text(said)}")
        last = rows[-1].holders
        if len(last) == 1 and last[0].kernel:
            visit = partial(self.visited.emit, rows[-1], last[0])
            parts.append(self._link("Open its kernel", visit))
        if not all(holder.sure for stop in follower.stops for holder in stop.holders):
            parts.append(_muted("Unsure: no node there matches it exactly, so this is a guess."))
        return parts


def _gist(holders: list[Holder]) -> list[tuple[str, bool, bool]]:
    """A pass is listed only if it changes this."""
    return [(caption(holder.node), holder.kernel, holder.sure) for holder in holders]


def _said(holders: list[Holder]) -> str:
    names = [("kernel " * holder.kernel) + _short(holder.node) for holder in holders]
    text = " + ".join(names[:_MOST_LISTED]) + " + …" * (len(names) > _MOST_LISTED)
    return "gone" if not names else text if all(h.sure for h in holders) else f"{text} (unsure)"


def _short(node: Node) -> str:
    name = caption(node)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _text(text: str) -> str:
    return html.escape(text)


def _muted(text: str) -> str:
    colour = theme.colour("muted").name()
    return f'<span style="color: {colour}">{_text(text)}</span>' if text else ""


def _heading(text: str) -> str:
    return f'</p><p style="margin: 7px 0 2px 0"><b>{_muted(text)}</b>'
