"""Whether two sets of results are the same, as far as arithmetic allows.

A reproducer holds a copy of this file, so it imports only NumPy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Tolerance = tuple[float | None, float | None]
"""Relative and absolute. None follows the dtype."""

# By the start of a dtype's name: the relative tolerance, and the gap between 1 and the next value.
PRECISIONS = {
    "float64": (1e-9, 2.0**-52),
    "float32": (1e-4, 2.0**-23),
    "float16": (1e-2, 2.0**-10),
    "bfloat16": (6e-2, 2.0**-7),
    "float": (0.3, 2.0**-3),
}


def precision(values: Any) -> tuple[float, float]:
    """The coarsest among some arguments or results. Integers are exact."""
    if isinstance(values, list):
        return max(map(precision, values), default=(0.0, 0.0))
    name = values.dtype.name if isinstance(values, np.ndarray) else ""
    return next((pair for start, pair in PRECISIONS.items() if name.startswith(start)), (0.0, 0.0))


def outliers(expected: Any, actual: Any, arguments: Sequence[Any], tolerance: Tolerance) -> Any:
    """Which elements differ. NaN equals NaN, and an infinity equals only itself."""
    expected = np.ma.getdata(expected)
    if not any(precision(expected)):
        return expected != actual
    default, gap = precision([expected, *arguments])
    expected, actual = expected.astype("float64"), actual.astype("float64")
    rtol, atol = tolerance
    rtol = default if rtol is None else rtol
    if atol is None:
        # A sum that comes out near zero has the rounding error of its terms, not of its result.
        sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
        atol = rtol * (float(np.median(sizes)) if sizes.size else 0.0) + min(4 * gap, rtol)
    with np.errstate(all="ignore"):
        return ~np.isclose(actual, expected, rtol, atol, equal_nan=True)


def difference(
    expected: Sequence[Any], actual: Sequence[Any], arguments: Sequence[Any], tolerance: Tolerance
) -> str | None:
    """The first thing that is wrong with `actual`. Masked elements of `expected` do not count."""
    if len(expected) != len(actual):
        return f"the number of outputs is {len(actual)}, not {len(expected)}"
    for number, (want, got) in enumerate(zip(expected, actual, strict=True)):
        name = f"output {number}" if len(expected) > 1 else "the output"
        if want.shape != got.shape:
            return f"{name} has the shape {list(got.shape)}, not {list(want.shape)}"
        if want.dtype != got.dtype:
            return f"{name} has the dtype {got.dtype}, not {want.dtype}"
        wrong = outliers(want, got, arguments, tolerance) & ~np.ma.getmaskarray(want)
        if wrong.any():
            want = np.ma.getdata(want)
            with np.errstate(all="ignore"):
                gaps = np.abs(got.astype("float64") - want.astype("float64"))
            worst = np.where(wrong, np.nan_to_num(gaps, nan=np.inf), -1).argmax()
            at = tuple(map(int, np.unravel_index(worst, want.shape)))
            return (
                f"{name} differs in {wrong.sum():,} of {wrong.size:,} values; "
                f"at {list(at)} it is {got[at]!s}, not {want[at]!s}"
            )
    return None


def recast(expected: Sequence[Any], actual: Sequence[Any]) -> list[Any]:
    """Outputs that NumPy computed in its default width, in the dtype that the model gives."""

    def widened(want: Any, got: Any) -> bool:
        return bool(want.dtype == ("float64" if any(precision(got)) else "int64"))

    pairs = zip(expected, actual, strict=False)
    cast = [want.astype(got.dtype) if widened(want, got) else want for want, got in pairs]
    return [*cast, *expected[len(cast) :]]


def steady(
    function: Callable[[Sequence[Any]], list[Any]], arguments: Sequence[Any], tolerance: Tolerance
) -> list[Any]:
    """A function's results, masked where a change in the last bit of its inputs changes them.

    Such elements are ill-conditioned or random, and a correct pass may move them just as far.
    """
    random = np.random.default_rng(0)

    def nudged(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(nudged, value))
        gap = precision(value)[1]
        if not gap:
            return value
        return np.asarray(value * (1 + gap * random.integers(-1, 2, value.shape)), value.dtype)

    first, second = function(arguments), function(nudged(list(arguments)))
    return [
        np.ma.array(a, mask=a.shape != b.shape or outliers(a, b, arguments, tolerance))
        for a, b in zip(first, second, strict=True)
    ]
