"""Layout and painting of large graphs.

The graphs are `main` of the seeded transformer, as TVM prints it, with every constant drawn and
nothing folded. Our time is all that lies between the graph and its drawing: networkx, labels,
cutting, dot and joining. The baseline is one call of dot on the same boxes and edges, with the
same settings, in a process that is stopped at 60 s. Crossings are counted between the routes of
edges that have no box in common.

A transformer's pieces repeat, and each distinct one is laid out once. So growth is also given
for the same graphs with boxes of random widths, where none repeats. The graph with no cut points
is a mesh 12 boxes wide in which each takes two from the three rows above.

A frame is one repaint at 1000x700 with all nodes in view. The baseline is a QGraphicsView with a
stock rectangle item for each box and a path item for each edge, and no text. A deep model in
full view is a sliver, so the frame is also timed on the spiral layout, which fills the view.
"""

import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainterPath
from PySide6.QtWidgets import QApplication, QGraphicsScene, QGraphicsView

from tests import graphs, models
from tests.benchmarks.figures import Figure, medians
from workbench.analysis.analyst import Analyst
from workbench.analysis.graphs.drawing import Options, draw
from workbench.gui.graphs.scene import Scene
from workbench.gui.graphs.view import GraphView
from workbench.model import wording
from workbench.runner.task import Interrupted

ROUNDS = 5
DOT_LIMIT = 60.0
LAYERS = {500: 11, 2_000: 44, 20_000: 435}
EVERYTHING = Options(plumbing=True, all_closed=False)
SPAWN = multiprocessing.get_context("spawn")


def measure():
    # This process paints, so it must not load Graphviz.
    with ProcessPoolExecutor(1, SPAWN) as pool:
        modules = pool.submit(_transformers).result()
        yield from pool.submit(_layout_figures, modules).result()
    analyst = Analyst()
    try:
        yield from _without_cuts(analyst)
        for layout in ("layered", "spiral"):
            options = Options(layout, plumbing=True, all_closed=False)
            yield _frame(layout, analyst.compute(draw, None, modules[20_000], "main", options))
    finally:
        analyst.close()


def _transformers():
    return {n: graphs.printed(models.transformer_module(k, 4, 8, 2)) for n, k in LAYERS.items()}


def _layout_figures(modules):
    from workbench.analysis.graphs import layout
    from workbench.analysis.graphs.layout import geometry

    def ours(size):
        return draw(None, modules[size], "main", EVERYTHING)

    drawings = {size: ours(size) for size in modules}
    shapes = {size: _boxes_and_edges(drawing) for size, drawing in drawings.items()}
    counts = {size: f"{len(drawing.boxes):,} nodes" for size, drawing in drawings.items()}
    times = medians({size: lambda size=size: ours(size) for size in (2_000, 20_000)}, ROUNDS)

    with SPAWN.Pool(1) as pool:
        theirs = graphs.crossings(pool.apply(_whole_dot, shapes[500])[1], shapes[500][1])
        whole, note = DOT_LIMIT, ", stopped"
        with suppress(multiprocessing.TimeoutError):
            whole, note = pool.apply_async(_whole_dot, shapes[2_000]).get(DOT_LIMIT)[0], ""
    own = graphs.crossings(graphs.routes_of(drawings[500]), shapes[500][1])

    def unlike(size):
        sizes, edges = shapes[size]
        widths = random.Random(size)
        figure = geometry.Figure([(w + widths.randrange(40), h) for w, h in sizes], edges)
        return lambda: layout.arrange("layered", figure)

    varied = medians({size: unlike(size) for size in (2_000, 20_000)}, 3)
    return [
        Figure(
            f"layout of {counts[2_000]} over whole-graph dot",
            times[2_000] / whole,
            0.05,
            f"{_both(times[2_000], whole)}{note}",
        ),
        Figure(f"crossings at {counts[500]} over dot's", own / theirs, 1.2, f"{own} / {theirs}"),
        *(
            Figure(name, taken[20_000] / taken[2_000], 12, _both(taken[20_000], taken[2_000]))
            for name, taken in (
                (f"layout of {counts[20_000]} over {counts[2_000]}", times),
                ("the same with no two pieces alike", varied),
            )
        ),
    ]


def _boxes_and_edges(drawing):
    return [box.size for box in drawing.boxes], [(k.source, k.target) for k in drawing.links]


def _whole_dot(sizes, edges):
    from workbench.analysis.graphs.layout.pieces import Piece, with_dot

    began = time.perf_counter()
    placement, _ = with_dot(Piece(tuple(sizes), (), tuple(edges)))
    return time.perf_counter() - began, placement.routes


def _without_cuts(analyst):
    mesh = graphs.mesh(20_000, 12)
    began = time.perf_counter()
    drawing = analyst.compute(draw, None, mesh, "main", EVERYTHING).result()
    taken = time.perf_counter() - began
    yield Figure(f"layout of {len(drawing.boxes):,} nodes with no cut points", taken, unit=" s")

    future = analyst.compute(draw, None, mesh, "main", EVERYTHING)
    time.sleep(min(taken / 4, 2))
    began = time.perf_counter()
    analyst.stop()
    assert isinstance(future.exception(), Interrupted)
    yield Figure("cancelling that layout", time.perf_counter() - began, 1, unit=" s")


def _frame(layout, future):
    application = QApplication.instance() or QApplication([])
    drawing = future.result()
    ours = GraphView()
    ours.scene = Scene(drawing)
    items = QGraphicsScene()
    for left, top, right, bottom in ours.scene.frames.tolist():
        items.addRect(left, top, right - left, bottom - top, brush=Qt.GlobalColor.lightGray)
    for route in graphs.routes_of(drawing):
        path = QPainterPath(QPointF(*route[0]))
        for curve in np.reshape(route[1:], (-1, 6)).tolist():
            path.cubicTo(*curve)
        items.addPath(path)
    stock = QGraphicsView(items)
    for widget in (ours, stock):
        widget.resize(1000, 700)
        widget.show()
    application.processEvents()
    ours.fit()
    stock.fitInView(items.itemsBoundingRect(), Qt.AspectRatioMode.KeepAspectRatio)
    assert len(ours.scene.boxes_in(ours.camera.sight(ours.span))) == len(drawing.boxes)
    contestants = {"ours": ours.repaint, "stock": stock.viewport().repaint}
    medians(contestants, 1)
    times = medians(contestants, 9)
    for widget in (ours, stock):
        widget.close()
    name = f"frame with {len(drawing.boxes):,} nodes in view over stock items, {layout}"
    return Figure(name, times["ours"] / times["stock"], 0.1, _both(times["ours"], times["stock"]))


def _both(ours, baseline):
    return f"{wording.duration(ours)} / {wording.duration(baseline)}"
