import pytest

from workbench.analysis.experiments import worth
from workbench.analysis.experiments.worth import Variant
from workbench.model.diagnosis import Timing
from workbench.model.errors import UserError
from workbench.model.pipeline import Call

FUSING = "LegalizeOps, AnnotateTIROpPattern, FoldConstant, FuseOps, FuseTIR"


def test_each_chosen_step_is_timed_off(lab, planted, module_of):
    project, seen = planted(f"Mark, NeedMark, {FUSING}"), []
    mark, fuse = project.pipeline[0], project.pipeline[5]
    whole, unfused, broken = worth.weigh(lab, project, [fuse, mark], 2, seen.append)
    assert [len(variants[0].timings) for variants in seen] == [1, 1, 1, 2, 2]
    for variant in (whole, unfused):
        text = module_of(variant.run)["main"].script()
        assert variant.kernel_calls.median == text.count("R.call_tir(")
        assert all(
            f".{kernel.name}," in text or f"({kernel.name}," in text
            for kernel, _ in variant.kernels()
        )
        assert sum(share for _, share in variant.kernels()) == pytest.approx(1)
        assert 0 < variant.latency.low <= variant.latency.median <= variant.latency.high
        assert len(variant.compile_seconds) == 2
    assert whole.kernel_calls.median < unfused.kernel_calls.median
    assert "NeedMark (step 2) raised" in broken.error and not broken.timings


def test_a_pipeline_that_fails_as_it_is_cannot_be_timed(lab, planted):
    with pytest.raises(UserError, match="cannot be timed"):
        worth.weigh(lab, planted("AlwaysRaise"), [])


@pytest.mark.parametrize(
    ("off", "latencies", "verdict"),
    [
        ("A", (4, 4, 5), "2.00× as slow"),
        ("A", (0.4, 0.5, 0.6), "4.00× as fast"),
        ("A", (2.5, 4, 5), "within the spread"),
        ("Shared", (2, 2, 2), "within the spread; building runs it anyway"),
    ],
)
def test_only_ranges_that_do_not_overlap_are_called_a_difference(off, latencies, verdict):
    def variant(step, latencies):
        return Variant(step, None, [Timing(1, latencies, (), ("Shared",))], [1])

    assert worth.cells(variant(Call(off), latencies), variant(None, (1, 2, 3)))[-1] == verdict
