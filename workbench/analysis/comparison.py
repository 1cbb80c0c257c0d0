"""Two runs side by side: their steps aligned, where their IR parts, and what that costs."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from msgspec import Struct

from workbench.analysis import statistics
from workbench.analysis.course import Course
from workbench.analysis.diff.alignment import align, gaps
from workbench.analysis.diff.reading import essence
from workbench.analysis.statistics import Statistics
from workbench.model import wording
from workbench.model.building import BUILD
from workbench.model.run import Run, Span
from workbench.model.wording import signed

Likeness = Literal["same", "different", "unknown"]
"""Of two snapshots, renumbering aside. It is `unknown` if a run does not hold one of them."""

Points = tuple[int | None, int | None]
"""A snapshot of each run. A run that has failed has None."""

_METRICS = {
    "kernels": statistics.KERNELS,
    "kernel_calls": statistics.KERNEL_CALLS,
    "planned_bytes": statistics.PLANNED,
    "scratch_bytes": statistics.SCRATCH,
    "constant_bytes": statistics.CONSTANTS,
}


class Pair(Struct, frozen=True):
    """A step of each run, or of just one, and how the IR of the two stands after it."""

    a: Span | None
    b: Span | None
    points: Points
    likeness: Likeness

    @property
    def label(self) -> str:
        span = self.a or self.b
        return span.label if span else "the input"

    def cells(self) -> tuple[str, str, str, str, str]:
        """Its name, each side's time, the change in that, and how the IR stands."""
        seconds = [span.seconds if span else 0.0 for span in (self.a, self.b)]
        change = signed(seconds[1] - seconds[0], wording.duration) if self.a or self.b else ""
        return self.label, _time(self.a, self.b), _time(self.b, self.a), change, self.likeness


class Comparison(Struct, frozen=True):
    """`inputs` has no steps, and stands for the start. `results` are None if not in the runs."""

    inputs: Pair
    pairs: list[Pair]
    results: tuple[Statistics | None, Statistics | None]

    @property
    def first_difference(self) -> Pair | None:
        """The inputs count only where there is no step to name."""
        pairs = self.pairs or [self.inputs]
        return next((pair for pair in pairs if pair.likeness == "different"), None)

    @property
    def unknown(self) -> int:
        return sum(pair.likeness == "unknown" for pair in self.pairs or [self.inputs])

    def verdict(self) -> str:
        first = self.first_difference
        parts = ["The inputs differ."] * (self.inputs.likeness == "different")
        if first and self.pairs:
            parts.append(f"The IR first differs after {first.label}{_cause(first)}.")
            parts += ["It is the same again at the end."] * (self.pairs[-1].likeness == "same")
        elif not first and not self.unknown:
            parts.append("The IR is the same after every step.")
        if self.unknown:
            parts.append(f"A run lacks the IR after {wording.plural(self.unknown, 'step')}.")
        return " ".join(parts)


class Figure(NamedTuple):
    """Something measured of both runs. A side that does not say has None."""

    key: str
    title: str
    a: float | None
    b: float | None
    spell: Callable[[float], str]

    def cells(self) -> tuple[str, str, str, str]:
        """Its title, each side, and the change."""
        a, b, change = self.a, self.b, ""
        if a is not None and b is not None:
            change = signed(b - a, self.spell)
            share = signed(100 * (b - a) / a, "{:.0f}%".format) if a and change else ""
            change += share and f" ({share})"
        return (
            self.title,
            "–" if a is None else self.spell(a),
            "–" if b is None else self.spell(b),
            change,
        )


def compare(a: Course, b: Course) -> Comparison:
    meaning = cache(lambda side, digest: essence((a, b)[side].function(digest)))

    def likeness(points: Points) -> Likeness:
        if points[0] is None or points[1] is None:
            return "same" if points[0] == points[1] else "different"
        old, new = a.listings.get(points[0]), b.listings.get(points[1])
        if old is None or new is None:
            return "unknown"
        alike = old.keys() == new.keys() and all(
            old[name] == new[name] or meaning(0, old[name]) == meaning(1, new[name]) for name in old
        )
        return "same" if alike else "different"

    points: Points = (0, 0)
    inputs, pairs = Pair(None, None, points, likeness(points)), []
    for this, that in _aligned(a.steps, b.steps):
        points = (_after(this) if this else points[0], _after(that) if that else points[1])
        pairs.append(Pair(this, that, points, likeness(points)))
    return Comparison(inputs, pairs, (_result(a), _result(b)))


def figures(comparison: Comparison, a: Run, b: Run) -> list[Figure]:
    """Time, and the kernels and memory of the results. What neither run says is left out."""
    times = (sum(span.seconds for span in run.leaves()) for run in (a, b))
    found = [Figure("seconds", "Time in passes", next(times), next(times), wording.duration)]
    for key, metric in _METRICS.items():
        if not any(result is None or metric.applies(result) for result in comparison.results):
            continue
        old, new = (metric.of(result) if result else None for result in comparison.results)
        spell = wording.size if metric.in_bytes else "{:,}".format
        found.append(Figure(key, metric.title, old, new, spell))
    found.append(Figure("peak_bytes", "Compiler's peak memory", _peak(a), _peak(b), wording.size))
    return [figure for figure in found if (figure.a, figure.b) != (None, None)]


def _aligned(a: list[Span], b: list[Span]) -> Iterator[tuple[Span | None, Span | None]]:
    """By name. Where a pass stands more than once, by the step that it is, if both have that."""
    finer = [(s.name, s.step) for s in a], [(s.name, s.step) for s in b]
    stretches = align([span.name for span in a], [span.name for span in b], finer)
    for went, came, count in gaps(stretches, len(a), len(b)):
        yield from ((a[i], None) for i in went)
        yield from ((None, b[j]) for j in came)
        yield from ((a[went.stop + n], b[came.stop + n]) for n in range(count))


def _after(span: Span) -> int | None:
    return span.before if span.outcome == "skipped" else span.after


def _result(course: Course) -> Statistics | None:
    """A build takes the kernels and leaves the rest behind, so what it was given counts."""
    built = next((step.before for step in course.steps if step.step == BUILD.uid), course.final)
    listing = course.listings.get(built)
    return None if listing is None else statistics.survey([listing], course.functions)[0]


def _peak(run: Run) -> float | None:
    """Only the memory instrument takes these samples."""
    held = (s.value * 1e6 for s in run.samples if (s.series, s.unit) == ("memory", "MB"))
    return max(held, default=None)


def _cause(pair: Pair) -> str:
    for side, span, other in (("A", pair.a, pair.b), ("B", pair.b, pair.a)):
        if span and span.outcome == "failed":
            return f", which failed in {side}"
        if span and span.outcome == "skipped":
            return f", which {side} {wording.outcome(span)}"
        if span and not other:
            return f", which only {side} ran"
    return ""


def _time(span: Span | None, other: Span | None) -> str:
    if span is None:
        return "absent" if other else ""
    idle = span.outcome in ("skipped", "failed")
    return span.outcome if idle else wording.duration(span.seconds)
