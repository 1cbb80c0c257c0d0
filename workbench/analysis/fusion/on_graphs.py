"""Fusion as a graph shows it: pattern kinds and groups on nodes, and the reason for an edge."""

from msgspec import Struct

from workbench.analysis.fusion.explanation import FusionCall, FusionEdge, explain_function
from workbench.analysis.fusion.patterns import kernel_pattern
from workbench.analysis.graphs.lineage import trace
from workbench.analysis.graphs.modules import PrintedModule
from workbench.model.fuse_ops import FuseOpsSettings
from workbench.model.graph import Graph, GraphNode


class NodeFusion(Struct, frozen=True, array_like=True):
    """A node's pattern kind, and the number of the group that FuseOps puts it in."""

    pattern: str | None = None
    group: int | None = None


class EdgeQuestion(Struct, frozen=True):
    """An edge of a function in the snapshot `shown`, and the snapshots around FuseOps.

    The three are indexes into a list of snapshots. Either end may be several nodes.
    """

    function: str
    sources: list[int]
    targets: list[int]
    shown: int
    fuse_input: int
    fuse_output: int
    settings: FuseOpsSettings


class EdgeAnswer(Struct, frozen=True):
    """The edges of FuseOps's input that a graph's edge stands for, or a `note` on why none does."""

    edges: list[FusionEdge] = []
    note: str = ""


def node_fusions(
    module: PrintedModule, function: str, fuse_ops: tuple[PrintedModule, PrintedModule] | None
) -> dict[int, NodeFusion]:
    """By node. `fuse_ops` is the input and output of a FuseOps that was given this function."""
    nodes = module.graph(function).nodes
    groups = {}
    if fuse_ops:
        fusion = explain_function(*fuse_ops, function, FuseOpsSettings())
        groups = {call.line: call.group for call in fusion.calls}
        fused = (edge for edge in fusion.edges if edge.reason is None)
        groups |= {line: edge.producer.group for edge in fused for line in edge.via}
    found = {}
    for index, node in enumerate(nodes):
        kind = kernel_pattern(module, node.callee) if node.op.startswith("call_tir") else None
        group = None if node.kind == "constant" else groups.get(node.line)
        if kind is not None or group:
            found[index] = NodeFusion(None if kind is None else kind.label, group)
    return found


def explain_edge(modules: list[PrintedModule], question: EdgeQuestion) -> EdgeAnswer:
    """The calls at the two ends are followed to the nearer side of FuseOps."""
    function, shown = question.function, question.shown
    graph = modules[shown].graph(function)
    producers = _calls_reached(graph, question.sources, upward=True)
    consumers = _calls_reached(graph, question.targets, upward=False)
    if not producers or not consumers:
        return EdgeAnswer(note="Only calls fuse, and this edge does not join two calls.")
    before, after = modules[question.fuse_input], modules[question.fuse_output]
    if function not in before.functions:
        if function in after.functions:
            return EdgeAnswer(note=f"Fused: FuseOps made {function} from one group.")
        return EdgeAnswer(note=f"The input of FuseOps has no function {function}.")
    is_later = shown > question.fuse_input
    side = question.fuse_output if is_later else question.fuse_input
    path = modules[side : shown + 1][::-1] if is_later else modules[shown : side + 1]
    sources, targets = (_lines_at_end(path, function, ends) for ends in (producers, consumers))

    def line(call: FusionCall) -> int | None:
        return call.line_after if is_later else call.line

    edges = [
        edge
        for edge in explain_function(before, after, function, question.settings).edges
        if line(edge.producer) in sources and line(edge.consumer) in targets
    ]
    if not edges:
        return EdgeAnswer(note="An earlier pass removed or rewrote this edge before FuseOps ran.")
    if all(sources.values()) and all(targets.values()):
        return EdgeAnswer(edges)
    return EdgeAnswer(edges, "It is a guess that these are the same ops in the input of FuseOps.")


def _lines_at_end(path: list[PrintedModule], function: str, nodes: list[int]) -> dict[int, bool]:
    """Where nodes of the first snapshot stand in the last, and whether that is sure."""
    lines: dict[int, bool] = {}
    for index in nodes:
        for holder in trace(path, 0, function, index)[-1]:
            lines[holder.node.line] = holder.sure
    return lines


def _calls_reached(graph: Graph, starts: list[int], upward: bool) -> list[int]:
    """The nearest calls, past tuples, items and aliases."""
    neighbours: dict[int, list[int]] = {}
    for source, target, relation in graph.edges():
        if relation == "data":
            near, far = (target, source) if upward else (source, target)
            neighbours.setdefault(near, []).append(far)
    reached, calls = list(starts), []
    for index in reached:
        node = graph.nodes[index]
        if _hands_on(node):
            reached += [other for other in neighbours.get(index, ()) if other not in reached]
        elif node.kind in ("op", "call"):
            calls.append(index)
    return calls


def _hands_on(node: GraphNode) -> bool:
    return node.kind == "alias" or node.item is not None or node.op in ("tuple", "match_cast")
