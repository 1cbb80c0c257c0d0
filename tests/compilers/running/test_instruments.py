import psutil
import pytest
from tvm import relax

from tests import plain
from tests.outcomes import UNRULY, log, steps
from workbench.model.errors import UserError

R = relax.transform
FOLD = "LegalizeOps, Sequential(FoldConstant, FuseTIR, name='late')"


def test_memory_is_the_workers(project_of, run_of, worker):
    run = run_of(project_of(FOLD, instruments=["Memory(interval_ms=10_000)"]))
    assert [s.span and run.spans[s.span].label for s in run.samples[2:]] == [
        "FoldConstant",
        "FuseTIR",
    ]
    assert run.samples[-1].value == pytest.approx(
        psutil.Process(worker.pid).memory_info().rss / 1e6, 0.1
    )


def test_memory_is_sampled_inside_a_pass(project_of, run_of):
    run = run_of(project_of("Normalize", instruments=["Dawdle", "Memory(1)"], plugins=UNRULY))
    assert sum(sample.span == 0 for sample in run.samples) > 1


def test_ir_size_counts_bindings(project_of, run_of):
    pipeline = "EliminateCommonSubexpr, CanonicalizeBindings, FoldConstant, DeadCodeElimination"
    run = run_of(project_of(pipeline, instruments=["IRSize"]))
    modules = [plain.parsed()]
    for name in pipeline.split(", "):
        modules.append(getattr(R, name)()(modules[-1]))
    expected = [len(module["main"].body.blocks[0].bindings) for module in modules]
    assert [sample.value for sample in run.samples] == expected
    assert expected[0] > expected[-1]


def test_well_formed_stops_at_the_step_and_keeps_what_it_left(project_of, run_of, engine):
    assert run_of(project_of(FOLD, instruments=["WellFormed"])).status == "ok"
    run = run_of(
        project_of("Normalize, breaks, FuseOps", instruments=["WellFormed"], plugins=UNRULY)
    )
    assert steps(run) == ["Normalize unchanged", "breaks failed"]
    assert run.failure.instrument == "WellFormed" and "ghost" in run.failure.message
    assert "broken" in engine.printed(run).result().archive.listings[run.culprit().after]


def test_well_formed_can_warn_once_instead(project_of, run_of):
    instruments = ["WellFormed(stop=False)"]
    run = run_of(project_of("breaks, empties", instruments=instruments, plugins=UNRULY))
    assert run.status == "ok"
    assert [warning.text.partition(":")[0] for warning in run.warnings] == [
        "breaks left ill-formed IR"
    ]


def test_skip_matching_reaches_inner_passes_but_not_other_modules(project_of, run_of, module_of):
    run = run_of(project_of(FOLD, instruments=["SkipMatching('DeadCode|tirx|sequential')"]))
    assert {(s.name, s.role) for s in run.spans if s.reason} == {("DeadCodeElimination", "inner")}
    assert any(span.name.startswith("tirx.") for span in run.spans)
    passes = (R.LegalizeOps(), R.FoldConstant(), R.FuseTIR())
    assert plain.same(module_of(run), plain.applied(*passes, disabled_pass=["DeadCodeElimination"]))


def test_skip_after_counts_only_steps(project_of, run_of, module_of):
    run = run_of(project_of(FOLD, instruments=["SkipAfter(2)"]))
    assert steps(run)[2:] == ["FoldConstant changed", "FuseTIR instrument"]
    assert plain.same(module_of(run), plain.applied(R.LegalizeOps(), R.FoldConstant()))


def test_print_ir_logs_the_users_module_under_its_pass(project_of, run_of):
    run = run_of(project_of(FOLD, instruments=["PrintIR('Legalize|tirx', before=True)"]))
    before, after = plain.parsed().script(), plain.applied(R.LegalizeOps()).script()
    assert log(run) == f"# IR before LegalizeOps\n{before}\n\n# IR after LegalizeOps\n{after}\n\n"
    assert {remark.span for remark in run.log} == {0}


def test_dump_ir_writes_numbered_files(project_of, run_of, tmp_path):
    folder = tmp_path / "new" / "dumps"
    run_of(project_of(FOLD, instruments=[f"DumpIR({str(folder)!r}, 'Legalize|Fold|tirx')"]))
    first, second = sorted(folder.iterdir())
    assert (first.name, second.name) == ("000_LegalizeOps.py", "001_FoldConstant.py")
    assert first.read_text() == plain.applied(R.LegalizeOps()).script()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("SkipMatching('(')", "unterminated"), ("Memory(0)", "1 or more"), ("SkipAfter", "count")],
)
def test_bad_settings_are_refused_before_the_run(text, cause, project_of, run_of):
    with pytest.raises(UserError, match=f"cannot be made.*{cause}"):
        run_of(project_of("Normalize", instruments=[text]))
