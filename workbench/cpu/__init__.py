"""A pipeline for fast CPU code, made of ordinary TVM passes and DLight rules.

    executable = tvm.compile(mod, target, relax_pipeline=cpu.pipeline(target))

It needs only TVM and NumPy.
"""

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
from workbench.cpu.kernels.apply_rules import (
    DECLINED_ATTRIBUTE,
    RULE_ATTRIBUTE,
    RULES,
    ApplyCPURules,
)
from workbench.cpu.kernels.marked_loops import ParallelizeMarkedLoops
from workbench.cpu.kernels.prefetch import PrefetchPanels
from workbench.cpu.kernels.vector_math import VectorizeMath
from workbench.cpu.kernels.vector_tails import SplitVectorTails
from workbench.cpu.preset import KERNEL_PASSES, PASSES, STEPS, PresetStep, pipeline
from workbench.cpu.rules.base import CPURule
from workbench.cpu.rules.blocks import Declined
from workbench.cpu.rules.convolution import Convolution
from workbench.cpu.rules.elementwise import Elementwise
from workbench.cpu.rules.matmul import Matmul, MatmulWithCopiedPanels
from workbench.cpu.rules.pooling import Pooling
from workbench.cpu.rules.row_reduction import RowReduction

__all__ = [
    "DECLINED_ATTRIBUTE",
    "KERNEL_PASSES",
    "PASSES",
    "RULES",
    "RULE_ATTRIBUTE",
    "STEPS",
    "AnnotateRowReductions",
    "ApplyCPURules",
    "CPURule",
    "CanonicalizeOperators",
    "ConvertToChannelsLast",
    "Convolution",
    "Declined",
    "DecomposeTransposedConvolution",
    "Elementwise",
    "FoldBatchNorm",
    "FoldViews",
    "LegalizeDynamicSlices",
    "Matmul",
    "MatmulWithCopiedPanels",
    "MergeProjections",
    "PackConvolution",
    "PackMatmul",
    "ParallelizeMarkedLoops",
    "PlanMemoryWithoutBranches",
    "Pooling",
    "PrefetchPanels",
    "PresetStep",
    "RowReduction",
    "SinkReshapes",
    "SplitVectorTails",
    "VectorizeMath",
    "WinogradConvolution",
    "pipeline",
]
