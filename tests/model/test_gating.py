import pytest
import tvm
from hypothesis import given
from hypothesis import strategies as st

from tests import plain
from tests.strategies import CATALOGUE, trees
from workbench.model.catalogue import SKIP_MATCHING, Catalogue, CatalogueEntry
from workbench.model.gating import forecast, list_warnings
from workbench.model.pipeline import Call, SequentialStep, walk
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Context, Project

LEVELS = Catalogue(
    passes=tuple(CatalogueEntry(f"made.P{n}", f"p{n}", opt_level=n) for n in range(4))
)
names = st.sampled_from(["p0", "p1", "p2", "p3", "s", "sequential", "P1"])
lists = st.lists(names, max_size=3).map(tuple)
calls = st.builds(Call, st.sampled_from([entry.id for entry in LEVELS.passes]))


@given(trees(calls, names, st.just(())), st.integers(0, 3), lists, lists)
def test_the_forecast_is_what_a_real_sequential_does(steps, level, disabled, required):
    uids, ran = {}, []

    def build(step):
        if isinstance(step, SequentialStep):
            children = [build(child) for child in step.steps if child.enabled]
            made = tvm.transform.Sequential(children, step.opt_level, step.name)
        else:
            entry = LEVELS.entry(step.id)
            made = plain.python_pass(entry.name, entry.opt_level)
        uids[made.info] = step.uid
        return made

    watcher = plain.instrument(run_before_pass=lambda mod, info: ran.append(uids[info]))
    with tvm.transform.PassContext(level, required, disabled, [watcher]):
        build(SequentialStep(steps=steps))(tvm.IRModule())

    project = Project(None, steps, Context("llvm", level, disabled, required))
    verdicts = forecast(project, LEVELS)
    assert [s.uid for _, s in walk(steps) if verdicts[s.uid].reason is None] == ran[1:]


def texts(pipeline, **context):
    project = Project(None, parse_pipeline(pipeline, CATALOGUE), Context(**context))
    return [verdict.text for verdict in forecast(project, CATALOGUE).values()]


def test_each_verdict_says_why():
    pipeline = "off(Fold), Fold, Sequential(Fuse, name='late', opt_level=3), Fuse, Bind"
    assert texts(pipeline, disabled=("Fold",), required=("Fuse",)) == [
        "switched off",
        "in the disabled list",
        "needs opt_level 3",
        "inside late, which is skipped",
        "in the required list",
        "needs target",
    ]


def test_names_that_tvm_would_ignore_are_warned_of():
    context = Context(disabled=("Fols", "Fuse", "mine", "Nested"), required=("Fuse",))
    project = Project(None, (SequentialStep("mine"),), context)
    assert list_warnings(project, CATALOGUE, seen=["Nested"]) == [
        "Fols in the disabled list matches no pass. Did you mean Fold?",
        "Fuse is both disabled and required. Disabled wins, so it will not run.",
    ]


def test_a_step_is_not_called_unknown_while_the_plugins_wait():
    step = Call("mine.Tidy")
    projects = (Project(pipeline=(step,), plugins=files) for files in ((), ("mine.py",)))
    texts = [forecast(project, LEVELS)[step.uid].text for project in projects]
    assert texts == ["not in the catalogue", "plugins are not loaded yet"]


@pytest.mark.parametrize("pattern", ["(", "p{99999999999}", "(" * 5000], ids=len)
def test_a_pattern_that_does_not_compile_skips_nothing(pattern):
    step, skip = Call("made.P0"), Call(SKIP_MATCHING, {"pattern": repr(pattern)})
    assert forecast(Project(pipeline=(step,), instruments=(skip,)), LEVELS)[step.uid].reason is None
