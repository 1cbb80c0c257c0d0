import numpy as np
import pytest

from workbench.api import ablation_table
from workbench.api.ablation import PipelineVariant, time_without_each_step
from workbench.api.jobs import JobContext
from workbench.model.errors import UserError
from workbench.model.pipeline import Call

FUSING = "LegalizeOps, AnnotateTIROpPattern, FoldConstant, FuseOps, FuseTIR"


def test_each_chosen_step_is_timed_off(jobs, planted, module_of):
    project, seen = planted(f"Mark, NeedMark, {FUSING}"), []
    mark, fuse = project.pipeline[0], project.pipeline[5]
    whole, unfused, broken = time_without_each_step(jobs, project, [fuse, mark], 2, seen.append)
    assert [len(variants[0].seconds) for variants in seen] == [5, 5, 10, 10]
    for variant in (whole, unfused):
        text = module_of(variant.run)["main"].script()
        assert variant.check.outcome == "agrees"
        assert variant.kernel_calls == text.count("R.call_tir(")
        assert all(f".{k.name}," in text or f"({k.name}," in text for k in variant.kernels())
        assert sum(kernel.share for kernel in variant.kernels()) == pytest.approx(1)
        assert 0 < variant.latency.low <= variant.latency.median <= variant.latency.high
        assert variant.compile_seconds > 0
    assert whole.kernel_calls < unfused.kernel_calls
    assert "NeedMark (step 2) raised" in broken.error and not broken.seconds


def test_a_miscompile_is_not_timed_and_the_variant_without_it_is(jobs, planted):
    project = planted("AddToSubtract, LegalizeOps")
    wrong, right, lowered = time_without_each_step(jobs, project, project.pipeline, rounds=1)
    assert [v.check.outcome for v in (wrong, right, lowered)] == ["differs", "agrees", "differs"]
    assert not wrong.seconds and "wrong result" in wrong.error
    assert right.seconds and not right.run_by_build and lowered.run_by_build
    assert ablation_table.cells(wrong, wrong)[1] == "DIFFER"


def test_a_pipeline_that_fails_as_it_is_cannot_be_timed(jobs, planted):
    with pytest.raises(UserError, match="cannot be timed"):
        time_without_each_step(jobs, planted("AlwaysRaise"), [])


def test_an_edit_of_the_arrays_is_taken_up(pool, planted, tmp_path):
    arrays = tmp_path / "in.npz"
    project = planted("Normalize", arrays=str(arrays))
    np.savez(arrays, x=np.ones((2, 4)))
    with JobContext(pool) as jobs:
        assert time_without_each_step(jobs, project, [], rounds=1)[0].kernels()
    np.savez(arrays, x=np.ones((3, 4)))
    with pytest.raises(UserError, match=r"x has the shape \[3, 4\]"), JobContext(pool) as jobs:
        time_without_each_step(jobs, project, [], rounds=1)


@pytest.mark.parametrize(
    ("seconds", "run_by_build", "effect"),
    [
        ((4, 4, 5), False, "2.00× as slow."),
        ((0.4, 0.5, 0.6), False, "4.00× as fast."),
        ((2.5, 4, 5), False, "No measurable difference."),
        ((2, 2), True, "No measurable difference. Lowering runs this pass even when it is off."),
    ],
)
def test_only_ranges_that_do_not_overlap_are_called_a_difference(seconds, run_by_build, effect):
    variant = PipelineVariant(Call("A"), seconds=seconds, run_by_build=run_by_build)
    assert ablation_table.cells(variant, PipelineVariant(None, seconds=(1, 2, 3)))[-1] == effect
