"""The results of `worth` as rows of text, for the window and the command line."""

from workbench.api.ablation import PipelineVariant
from workbench.model import wording

HEADINGS = ("Pipeline", "Outputs", "Latency", "Kernel calls", "Compile time", "Effect")
KERNEL_HEADINGS = ("Kernel", "Calls", "Time", "Share")


def cells(variant: PipelineVariant, baseline: PipelineVariant) -> list[str]:
    outputs = wording.outputs(variant.check) if variant.run else ""
    if not variant.seconds:
        return [variant.label, outputs, "", "", "", (variant.error or "").partition("\n")[0]]
    latency = variant.latency
    median, low, high = map(wording.duration, (latency.median, latency.low, latency.high))
    return [
        variant.label,
        outputs,
        median if low == high else f"{median} ({low} to {high})",
        f"{variant.kernel_calls:,}",
        wording.duration(variant.compile_seconds),
        _effect(variant, baseline),
    ]


def kernel_cells(variant: PipelineVariant) -> list[list[str]]:
    return [
        [kernel.name, f"{kernel.calls:,}", wording.duration(kernel.seconds), f"{kernel.share:.1%}"]
        for kernel in variant.kernels()
    ]


def _effect(variant: PipelineVariant, baseline: PipelineVariant) -> str:
    """How a variant's latency compares. Ranges that overlap are not called a difference."""
    if not variant.off or not baseline.seconds:
        return ""
    ratio = variant.latency.median / baseline.latency.median
    if variant.latency.overlaps(baseline.latency):
        text = "No measurable difference."
    else:
        text = f"{ratio:.2f}× as slow." if ratio > 1 else f"{1 / ratio:.2f}× as fast."
    return f"{text} Lowering runs this pass even when it is off." if variant.run_by_build else text
