"""Input values that random numbers never hit: ties, zeros, extreme integers, infinity and NaN."""

from typing import Any, Literal

import numpy as np

from workbench.compilers.abilities.evaluation import ParameterSpec

EdgeKind = Literal["ties", "extreme integers", "zeros or lowest integers", "infinities", "NaN"]
EDGE_KINDS: tuple[EdgeKind, ...] = (
    "ties",
    "extreme integers",
    "zeros or lowest integers",
    "infinities",
    "NaN",
)
PASS_EDGE_KINDS = EDGE_KINDS[:2]
"""The kinds that passes are held to. On the others, a correct pass may change the result."""

_TIES = (-2.5, -1.0, -0.5, 0.0, 0.0, 0.5, 1.0, 1.5, 2.0, 2.0)
_MAX_UNSCALED = 64
_NOT_FINITE_SHARE = 0.3


def applies(kind: EdgeKind, spec: ParameterSpec) -> bool:
    """Whether a set of this kind has special values for the parameter."""
    if spec.kind != "tensor" or "mask" in spec.name.lower() or 0 in spec.shape:
        return False
    if spec.dtype.startswith(("float16", "float32", "float64", "bfloat16")):
        return kind != "extreme integers"
    if spec.below or spec.divisor or "integers" not in kind:
        return False
    # Compilers assume that 32-bit and 64-bit integers do not overflow. Narrower ones wrap.
    if spec.dtype in ("int32", "int64", "uint32", "uint64"):
        return spec.never_overflows
    return spec.dtype in ("int8", "int16", "uint8", "uint16")


def edge_values(kind: EdgeKind, ordinary: Any, random: np.random.Generator) -> Any:
    """An array of the shape and dtype of `ordinary`, which has a parameter's usual values."""
    shape, dtype = ordinary.shape, ordinary.dtype
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        if kind != "extreme integers":
            return np.full(shape, low, dtype)
        extremes = np.array([low, low, low + 1, 0, 1, high - 1, high, high], dtype)
        return np.asarray(random.choice(extremes, shape))
    if kind == "ties":
        # A power of two keeps sums exact, in whatever order they are added.
        is_large = len(shape) > 1 and max(shape) > _MAX_UNSCALED
        scale = 2.0 ** -(max(shape).bit_length() // 2) if is_large else 1.0
        return np.asarray(random.choice(np.array(_TIES), shape) * scale, dtype)
    if kind == "zeros or lowest integers":
        return np.zeros(shape, dtype)
    special = random.choice(
        np.array([-np.inf, np.inf] if kind == "infinities" else [np.nan]), shape
    )
    chosen = np.asarray(random.random(shape) < _NOT_FINITE_SHARE)
    chosen.flat[random.integers(chosen.size)] = True
    return np.where(chosen, special, ordinary.astype("float64")).astype(dtype)
