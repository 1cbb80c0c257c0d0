import math

import numpy as np
import pytest
import tvm
from tvm import te, tirx

from tests.cpu.oracle import finished, host
from workbench import cpu

EXACT = {
    "exp": np.exp,
    "erf": np.vectorize(math.erf),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
SMALLEST_NORMAL = 2.0**-126


def vectorized(function, target, dtype="float32"):
    x = te.placeholder((tirx.Var("n", "int64"),), dtype)
    func = te.create_prim_func([x, te.compute(x.shape, lambda i: function(x[i]))])
    return finished(cpu.Elementwise().schedule(func, target))


def run(function, x, target):
    result = tvm.runtime.empty(x.shape, x.dtype.name)
    tvm.compile(vectorized(function, target, x.dtype.name), target)(tvm.runtime.tensor(x), result)
    return result.numpy()


@pytest.mark.parametrize("target", [host(), tvm.target.Target("llvm")], ids=["host", "generic"])
@pytest.mark.parametrize("name", EXACT)
def test_every_range_of_arguments_is_right(name, target):
    bits = np.random.default_rng(0).integers(0, 2**32, 20_000, dtype="uint32").view("float32")
    special = [0.0, -0.0, np.nan, np.inf, -np.inf, 88.72, 88.73, -103.9, -104.1, 3e38, -3e38]
    x = np.concatenate([bits, np.linspace(-110, 110, 20_001), special], dtype="float32")
    with np.errstate(all="ignore"):
        exact = EXACT[name](x.astype("float64")).astype("float32")
    actual = run(getattr(tirx, name), x, target)
    underflow = SMALLEST_NORMAL if name == "sigmoid" else 2.0**-148
    np.testing.assert_allclose(actual, exact, rtol=1e-6, atol=underflow)
    far = np.abs(x) > 105
    np.testing.assert_array_equal(actual[far], exact[far])
    if name != "exp":
        assert np.nanmax(np.abs(actual)) == 1
    assert f"T.{name}(" not in vectorized(getattr(tirx, name), target).script()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_with_and_without_a_vector_form_compile(dtype):
    x = np.linspace(0.1, 0.9, 19, dtype=dtype)
    for names in (["ceil", "cos", "exp", "floor", "log", "sqrt", "tanh"], ["sinh", "cosh", "tan"]):
        actual = run(lambda v, names=names: sum(getattr(tirx, n)(v) for n in names), x, host())
        np.testing.assert_allclose(actual, sum(getattr(np, n)(x) for n in names), rtol=1e-5)


def test_a_cube_keeps_its_sign_and_float64_keeps_the_library():
    x = np.array([-2, 0.5, np.inf, np.nan], "float32")
    np.testing.assert_array_equal(run(lambda v: tirx.power(v, 3.0), x, host()), x**3)
    assert "T.exp(" in vectorized(tirx.exp, host(), "float64").script()
