"""A graph as it is seen: which boxes there are, what they say, and where they and their edges lie.

Lengths are in pixels at full size. Text is set in a fixed-width font, so no font is needed here.
"""

from typing import Literal

from msgspec import Struct

from workbench.analysis.fusion.on_graphs import NodeFusion, node_fusions
from workbench.analysis.garbage_collection import collector_paused
from workbench.analysis.graphs.changes import GraphDiff, Mark, Ref, graph_diff_of
from workbench.analysis.graphs.modules import PrintedModule
from workbench.model.graph import GraphNode, Kind, Relation

CHARACTER = 7.0
LINE = 15.0
PADDING = 6.0

LAYOUTS = ("layered", "multipartite", "spring", "forceatlas2", "circular", "spiral")
"""The first is made with dot. The others are networkx's."""


class DrawingOptions(Struct, frozen=True):
    """The options that decide which parts of a graph are drawn.

    `closed` says of some folds, by key, whether they are; `all_closed` answers for the rest,
    if it is set. The folds around `reveal` are opened. With a `focus`, only the nodes within
    `reach` edges of that one are drawn.
    """

    layout: str = LAYOUTS[0]
    plumbing: bool = False
    all_closed: bool | None = None
    closed: dict[str, bool] = {}
    reveal: Ref | None = None
    focus: Ref | None = None
    reach: int = 2


class Box(Struct, frozen=True, array_like=True, gc=False):
    """One box of a drawing: a node, a closed fold or a stub.

    `ref` is its node, or the first in its fold. A stub repeats a far box's name near a user.

    `fold` is the key of the closed fold that it is, and `within` of the innermost open one.
    A fold that one node holds, as a loop does its body, has that node's kind.

    `note` stands at the right of the first line. `group` is its fused group, if it is in one.
    """

    ref: Ref
    kind: Kind | Literal["fold", "stub"]
    lines: tuple[str, ...]
    mark: Mark | None = None
    callee: str = ""
    fold: str | None = None
    within: str | None = None
    note: str = ""
    group: int | None = None

    @property
    def size(self) -> tuple[float, float]:
        rim = PADDING / 2 if self.kind == "stub" else PADDING
        heading = len(self.lines[0]) + len(self.note) + 2 if self.note else 0
        width = max(heading, *map(len, self.lines)) * CHARACTER + 3 * PADDING
        return width, len(self.lines) * LINE + 2 * rim


def caption(node: GraphNode) -> str:
    """A node's label: a value's name, a loop's or block's title and name, or else the title."""
    if node.kind in ("input", "buffer"):
        return node.name or node.op
    return f"{node.op} {node.name}".strip() if node.kind in ("loop", "block") else node.title


class DrawnEdge(Struct, frozen=True, array_like=True, gc=False):
    """An edge between two boxes of a drawing. `ends` are the nodes that it joins."""

    source: int
    target: int
    relation: Relation
    ends: tuple[Ref, Ref]
    removed: bool = False
    both_ways: bool = False


class Drawing(Struct, frozen=True):
    """A graph that is laid out: its boxes, its edges and their positions.

    `homes` gives the box that is, holds or stands for each node that is in view.

    `frames` has each box's left, top, right and bottom, as float32. `curves` has four points for
    each cubic curve, and `bounds`, as int32, where each link's curves start and the last ends.
    `opened` lists the folds that were opened to reveal a node. `sideways` is read from the left.
    `fusions` has the nodes with a pattern kind or a fused group.
    """

    graph_diff: GraphDiff = GraphDiff()
    boxes: list[Box] = []
    links: list[DrawnEdge] = []
    homes: dict[Ref, int] = {}
    frames: bytes = b""
    curves: bytes = b""
    bounds: bytes = bytes(4)
    opened: list[str] = []
    sideways: bool = False
    fusions: dict[Ref, NodeFusion] = {}


def draw(
    before: PrintedModule | None,
    after: PrintedModule | None,
    function: str | None,
    options: DrawingOptions,
    fuse_ops: tuple[PrintedModule, PrintedModule] | None = None,
) -> Drawing:
    """Of `graph_diff_of` these. `fuse_ops` is as `node_fusions` takes it, for the later module.

    It loads Graphviz, so the window calls it only through an AnalysisProcess.
    """
    from workbench.analysis.graphs.diagram import drawing_of

    with collector_paused():
        graph_diff, fusions = graph_diff_of(before, after, function), {}
        if function and graph_diff.form == "dataflow" and (latest := after or before):
            found = node_fusions(latest, function, fuse_ops)
            fusions = {index if after else ~index: fusion for index, fusion in found.items()}
        return drawing_of(graph_diff, options, fusions)
