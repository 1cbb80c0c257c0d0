"""Compares two profiles kernel by kernel, also where their pipelines fused differently."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from workbench.model.performance import KernelProfile, ModelProfile, SourceOp


class KernelComparison(Struct, frozen=True):
    """The kernels of two profiles that do the same work. A side with none has no time."""

    baseline_kernels: tuple[str, ...]
    kernels: tuple[str, ...]
    baseline_seconds: float | None
    seconds: float | None

    @property
    def change(self) -> float:
        return (self.seconds or 0) - (self.baseline_seconds or 0)


def compare_kernels(baseline: ModelProfile, profile: ModelProfile) -> list[KernelComparison]:
    """Largest change first. Kernels that hold the same op of the model are in one row.

    Names decide only where ops cannot, since each pipeline numbers its kernels in its own way.
    """
    sided = [(side, kernel) for side, p in enumerate((baseline, profile)) for kernel in p.kernels]
    ops = [{op for kernel in p.kernels for op in kernel.ops} for p in (baseline, profile)]
    shared = ops[0] & ops[1]
    identities = [{(k.name, k.ops) for k in p.kernels} for p in (baseline, profile)]
    in_both = identities[0] & identities[1]

    def keys_of(kernel: KernelProfile) -> Sequence[SourceOp | str]:
        if (kernel.name, kernel.ops) in in_both:
            return [kernel.name]
        return [op for op in kernel.ops if op in shared] or [kernel.name]

    keys = [keys_of(kernel) for _, kernel in sided]
    holders = defaultdict(list)
    for index, own in enumerate(keys):
        for key in own:
            holders[key].append(index)
    rows, seen = [], set()
    for first in range(len(sided)):
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for member in group:
            joining = {other for key in keys[member] for other in holders.pop(key, ())} - seen
            seen |= joining
            group += joining
        members = [sided[index] for index in sorted(group)]
        old, new = ([kernel for side, kernel in members if side == wanted] for wanted in (0, 1))
        rows.append(KernelComparison(_names(old), _names(new), _seconds(old), _seconds(new)))
    return sorted(rows, key=lambda row: -abs(row.change))


def _names(kernels: list[KernelProfile]) -> tuple[str, ...]:
    return tuple(kernel.name for kernel in kernels)


def _seconds(kernels: list[KernelProfile]) -> float | None:
    return sum(kernel.seconds for kernel in kernels) if kernels else None
