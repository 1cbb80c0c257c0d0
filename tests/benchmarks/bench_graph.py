"""Layout and painting of large graphs.

The graphs are `main` of the seeded transformer, as TVM prints it, with every constant drawn and
nothing folded. As in MiniLM, an attention mask feeds every layer, which is what makes dot slow;
the same limits hold without one. A layout is timed from boxes and edges to places and routes.
The baseline is one call of dot on the same boxes and edges, with the same settings, in a process
that is stopped at 60 s. Crossings are counted between the routes of edges that have no box in
common.

A transformer's pieces repeat, and each distinct one is laid out once. So each ratio is also given
for boxes of random widths, as if no two layers had the same labels, and for all the work of a
drawing. The graph with no cut points is a mesh 12 boxes wide in which each takes two from the three
rows above.

The graph after memory planning is timed from printed text to the first drawing, in CPU time: by
itself, and as the diff of StaticPlanBlockMemory.

A frame is one repaint at 1000x700 with all nodes in view. The baseline is a QGraphicsView with a
stock rectangle item for each box and a path item for each edge, and no text. A deep model in
full view is a sliver, so the frame is also timed on the spiral layout, which fills the view.
"""

import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainterPath
from PySide6.QtWidgets import QApplication, QGraphicsScene, QGraphicsView

from tests import graphs, models
from tests.benchmarks.figures import Figure, medians
from workbench.analysis.analysis_process import AnalysisProcess
from workbench.analysis.graphs import modules as printed_modules
from workbench.analysis.graphs.drawing import DrawingOptions, draw
from workbench.gui.graphs.scene import GraphScene
from workbench.gui.graphs.view import GraphView
from workbench.model import wording
from workbench.runner.limits import Interrupted

ROUNDS = 5
DOT_LIMIT = 60.0
LAYERS = {500: 11, 2_000: 43, 20_000: 426}
EVERYTHING = DrawingOptions(plumbing=True, all_closed=False)
BEFORE_PLANNING = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR", "ToNonDataflow")
BEFORE_PLANNING += ("RemovePurityChecking", "CallTIRRewrite")
SPAWN = multiprocessing.get_context("spawn")


def measure():
    # This process paints, so it must not load Graphviz.
    with ProcessPoolExecutor(1, SPAWN, max_tasks_per_child=1) as pool:
        modules = pool.submit(_transformers).result()
        yield from pool.submit(_layout_figures, modules, "with").result()
        maskless = pool.submit(_transformers, masked=False).result()
        yield from pool.submit(_layout_figures, maskless, "without").result()
        planned = pool.submit(_planned_transformers).result()
        yield from pool.submit(_planning_figures, planned).result()
    analysis_process = AnalysisProcess()
    try:
        yield from _without_cuts(analysis_process)
        for layout in ("layered", "spiral"):
            options = DrawingOptions(layout, plumbing=True, all_closed=False)
            yield _frame(
                layout, analysis_process.compute(draw, None, modules[20_000], "main", options)
            )
    finally:
        analysis_process.close()


def _transformers(masked=True):
    return {
        size: graphs.printed(models.transformer_module(layers, 4, 8, 2, masked))
        for size, layers in LAYERS.items()
    }


def _planned_transformers():
    """By the number of layers, the modules before and after StaticPlanBlockMemory."""
    from tvm import relax

    made = {}
    for layers in (32, 320):
        module = models.transformer_module(layers, 4, 8, 2, masked=True)
        for name in BEFORE_PLANNING:
            module = getattr(relax.transform, name)()(module)
        planned = relax.transform.StaticPlanBlockMemory()(module)
        made[layers] = graphs.printed(module), graphs.printed(planned)
    return made


def _planning_figures(planned):
    def first_drawing(layers, is_diff):
        before, after = planned[layers]
        printed_modules._read.cache_clear()
        began = time.process_time()
        draw(before if is_diff else None, after, "main", DrawingOptions())
        return time.process_time() - began

    figures = []
    for name, is_diff in (("graph after memory planning", False), ("  as a diff", True)):
        first_drawing(32, is_diff)
        times = medians({n: partial(first_drawing, n, is_diff) for n in planned}, ROUNDS)
        ratio, detail = times[320] / times[32], _both(times[320], times[32])
        figures.append(Figure(f"{name}, 320 layers over 32", ratio, 11, detail))
    return figures


def _layout_figures(modules, mask):
    drawings = {n: draw(None, module, "main", EVERYTHING) for n, module in modules.items()}
    shapes = {size: _boxes_and_edges(drawing) for size, drawing in drawings.items()}
    small, middle, large = (f"{len(shapes[size][0]):,} nodes" for size in LAYERS)
    contestants = {}
    for size in (2_000, 20_000):
        sizes, edges = shapes[size]
        widths = random.Random(size)
        unlike = [(width + widths.randrange(40), height) for width, height in sizes]
        contestants["layout", size] = partial(_in_pieces, sizes, edges)
        contestants["unlike", size] = partial(_in_pieces, unlike, edges)
        contestants["drawing", size] = partial(draw, None, modules[size], "main", EVERYTHING)
    times = medians(contestants, ROUNDS)

    with SPAWN.Pool(1) as pool:
        theirs = graphs.crossings(pool.apply(_whole_dot, shapes[500])[1], shapes[500][1])
        times["dot"] = DOT_LIMIT
        with suppress(multiprocessing.TimeoutError):
            times["dot"] = pool.apply_async(_whole_dot, shapes[2_000]).get(DOT_LIMIT)[0]
    drawn = [(link.source, link.target) for link in drawings[500].links]
    own = graphs.crossings(graphs.routes_of(drawings[500]), drawn)

    def ratio(name, ours, baseline, at_most=None):
        detail = _both(times[ours], times[baseline])
        return Figure(name, times[ours] / times[baseline], at_most, detail)

    subject = f"{mask} an attention mask: layout of {middle}"
    return [
        ratio(f"{subject} over whole-graph dot", ("layout", 2_000), "dot", 0.05),
        ratio("  with boxes of random widths", ("unlike", 2_000), "dot", 0.05),
        ratio("  with networkx, folds and labels", ("drawing", 2_000), "dot"),
        Figure(f"crossings at {small} over dot's", own / max(theirs, 1), 1.2, f"{own} / {theirs}"),
        ratio(f"layout of {large} over {middle}", ("layout", 20_000), ("layout", 2_000), 12),
        ratio("  with boxes of random widths", ("unlike", 20_000), ("unlike", 2_000), 12),
        ratio("  with networkx, folds and labels", ("drawing", 20_000), ("drawing", 2_000), 12),
    ]


def _in_pieces(sizes, edges):
    from workbench.analysis.graphs import layout
    from workbench.analysis.graphs.layout import geometry

    layout.arrange("layered", geometry.LayoutInput(sizes, edges))


def _boxes_and_edges(drawing):
    """The graph before layout, in which each stub is the box that it stands for."""
    boxes = [box for box in drawing.boxes if box.kind != "stub"]
    numbers = {box.ref: number for number, box in enumerate(boxes)}
    ends = [numbers[box.ref] for box in drawing.boxes]
    return [box.size for box in boxes], [(ends[k.source], ends[k.target]) for k in drawing.links]


def _whole_dot(sizes, edges):
    from workbench.analysis.graphs.layout.pieces import LayoutPiece, with_dot

    began = time.perf_counter()
    placement, _ = with_dot(LayoutPiece(tuple(sizes), (), tuple(edges)))
    return time.perf_counter() - began, placement.routes


def _without_cuts(analysis_process):
    mesh = graphs.mesh(20_000, 12)
    began = time.perf_counter()
    drawing = analysis_process.compute(draw, None, mesh, "main", EVERYTHING).result()
    taken = time.perf_counter() - began
    yield Figure(f"layout of {len(drawing.boxes):,} nodes with no cut points", taken, unit=" s")

    future = analysis_process.compute(draw, None, mesh, "main", EVERYTHING)
    time.sleep(min(taken / 4, 2))
    began = time.perf_counter()
    analysis_process.stop()
    assert isinstance(future.exception(), Interrupted)
    yield Figure("cancelling that layout", time.perf_counter() - began, 1, unit=" s")


def _frame(layout, future):
    application = QApplication.instance() or QApplication([])
    drawing = future.result()
    ours = GraphView()
    ours.scene = GraphScene(drawing)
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
