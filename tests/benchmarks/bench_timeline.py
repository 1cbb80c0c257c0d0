"""A frame of the timeline with 100,000 labelled spans, against one BarGraphItem per colour.

Both draw the same generated run, four passes deep with lengths spread over orders of magnitude,
at 1366x190 with every span in view. A frame nudges the time range and renders the whole widget,
axis included. The baseline has no labels, and loses spans narrower than a pixel. The zoomed
figure shows a two-thousandth of the run, where most of the room goes to labelled bars.
"""

import itertools
import random

from tests.benchmarks.figures import Figure, medians
from workbench.model.project import Project
from workbench.model.run import Run, Span

SPANS = 100_000


def generated_run(count):
    chance, run = random.Random(1), Run(Project(), status="ok")

    def add(parent, depth, start):
        index, end = len(run.spans), start + 1e-5 * chance.lognormvariate(0, 1.5)
        run.spans.append(None)
        for _ in range(chance.randint(2, 8) if depth < 3 else 0):
            if len(run.spans) < count:
                end = add(index, depth + 1, end)
        outcome = chance.choices(("changed", "unchanged", "failed"), (50, 49, 1))[0]
        role = chance.choice(("inner", "foreign")) if depth else "step"
        name = f"Pass{chance.randrange(200)}"
        run.spans[index] = Span(
            index, parent, depth, name, None, role, None, start, 0, outcome, end, end - start
        )
        return end

    clock = 0.0
    while len(run.spans) < count:
        clock = add(None, 0, clock)
    return run


def measure():
    import pyqtgraph as pg

    from workbench.gui import theme
    from workbench.gui.panels.timeline import looks
    from workbench.gui.panels.timeline.view import TimelineView

    application = pg.mkQApp()
    theme.apply("light")
    run = generated_run(SPANS)
    ours, stock = TimelineView(), pg.PlotWidget()
    ours.set_unfolded(True)
    ours.show_run(run, [])
    stock.hideAxis("left")
    for look, group in itertools.groupby(sorted(run.spans, key=looks.look_of), looks.look_of):
        starts, ends, depths = zip(*((s.start, s.end, -s.depth) for s in group), strict=True)
        brush, pen = looks.edge_colour(look), pg.mkPen(None)
        stock.addItem(
            pg.BarGraphItem(x0=starts, x1=ends, y=depths, height=0.9, brush=brush, pen=pen)
        )
    for widget in (ours, stock):
        widget.resize(1366, 190)
        widget.show()
    application.processEvents()

    def frame(widget, show, extent):
        nudges = itertools.cycle((1.0001, 1.0002))

        def draw():
            show(extent.zoomed(next(nudges), extent.start))
            widget.grab()

        return draw

    whole = ours.whole
    for name, extent in (
        ("all in view", whole),
        ("zoomed in", whole.zoomed(2000, whole.length / 2)),
    ):
        contestants = {
            "ours": frame(ours, ours.show_extent, extent),
            "stock": frame(stock, lambda part: stock.setXRange(*part, padding=0), extent),
        }
        taken = medians(contestants, 31)
        yield Figure(
            f"frame with {SPANS:,} labelled spans, {name}, over one BarGraphItem per colour",
            taken["ours"] / taken["stock"],
            1.0,
            f"{taken['ours'] * 1e3:.1f} ms, {taken['stock'] * 1e3:.1f} ms",
        )
    ours.close()
    stock.close()
