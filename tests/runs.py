"""Runs made up with no compiler, for tests of what stores and exports them."""

from dataclasses import asdict

from hypothesis import strategies as st
from msgspec.structs import replace

from tests import strategies
from workbench.model.ir import Constant, Function, PackedFunction
from workbench.model.project import Project
from workbench.model.run import Remark, Run, Sample, Span

texts = st.text(max_size=12) | st.sampled_from(["=1+1", " @A1", "-2", 'a,"b"\r\n', "</script>"])
_constants = st.lists(st.builds(Constant, texts, texts, st.integers(0, 99)), max_size=2).map(tuple)
_functions = st.builds(Function, st.just("tvmscript"), texts, _constants).map(PackedFunction.of)
_shapes = st.lists(st.recursive(st.just([]), lambda inner: st.lists(inner, max_size=3)), max_size=3)


@st.composite
def runs(draw):
    """An ended run whose spans nest as a compiler's do, with times finer than a microsecond."""
    run = Run(Project(pipeline=draw(strategies.pipelines)), created=draw(st.floats(0, 2e9)))
    pool = draw(st.lists(_functions, min_size=1, max_size=3))
    clock = 0.0

    def tick():
        nonlocal clock
        clock += draw(st.sampled_from([0, 3e-7, 5e-7, 1e-3, 2.5]))
        return clock

    def snapshot():
        held = draw(st.dictionaries(texts, st.sampled_from(pool), max_size=2))
        listing = {name: packed.digest for name, packed in held.items()}
        run.archive.add({run.snapshots: listing}, list(held.values()))
        run.snapshots += 1
        return run.snapshots - 1

    def add(children, parent, depth):
        role = "inner" if depth else "step"
        name, start = draw(texts), tick()
        span = Span(len(run.spans), parent, depth, name, None, role, None, start, snapshot())
        run.spans.append(span)
        for child in children:
            add(child, span.index, depth + 1)
        if not children and draw(st.booleans()):
            ended = {"outcome": "skipped", "reason": "disabled", "end": start, "after": span.before}
        else:
            ended = {"outcome": "changed", "end": tick(), "after": snapshot()}
            ended |= {"seconds": clock - start, "note": draw(st.none() | texts)}
        run.spans[span.index] = replace(span, **ended)

    for children in draw(_shapes):
        add(children, None, 0)
    tied = st.sampled_from([None, *range(len(run.spans))])
    values = st.floats(allow_nan=False)
    run.samples = draw(st.lists(st.builds(Sample, texts, texts, st.floats(0, 9), values, tied)))
    run.log = draw(st.lists(st.builds(Remark, tied, texts), max_size=2))
    run.warnings = draw(st.lists(st.builds(Remark, tied, texts), max_size=2))
    run.status = "ok"
    return run


def contents(run):
    """All that a file must keep of a run."""
    fields = asdict(run) | dict.fromkeys(("archive", "uid", "file", "origin", "input_digest"))
    return fields, {number: run.archive.snapshot(number) for number in run.archive.listings}
