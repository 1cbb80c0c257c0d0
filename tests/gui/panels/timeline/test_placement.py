import random

import numpy as np
import pytest

from workbench.gui.panels.timeline.lanes import ForeignFolds, Lanes
from workbench.model.project import Project
from workbench.model.run import Run, Span


def run_with_hooks(seed):
    """Passes up to four deep, with hooks that may take far longer than the passes."""
    chance, run = random.Random(seed), Run(Project(), status="ok")

    def some_time():
        return chance.choice((0, 1e-5, 1e-2)) * chance.random()

    def add(parent, depth, start, role):
        index, end, seconds = len(run.spans), start + some_time(), 0.0
        run.spans.append(None)
        inner = chance.choice(("step", "inner")) if role == "step" else "inner"
        for _ in range(chance.randint(0, 3) if depth < 3 else 0):
            own = some_time()
            child = add(index, depth + 1, end + own, inner)
            end, seconds = child.end, seconds + own + child.seconds
        own = some_time() + 1e-6
        end += own + some_time()
        run.spans[index] = Span(
            index, parent, depth, "Pass", None, role, None, start, 0, "changed", end, seconds + own
        )
        return run.spans[index]

    clock = 0.0
    for _ in range(5):
        clock = add(None, 0, clock, "step").end
    return run


@pytest.mark.parametrize("equal_steps", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_bars_nest_in_order_and_are_as_wide_as_the_axis_says(seed, equal_steps):
    run = run_with_hooks(seed)
    lanes = Lanes(run, ForeignFolds())
    assert lanes.steps() == run.leaves()
    lanes.place(range(len(run.leaves())), equal_steps)
    for span in run.spans:
        bar = lanes.extent_of(span)
        if not equal_steps:
            assert bar.length == pytest.approx(span.seconds, abs=1e-12)
        elif span in run.leaves():
            assert bar.length == 1
        if span.parent is not None:
            holder = lanes.extent_of(run.spans[span.parent])
            assert holder.start - 1e-9 <= bar.start <= bar.end <= holder.end + 1e-9
    for lane in lanes.rows:
        assert np.all(lane.rights[:-1] <= lane.lefts[1:] + 1e-9)
    assert np.all(np.diff(lanes.positions_of(np.linspace(0, run.now(), 50))) >= 0)
