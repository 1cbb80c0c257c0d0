from itertools import combinations

import networkx as nx
import numpy as np
import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests import graphs
from workbench.analysis.graphs import layout
from workbench.analysis.graphs.changes import GraphDiff, graph_diff_of
from workbench.analysis.graphs.diagram import drawing_of
from workbench.analysis.graphs.drawing import LAYOUTS, DrawingOptions, draw
from workbench.analysis.graphs.exports import export
from workbench.analysis.graphs.layout import pieces
from workbench.analysis.graphs.layout.geometry import LayoutInput
from workbench.analysis.graphs.layout.pieces import LayoutPiece, with_dot
from workbench.model.errors import UserError
from workbench.model.graph import Graph, GraphNode

EVERYTHING = DrawingOptions(plumbing=True, all_closed=False)


def _frames(drawing):
    return np.frombuffer(drawing.frames, np.float32).reshape(-1, 4)


def _overlaps(frames):
    before = (frames[:, None, :2] < frames[None, :, 2:] - 0.5).all(axis=2)
    return int((before & before.T).sum()) - len(frames)


def _touches(point, frame):
    return (frame[:2] - 3 <= point).all() and (point <= frame[2:] + 3).all()


def _check(drawing):
    """No boxes overlap, and each edge runs between its boxes, or from a stub of its source."""
    frames = _frames(drawing)
    assert not _overlaps(frames)
    stubs = [(box.ref, frames[n]) for n, box in enumerate(drawing.boxes) if box.kind == "stub"]
    for link, route in zip(drawing.links, graphs.routes_of(drawing), strict=True):
        for end, point in ((link.source, route[0]), (link.target, route[-1])):
            places = [frames[end], *(f for ref, f in stubs if ref == drawing.boxes[end].ref)]
            assert any(_touches(point, place) for place in places)


def test_a_transformer_in_pieces_crosses_as_little_as_in_one(printed, monkeypatch):
    monkeypatch.setattr(layout.layered, "_LARGEST_PIECE", 80)
    drawing = draw(None, printed["input"], "main", EVERYTHING)
    _check(drawing)
    frames, routes = _frames(drawing), graphs.routes_of(drawing)
    edges = [(link.source, link.target) for link in drawing.links]
    assert all(frames[a, 3] < frames[b, 1] for a, b in edges)
    for ends, route in zip(edges, routes, strict=True):
        points = graphs.sampled(route)[:, None]
        inside = ((frames[:, :2] + 2 < points) & (points < frames[:, 2:] - 2)).all(axis=2)
        assert set(np.flatnonzero(inside.any(axis=0))) <= set(ends)
    whole, _ = with_dot(LayoutPiece(tuple(box.size for box in drawing.boxes), (), tuple(edges)))
    assert graphs.crossings(routes, edges) <= 1.2 * graphs.crossings(whole.routes, edges)


def test_pieces_that_differ_only_in_widths_share_a_layout_and_keep_their_rims(monkeypatch):
    calls = []
    monkeypatch.setattr(pieces, "with_dot", lambda piece: calls.append(piece) or with_dot(piece))
    edges = ((0, 1), (0, 2), (1, 3), (2, 3))
    alike = [
        LayoutPiece(tuple((width, 30) for width in widths), (0, 1, 1, 2), edges)
        for widths in ((200, 40, 200, 40), (40, 200, 40, 200))
    ]
    for piece, (placement, _) in zip(alike, pieces.place_all(alike), strict=True):
        for (a, b), route in zip(edges, placement.routes, strict=True):
            for box, point in ((a, route[0]), (b, route[-1])):
                offsets = np.abs(np.subtract(point, placement.centres[box]))
                assert max(offsets - np.divide(piece.sizes[box], 2)) == pytest.approx(0, abs=1.5)
    assert len(calls) == 1


def test_crossings_are_counted():
    routes = [[(a, 0), (a, 4), (b, 5), (b, 10)] for a, b in ((0, 10), (9, 0), (20, 20))]
    assert graphs.crossings(routes, [(0, 1), (2, 3), (4, 5)]) == 1


@pytest.mark.parametrize(("count", "width"), [(260, 6), (1500, 300)])
def test_a_graph_with_no_cut_points_is_laid_out(count, width):
    drawing = draw(None, graphs.mesh(count, width), "main", EVERYTHING)
    assert len(drawing.boxes) >= count
    _check(drawing)


def test_a_mask_for_every_layer_gets_stubs():
    lines = ["v0 = R.exp(x)"]
    lines += [f"v{n} = R.add(v{n - 1}, {'x' if n == 1 else 'mask'})" for n in range(1, 80)]
    module = graphs.written(main=graphs.function(lines, "x mask"))
    drawing = draw(None, module, "main", EVERYTHING)
    _check(drawing)
    assert {box.lines for box in drawing.boxes if box.kind == "stub"} == {("↑ mask",)}
    assert np.ptp(_frames(drawing)[:, 0]) < 2000


@settings(max_examples=30)
@given(st.integers(0, 14), st.data(), st.booleans())
def test_any_graph_is_laid_out_even_with_cycles(count, data, sideways):
    pairs = [*combinations(range(count), 2), *((n, n) for n in range(count))]
    chosen = data.draw(st.lists(st.sampled_from(pairs), unique=True)) if count else []
    edges = [pair[:: data.draw(st.sampled_from([1, -1]))] for pair in chosen]
    placed = layout.arrange("layered", LayoutInput([(60, 30)] * count, edges), sideways)
    centres = np.reshape(placed.centres, (-1, 2))
    frames = np.hstack([centres - (30, 15), centres + np.array((30, 15))])
    assert not _overlaps(frames)
    for (a, b), route in zip(edges, placed.routes, strict=True):
        assert _touches(route[0], frames[a]) and _touches(route[-1], frames[b])


@pytest.mark.parametrize("style", LAYOUTS[1:])
def test_networkx_layouts_spread_the_boxes(printed, style):
    drawing = draw(None, printed["FuseOps"], "main", DrawingOptions(style))
    assert np.isfinite(_frames(drawing)).all()
    assert _overlaps(_frames(drawing)) <= len(drawing.boxes) // 4


def test_a_layout_refuses_more_than_it_can_take():
    with pytest.raises(UserError, match="spring layout takes up to 499"):
        draw(None, graphs.mesh(600, 3), "main", DrawingOptions("spring", all_closed=False))


def test_repeated_layers_start_folded_and_open_level_by_level(printed):
    def folds(**options):
        drawing = draw(None, printed["input"], "main", DrawingOptions(**options))
        assert set(drawing.homes) == set(range(len(drawing.graph_diff.after.nodes)))
        return {box.fold: box.lines[0] for box in drawing.boxes if box.fold}

    ((key, title),) = folds().items()
    assert title == "3 more repeats of 29 ops"
    assert list(folds(closed={key: False}).values()) == [f"repeat {n} of 4" for n in (2, 3, 4)]
    assert not folds(all_closed=False)
    last = len(printed["input"].graph("main").nodes) - 3
    assert list(folds(reveal=last).values()) == ["repeat 2 of 4", "repeat 3 of 4"]


def test_a_layer_that_a_pass_treated_differently_is_not_folded_away():
    lines = [f"v{n + 1} = R.{('exp', 'sin', 'cos', 'tan', 'abs')[n % 5]}(v{n})" for n in range(200)]
    before = graphs.written(main=graphs.function(lines, "v0"))
    lines[101] = "v102 = R.log(v101)"
    drawing = draw(
        before, graphs.written(main=graphs.function(lines, "v0")), "main", DrawingOptions()
    )
    assert len(drawing.boxes) < 30
    assert [box.lines[::2] for box in drawing.boxes if box.mark] == [("log", "was sin")]


def test_a_long_graph_that_never_repeats_is_folded_in_parts():
    names = [f"op{'abcdefghijklmnopqrstuvwxyz'[n % 26] * (n // 26 + 1)}" for n in range(400)]
    lines = [f"v{n + 1} = R.{name}(v{n})" for n, name in enumerate(names)]
    drawing = draw(
        None, graphs.written(main=graphs.function(lines, "v0")), "main", DrawingOptions()
    )
    assert 8 <= sum(box.kind == "fold" for box in drawing.boxes) == len(drawing.boxes) - 2


def test_nested_blocks_of_any_dialect_fold_into_their_holder():
    nodes = [
        GraphNode("input", "input", name="x"),
        GraphNode("loop", "prim::Loop", operands=(0,)),
        GraphNode("branch", "prim::If", parent=1, operands=(0,)),
        GraphNode("op", "aten::relu", parent=2, operands=(0,)),
        GraphNode("op", "aten::tanh", parent=2, operands=(3,)),
        GraphNode("output", "return", operands=(4,)),
    ]
    graph_diff = GraphDiff(after=Graph("dataflow", nodes))
    whole = drawing_of(graph_diff, DrawingOptions(), {})
    _check(whole)
    assert [(k.source, k.target) for k in whole.links if k.relation == "holds"] == [(1, 2), (2, 3)]
    folded = drawing_of(graph_diff, DrawingOptions(closed={whole.boxes[1].within: True}), {})
    assert [box.lines[-1] for box in folded.boxes] == ["x", "3 nodes folded", "return"]
    assert [(link.source, link.target) for link in folded.links] == [(0, 1), (1, 2)]


def test_focus_keeps_a_nodes_ancestors_and_descendants(printed):
    nodes = printed["input"].graph("main").nodes
    softmax = [i for i, node in enumerate(nodes) if node.op == "nn.softmax"][2]
    drawing = draw(None, printed["input"], "main", DrawingOptions(focus=softmax, reach=2))
    expected = ["matmul", "multiply", "nn.softmax", "matmul", "permute_dims"]
    assert [box.lines[0] for box in drawing.boxes] == expected


def test_lowering_leaves_the_picture_as_it_was(printed):
    fused, planned = (
        draw(None, printed[name], "main", DrawingOptions())
        for name in ("FuseTIR", "StaticPlanBlockMemory")
    )
    assert [box.lines for box in fused.boxes] == [box.lines for box in planned.boxes]
    olds, news = ({replace(link, ends=None) for link in d.links} for d in (fused, planned))
    assert olds == news


def test_a_kernels_nests_stand_in_the_order_that_they_run(printed):
    drawing = draw(None, printed["LegalizeOps"], "softmax", DrawingOptions())
    _check(drawing)
    tops = [_frames(drawing)[n, 1] for n, box in enumerate(drawing.boxes) if box.kind == "loop"]
    assert drawing.sideways and len(tops) == 4 and tops == sorted(tops)
    assert {link.relation for link in drawing.links} == {"holds", "reads", "writes"}


def test_graphml_and_dot_hold_the_whole_graph(printed, tmp_path):
    graph_diff = graph_diff_of(printed["AnnotateTIROpPattern"], printed["FuseOps"], "main")
    export(graph_diff, False, str(tmp_path / "é.graphml"))
    export(graph_diff, True, str(tmp_path / "é.dot"))
    edges = {(f"n{a}", f"n{b}") for a, b, _ in graph_diff.after.edges()}
    dot = nx.nx_agraph.from_agraph(pygraphviz.AGraph(string=(tmp_path / "é.dot").read_text()))
    for read in (nx.read_graphml(tmp_path / "é.graphml"), dot):
        assert {edge for edge in read.edges() if "old" not in "".join(edge)} == edges
        for index, node in enumerate(graph_diff.after.nodes):
            said = read.nodes[f"n{index}"]
            assert (said["op"], said["type"], int(said["line"])) == (node.op, node.type, node.line)
        assert "fused" in dict(read.nodes(data="change")).values()


def test_exported_text_stays_text(tmp_path):
    call = r'a = R.call_packed("<b>\"]; x -> y [\\\x01&", x)'
    graph_diff = graph_diff_of(None, graphs.written(main=graphs.function([call])), "main")
    export(graph_diff, False, str(tmp_path / "g.graphml"))
    export(graph_diff, True, str(tmp_path / "g.dot"))
    assert nx.read_graphml(tmp_path / "g.graphml").nodes["n1"]["op"] == '<b>"]; x -> y [\\\ufffd&'
    assert pygraphviz.AGraph(str(tmp_path / "g.dot")).nodes() == ["n0", "n1", "n2"]
