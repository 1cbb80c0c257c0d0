"""float32 `exp`, `erf` and `tanh` as arithmetic, which LLVM can vectorize where it cannot a call.

The coefficients are least-squares fits of the relative error, lowest power first. Every
comparison is false for NaN, so a NaN takes the arithmetic path and comes out as NaN.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import tvm
import tvm_ffi
from tvm import tirx

_EXP = (1.0, 1.0, 0.499999886, 0.166665182, 0.0416695378, 0.00836894767, 0.00137513146)
_ERF = (
    (1.12837915, 0.18966707, 0.0526681161, 0.00373835674, 0.000285062467, 2.06647185e-06),
    (1.0, 0.501420846, 0.11381906, 0.0149142985, 0.0011573788, 3.827002e-05),
)
_TANH = (
    (0.999999979, 0.133810246, 0.00349558684, 2.06090613e-05, 1.33546332e-08),
    (1.0, 0.467143402, 0.0258769773, 0.000328563271, 7.77654654e-07),
)
_LN2_HIGH = 355 / 512
"""It has so few bits that its product with an exponent is exact."""
_ROUNDER = 1.5 * 2**23
"""Adding it rounds a float32 to an integer, which is left in the low bits of the sum."""
_ROUNDER_BITS = 0x4B400000


def VectorizeMath() -> Any:
    """Replace float32 `exp`, `erf`, `tanh`, `sigmoid` and small powers by inline arithmetic.

    The results are within 1e-6 of the exact ones, relatively. Unlike with `FastMathTransform`,
    NaN, infinities, overflow and underflow come out as in the C library. Run it after scheduling.
    """

    def transform(func: Any, _mod: Any, _context: Any) -> Any:
        body = tvm_ffi.structural_map(func.body, (tvm.ir.Call, _replace))
        return func if body.same_as(func.body) else func.with_body(body)

    return tirx.transform.prim_func_pass(transform, opt_level=0, name="VectorizeMath")


def _replace(call: Any) -> Any:
    if not isinstance(call.op, tvm.ir.Op) or str(call.ty) != "float32":
        return call
    name = call.op.name.removeprefix("tirx.")
    if name in _FUNCTIONS:
        return _let(call.args[0], _FUNCTIONS[name])
    if name == "pow" and isinstance(power := call.args[1], tirx.FloatImm) and power.value in (2, 3):
        return _let(call.args[0], lambda x: x * x if power.value == 2 else x * x * x)
    return call


def _let(value: Any, body: Callable[[Any], Any]) -> Any:
    var = tirx.Var("t", value.ty)
    return tirx.Let(var, value, body(var))


def _float(value: float) -> Any:
    return tirx.const(value, "float32")


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    result = _float(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + _float(coefficient)
    return result


def _clamp(x: Any, low: float, high: float) -> Any:
    """Clamp with comparisons, which unlike `min` and `max` keep a NaN on every target."""
    below = tirx.Select(x > _float(high), _float(high), x)
    return _let(below, lambda y: tirx.Select(y < _float(low), _float(low), y))


def _scaled_exp(x: Any, scale: Callable[[Any, Any], Any]) -> Any:
    """exp(x) is exp(r) * 2**n, where n is the integer nearest to x / ln 2. `scale` multiplies."""

    def from_rounded(rounded: Any) -> Any:
        n = rounded - _float(_ROUNDER)
        r = n * _float(_LN2_HIGH - math.log(2)) + (n * _float(-_LN2_HIGH) + x)
        exponent = tirx.reinterpret("int32", rounded) - _ROUNDER_BITS
        return scale(_let(r, lambda r: _polynomial(_EXP, r)), exponent)

    return _let(x * _float(1 / math.log(2)) + _float(_ROUNDER), from_rounded)


def _power_of_two(exponent: Any) -> Any:
    return tirx.reinterpret("float32", (exponent + 127) << 23)


def _exp(x: Any) -> Any:
    def scale(value: Any, exponent: Any) -> Any:
        # Two factors, because 2**n alone is out of range near overflow and underflow. A product
        # that underflows is slow on some CPUs, and masked attention would have many.
        half = exponent >> 1
        first = tirx.Select(x < _float(-104), _float(0), _power_of_two(half))
        return value * first * _power_of_two(exponent - half)

    return _let(_clamp(x, -104, 89), lambda clamped: _scaled_exp(clamped, scale))


def _sigmoid(x: Any) -> Any:
    """One factor is enough here. It is infinite only where the result is below every normal."""

    def denominator(clamped: Any) -> Any:
        return _scaled_exp(clamped, lambda value, n: value * _power_of_two(n) + _float(1))

    return _float(1) / _let(_let(-x, lambda y: _clamp(y, -30, 89)), denominator)


def _saturating(x: Any, fraction: tuple[Sequence[float], Sequence[float]], limit: float) -> Any:
    """An odd function that is x * P(x * x) / Q(x * x), and tends to 1.

    At `limit` the fraction is above 1 by more than its rounding error, so the result is exactly 1.
    """
    numerator, denominator = fraction

    def quotient(z: Any) -> Any:
        return _let(z * z, lambda s: z * _polynomial(numerator, s) / _polynomial(denominator, s))

    return _let(_let(_clamp(x, -limit, limit), quotient), lambda y: _clamp(y, -1, 1))


_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "exp": _exp,
    "erf": lambda x: _saturating(x, _ERF, limit=4.5),
    "tanh": lambda x: _saturating(x, _TANH, limit=12),
    "sigmoid": _sigmoid,
}
