"""The `fast` pipeline, as a list of ordinary passes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tvm
from tvm import relax

from workbench.cpu.graph.batch_norm import FoldBatchNorm
from workbench.cpu.graph.channels_last import ConvertToChannelsLast
from workbench.cpu.graph.convolution import PackConvolution
from workbench.cpu.graph.matmul import PackMatmul
from workbench.cpu.graph.memory import PlanMemoryWithoutBranches
from workbench.cpu.graph.merge_projections import MergeProjections
from workbench.cpu.graph.operators import CanonicalizeOperators, LegalizeDynamicSlices
from workbench.cpu.graph.row_fusion import AnnotateRowReductions
from workbench.cpu.graph.transposed_convolution import DecomposeTransposedConvolution
from workbench.cpu.graph.views import FoldViews, SinkReshapes
from workbench.cpu.graph.winograd import WinogradConvolution
from workbench.cpu.kernels.apply_rules import ApplyCPURules
from workbench.cpu.kernels.marked_loops import ParallelizeMarkedLoops
from workbench.cpu.kernels.prefetch import PrefetchPanels
from workbench.cpu.kernels.vector_math import VectorizeMath
from workbench.cpu.kernels.vector_tails import SplitVectorTails
from workbench.cpu.processor import Processor


class PresetStep(NamedTuple):
    """A pass of the pipeline: its factory, and the keyword arguments to call that with."""

    factory: Callable[..., Any]
    arguments: Mapping[str, Any] = {}

    def build(self) -> Any:
        return self.factory(**self.arguments)


KERNEL_PASSES: tuple[Callable[..., Any], ...] = (
    ParallelizeMarkedLoops,
    PrefetchPanels,
    SplitVectorTails,
    VectorizeMath,
)
"""What follows scheduling. Apply these to a kernel too before timing a schedule of it."""

STEPS: tuple[PresetStep, ...] = (
    PresetStep(relax.backend.DispatchSampling),
    PresetStep(relax.backend.DispatchSortScan),
    PresetStep(CanonicalizeOperators),
    PresetStep(LegalizeDynamicSlices),
    PresetStep(FoldViews),
    PresetStep(relax.transform.CanonicalizeBindings),
    PresetStep(relax.transform.FoldConstant),
    PresetStep(FoldBatchNorm),
    PresetStep(relax.transform.CanonicalizeBindings),
    PresetStep(DecomposeTransposedConvolution),
    PresetStep(ConvertToChannelsLast),
    PresetStep(relax.transform.EliminateCommonSubexpr, {"call_only": True}),
    PresetStep(relax.transform.CanonicalizeBindings),
    PresetStep(MergeProjections),
    PresetStep(WinogradConvolution),
    PresetStep(PackConvolution),
    PresetStep(PackMatmul),
    PresetStep(SinkReshapes),
    PresetStep(relax.transform.CanonicalizeBindings),
    # A reshape that stays an operator becomes a view of its input, with no kernel.
    PresetStep(relax.transform.LegalizeOps, {"skip_ops": ["relax.reshape"]}),
    PresetStep(relax.transform.AnnotateTIROpPattern),
    PresetStep(AnnotateRowReductions),
    PresetStep(relax.transform.FuseOps),
    PresetStep(relax.transform.FuseTIR),
    PresetStep(relax.transform.DeadCodeElimination),
    PresetStep(ApplyCPURules),
    *map(PresetStep, KERNEL_PASSES),
    PresetStep(relax.transform.ToNonDataflow),
    PresetStep(relax.transform.RemovePurityChecking),
    PresetStep(relax.transform.CallTIRRewrite),
    PresetStep(PlanMemoryWithoutBranches),
    PresetStep(relax.transform.LowerAllocTensor),
    PresetStep(relax.transform.KillAfterLastUse),
    PresetStep(relax.transform.LowerRuntimeBuiltin),
    PresetStep(relax.transform.ComputePrimValue),
    PresetStep(relax.transform.VMShapeLower),
    PresetStep(relax.transform.AttachGlobalSymbol),
)
"""The whole pipeline. Its passes read the current target when they run."""

PASSES: tuple[Callable[..., Any], ...] = tuple(
    dict.fromkeys(s.factory for s in STEPS if s.factory.__module__.startswith(f"{__package__}."))
)
"""The factories of this package's own passes."""


def pipeline(target: Any) -> Any:
    """The pass for `tvm.compile(mod, target, relax_pipeline=pipeline(target))`."""
    target = tvm.target.Target(target)
    Processor.of(target)  # Refuses a target that is not LLVM.

    def transform(mod: Any, _context: Any) -> Any:
        with target:
            return tvm.transform.Sequential([step.build() for step in STEPS])(mod)

    return tvm.transform.module_pass(transform, opt_level=0, name="FastCPUPipeline")
