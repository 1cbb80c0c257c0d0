"""What a pass is worth: the built model is timed as it is, and with each chosen step off."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from workbench.analysis.experiments.lab import Lab, patient
from workbench.model import edits, wording
from workbench.model.diagnosis import Kernel, Timing
from workbench.model.errors import UserError
from workbench.model.pipeline import Step
from workbench.model.project import Project
from workbench.model.run import Run
from workbench.protocol.diagnosis import Time
from workbench.protocol.runs import RunRef

ROUNDS = 3


class Spread(NamedTuple):
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))


@dataclass(frozen=True)
class Variant:
    """The pipeline with the step `off` switched off, or as it is. Its figures need `timings`.

    `redone` says that building runs that pass anyway, so that only its place is being measured.
    """

    off: Step | None
    run: Run | None = None
    timings: list[Timing] = field(default_factory=list)
    compile_seconds: list[float] = field(default_factory=list)
    error: str | None = None

    @property
    def label(self) -> str:
        return f"without {self.off.label}" if self.off else "as it is"

    @property
    def redone(self) -> bool:
        return bool(self.off and self.timings and self.off.id in self.timings[0].lowering)

    @property
    def latency(self) -> Spread:
        return Spread.of([seconds for timing in self.timings for seconds in timing.latencies])

    @property
    def compile_time(self) -> Spread:
        """Of the pipeline and the build together."""
        return Spread.of(self.compile_seconds)

    @property
    def kernel_calls(self) -> Spread:
        return Spread.of([sum(k.calls for k in timing.kernels) for timing in self.timings])

    def kernels(self) -> list[tuple[Kernel, float]]:
        """Each with its share of the time in kernels, largest first, from the quickest build."""
        best = min(self.timings, key=lambda timing: sum(k.seconds for k in timing.kernels))
        total = sum(kernel.seconds for kernel in best.kernels) or 1.0
        return sorted(((k, k.seconds / total) for k in best.kernels), key=lambda pair: -pair[1])


def weigh(
    lab: Lab,
    project: Project,
    steps: Sequence[Step],
    rounds: int = ROUNDS,
    on_progress: Callable[[list[Variant]], None] = lambda variants: None,
) -> list[Variant]:
    """The pipeline as it is comes first. Variants take turns, so drift of the machine hits all."""
    variants = [Variant(step) for step in (None, *steps)]
    for turn in range(rounds * len(variants)):
        place = turn % len(variants)
        if not (variant := variants[place]).error:
            lab.say(f"Timing the model {variant.label}", turn, rounds * len(variants))
            variants[place] = _timed_again(lab, project, variant)
            if error := variants[0].error:
                raise UserError(f"The model cannot be timed. {error}")
            on_progress(list(variants))
    return variants


def cells(variant: Variant, baseline: Variant) -> list[str]:
    """A row of a table: the label, latency, kernel calls, compile time, and a verdict."""
    if not variant.timings:
        return [variant.label, "", "", "", (variant.error or "").partition("\n")[0]]
    calls = f"{variant.kernel_calls.median:,.0f}"
    latency, compile_time = _spelled(variant.latency), _spelled(variant.compile_time)
    return [variant.label, latency, calls, compile_time, _verdict(variant, baseline)]


def kernel_cells(variant: Variant) -> list[list[str]]:
    return [
        [kernel.name, f"{kernel.calls:,}", _duration(kernel.seconds), f"{share:.1%}"]
        for kernel, share in variant.kernels()
    ]


def _verdict(variant: Variant, baseline: Variant) -> str:
    """How a variant's latency compares. Ranges that overlap are not called a difference."""
    if not variant.off:
        return ""
    own, base = variant.latency, baseline.latency
    ratio = own.median / base.median
    text = f"{ratio:.2f}× as slow" if ratio > 1 else f"{1 / ratio:.2f}× as fast"
    if own.low <= base.high and base.low <= own.high:
        text = "within the spread"
    return f"{text}; building runs it anyway" if variant.redone else text


def _spelled(spread: Spread) -> str:
    """A median of seconds, and its range."""
    median, low, high = map(_duration, spread)
    return median if low == high else f"{median} ({low} to {high})"


def _duration(seconds: float) -> str:
    return wording.duration(seconds) if seconds >= 0.999e-3 else f"{seconds * 1e6:.3g} µs"


def _timed_again(lab: Lab, project: Project, variant: Variant) -> Variant:
    pipeline = edits.switch(project.pipeline, [variant.off.uid] if variant.off else [], False)
    try:
        run = lab.run(msgspec.structs.replace(project, pipeline=pipeline))
        if run.failure:
            raise UserError(f"{wording.headline(run)} {run.failure.message}")
        timing = lab.ask(Time(RunRef.of(run), run.final), patient(project.limits))
    except UserError as error:
        return Variant(variant.off, error=str(error))
    passes = sum(span.seconds for span in run.spans if not span.depth)
    return replace(
        variant,
        run=run,
        timings=[*variant.timings, timing],
        compile_seconds=[*variant.compile_seconds, passes + timing.build_seconds],
    )
