import runpy

import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from tvm import relax

from tests import plain
from tests.outcomes import UNRULY, log, steps
from tests.strategies import trees
from workbench.compilers.tvm.compiler import Tvm
from workbench.model.gating import forecast
from workbench.model.pipeline import Call, walk
from workbench.model.profile import profile
from workbench.model.project import Context

R = relax.transform
FUSE = ("Normalize", "LegalizeOps", "AnnotateTIROpPattern", "FoldConstant", "FuseOps", "FuseTIR")


def test_spans_are_the_hooks_that_plain_tvm_fires(project_of, run_of):
    open_passes, expected = [], []

    def before(mod, info):
        open_passes.append((len(expected), mod.clone()))
        expected.append([info.name, len(open_passes) - 2])

    def after(mod, info):
        index, earlier = open_passes.pop()
        expected[index].append("unchanged" if plain.same(earlier, mod) else "changed")

    watcher = plain.instrument(run_before_pass=before, run_after_pass=after)
    plain.applied(*(getattr(R, name)() for name in FUSE), instruments=[watcher])
    run = run_of(project_of(", ".join(FUSE)))
    assert [[s.name, s.depth, s.outcome] for s in run.spans] == expected[1:]

    for span in run.spans:
        holders = [outer.label for outer in run.lineage(span.parent)]
        role = "step" if not holders else "foreign" if "FoldConstant" in holders else "inner"
        assert (span.role, span.id is None, span.depth) == (role, bool(holders), len(holders))
        assert all(o.start <= span.start <= span.end <= o.end for o in run.lineage(span.parent))
    total = sum(span.seconds for span in run.spans if not span.depth)
    assert sum(cost.own for cost in profile(run.spans)) == pytest.approx(total)


def test_each_step_has_the_module_before_and_after_it(project_of, run_of, module_of):
    run, module = run_of(project_of(", ".join(FUSE))), plain.parsed()
    for span in run.step_spans().values():
        assert plain.same(module_of(run, span.before), module)
        with tvm.target.Target("llvm"):
            module = getattr(R, span.label)()(module)
        assert plain.same(module_of(run, span.after), module)


NAMES = st.sampled_from(["Normalize", "DeadCodeElimination", "s", "sequential"])
CALLS = st.builds(
    Call,
    st.sampled_from([f"relax.transform.{name}" for name in ("Normalize", "DeadCodeElimination")]),
    enabled=st.sampled_from([True, True, False]),
)
SKIPS = st.sampled_from(
    [
        Call("instrument.SkipAfter", {"count": "2"}),
        Call("instrument.SkipMatching", {"pattern": "'^s$'"}),
        Call("instrument.SkipMatching", {"pattern": "'Dead'"}),
    ]
)


def test_every_run_goes_as_forecast(project_of, run_of, catalogue):
    base, lists = project_of(), st.lists(NAMES, max_size=1).map(tuple)
    contexts = st.builds(Context, st.just("llvm"), st.integers(0, 3), lists, lists)
    required = st.sampled_from([(), (), ("DeadCodeElimination",)])

    @given(trees(CALLS, NAMES, required), contexts, st.lists(SKIPS, max_size=2).map(tuple))
    @settings(max_examples=150)
    def check(pipeline, context, instruments):
        project = replace(base, pipeline=pipeline, context=context, instruments=instruments)
        run, verdicts = run_of(project), forecast(project, catalogue)
        reached = (
            s.uid for _, s in walk(pipeline) if not verdicts[s.uid].text.startswith("inside")
        )
        assert run.status == "ok", run.failure
        recorded = [(span.step, span.reason) for span in run.spans if span.role == "step"]
        assert recorded == [(uid, verdicts[uid].reason) for uid in reached]

    check()


def test_a_required_pass_runs_first_even_if_disabled(project_of, run_of):
    pipeline = "Sequential(Normalize, name='s', required=['LegalizeOps'])"
    run = run_of(project_of(pipeline, disabled=("LegalizeOps",)))
    assert steps(run) == ["LegalizeOps changed", "s unchanged", "Normalize unchanged"]


def test_instruments_see_all_five_hooks_as_under_plain_tvm(project_of, run_of, capsys):
    trace = runpy.run_path(UNRULY[0])["Trace"]
    inner = tvm.transform.Sequential([R.FuseTIR(), R.Normalize()], name="inner")
    plain.applied(inner, R.FoldConstant(), instruments=[trace("a", "Normalize"), trace("b")])
    pipeline = "Sequential(FuseTIR, Normalize, name='inner'), FoldConstant"
    instruments = ["Trace('a', 'Normalize')", "Trace('b')"]
    run = run_of(project_of(pipeline, instruments=instruments, plugins=UNRULY))
    assert log(run) == capsys.readouterr().out
    assert "Normalize instrument" in steps(run)


def test_an_instrument_can_veto_the_whole_pipeline(project_of, run_of):
    instruments = ["Trace(veto='sequential')"]
    run = run_of(project_of("Normalize, off(FuseOps)", instruments=instruments, plugins=UNRULY))
    assert (run.status, steps(run)) == ("ok", ["Normalize instrument", "FuseOps switched-off"])


@pytest.mark.parametrize(
    ("hook", "culprit"),
    [
        ("enter", None),
        ("should", "LegalizeOps"),
        ("before", "LegalizeOps"),
        ("after", "LegalizeOps"),
        ("exit", None),
    ],
)
def test_an_instrument_that_raises_is_named(hook, culprit, project_of, run_of):
    instruments = ["Trace('a')", f"Raise({hook!r})"]
    run = run_of(project_of("Normalize, LegalizeOps", instruments=instruments, plugins=UNRULY))
    assert (run.status, run.failure.instrument) == ("error", "Raise")
    assert (run.culprit() and run.culprit().label) == culprit
    assert "planted" in run.failure.message and "a exit\n" in log(run)


def test_one_that_raises_on_exit_leaves_no_other_running(project_of, run_of):
    instruments = ["Raise('exit')", "Memory(1)"]
    assert run_of(project_of("Normalize", instruments=instruments, plugins=UNRULY)).samples
    assert not run_of(project_of("LegalizeOps, FoldConstant", plugins=UNRULY)).samples


def test_time_in_hooks_is_not_charged_to_a_pass(project_of, run_of):
    run = run_of(project_of("Sequential(Normalize)", instruments=["Dawdle"], plugins=UNRULY))
    outer, inner = (span.end - span.start - span.seconds for span in run.spans)
    assert inner >= 0.1 and outer >= 0.2 and run.seconds >= 0.2


def test_a_failure_that_is_swallowed_is_a_warning(project_of, run_of):
    run = run_of(project_of("swallows, LegalizeOps", plugins=UNRULY))
    assert [(span.name, span.depth, span.outcome) for span in run.spans] == [
        ("swallows", 0, "unchanged"),
        ("inside", 1, "failed"),
        ("raises", 2, "failed"),
        ("Normalize", 1, "unchanged"),
        ("LegalizeOps", 0, "changed"),
    ]
    [warning] = run.warnings
    assert run.status == "ok" and "raises failed inside swallows" in warning.text
    assert "planted" in warning.text


def test_fold_constant_swallows_a_kernel_that_does_not_compile(project_of, run_of):
    run = run_of(project_of("LegalizeOps, FoldConstant", disabled=("tirx.MakePackedAPI",)))
    assert (run.status, steps(run)[-1]) == ("ok", "FoldConstant unchanged")
    assert "inside FoldConstant, which ignored the error" in run.warnings[0].text


def test_a_pass_that_changes_its_module_in_place_spoils_nothing(project_of, run_of, module_of):
    project = project_of("Normalize, empties", plugins=UNRULY)
    for run in (run_of(project), run_of(project)):
        assert steps(run) == ["Normalize unchanged", "empties changed"]
        assert plain.same(module_of(run, run.spans[1].before), plain.parsed())


def test_equality_is_structural_and_counts_constants_callees_and_attributes():
    def module(constant=1.0, callee="f"):
        builder = relax.BlockBuilder()
        for name, value in (("f", constant), ("g", 3.0)):
            builder.add_func(relax.Function([], relax.const([value] * 2)), name)
        with builder.function("main", []):
            builder.emit_func_output(builder.get().get_global_var(callee)())
        return builder.get()

    compiler, base = Tvm(), module()
    recalled = base.clone()
    recalled["main"] = relax.Function([], base.get_global_var("g")(), base["main"].ret_ty)
    others = [module(), module(2.0), module(callee="g"), base.with_attr("a", 1), recalled]
    assert [compiler.equal(base, other) for other in others] == [True, False, False, False, False]
