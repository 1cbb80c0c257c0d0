"""The arguments that a pass starts with, when it is dragged in, must run."""

import pytest
from msgspec.structs import replace

from workbench.model.pipeline_text import missing_arguments, new_call

LOSS = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((1, 4, 8, 8), "float32"), w: R.Tensor((4, 4, 3, 3), "float32")):
        with R.dataflow():
            y = R.nn.conv2d(x, w)
            loss = R.sum(y)
            R.output(loss)
        return loss
"""
NEED_KERNELS = "LegalizeOps"
NEED_LOWERED_KERNELS = (
    "LegalizeOps, LowerInitBlock, PlanAndUpdateBufferAllocationLocation, ConvertBlocksToOpaque, "
    "CompactBufferAllocation, LowerOpaqueBlock, FlattenBuffer"
)
BEFORE = {
    "ConvertLayout": "",
    "Gradient": "",
    "ApplyDefaultSchedule": NEED_KERNELS,
    "BindTarget": NEED_KERNELS,
    "NarrowDataType": NEED_LOWERED_KERNELS,
    "ThreadSync": NEED_LOWERED_KERNELS,
}


def prefilled(catalogue):
    """The steps that have arguments from the start, and need no more."""
    usable = (entry for entry in catalogue.passes if not entry.unavailable)
    calls = ((new_call(entry), entry) for entry in usable)
    return {c.label: c for c, entry in calls if c.arguments and not missing_arguments(c, entry)}


def test_every_prefilled_pass_is_tried_here(catalogue):
    assert set(prefilled(catalogue)) == set(BEFORE)


@pytest.mark.parametrize("target", ["llvm", "nvidia/nvidia-a100"])
@pytest.mark.parametrize("label", BEFORE)
def test_it_runs(label, target, catalogue, project_of, run_of):
    project = project_of(BEFORE[label], LOSS, target=target)
    run = run_of(replace(project, pipeline=(*project.pipeline, prefilled(catalogue)[label])))
    assert run.status == "ok", run.failure.message


def test_every_rule_that_can_be_ticked_can_be_constructed(catalogue, project_of, run_of):
    rules = catalogue.instances["ScheduleRule"]
    assert {"gpu.Matmul()", "cpu.GEMV()", "adreno.Conv2d()"} <= set(rules)
    run = run_of(project_of(f"ApplyDefaultSchedule({', '.join(rules)})", LOSS))
    assert run.status == "ok", run.failure.message
