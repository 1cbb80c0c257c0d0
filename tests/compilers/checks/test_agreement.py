from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from workbench.compilers.checks.agreement import Baseline, baseline, difference, fits, recast
from workbench.compilers.checks.checking import load_array, store_array
from workbench.storage.content_store import ContentStore

DEFAULT = (None, None)
ANY_ARRAY = arrays.arrays(
    arrays.floating_dtypes(endianness="=")
    | arrays.integer_dtypes(endianness="=")
    | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0),
)


def differs(expected, actual, dtype="float32", tolerance=DEFAULT):
    return difference(
        Baseline([np.array(expected, dtype)]), [np.array(actual, dtype)], [], tolerance
    )


def through_a_store(array):
    with TemporaryDirectory() as folder:
        store = ContentStore(Path(folder))
        return load_array(store, store_array(store, array))


@given(ANY_ARRAY)
def test_any_array_agrees_with_itself_after_its_trip_between_processes(array):
    assert difference(Baseline([through_a_store(array)]), [array], [], DEFAULT) is None


@pytest.mark.parametrize(
    ("expected", "actual"),
    [(np.nan, 1), (1, np.nan), (np.inf, -np.inf), (np.inf, 3e38), (1, np.inf)],
)
def test_nan_and_infinity_equal_only_themselves(expected, actual):
    assert "1 of 2 values; at [1]" in differs([1, expected], [1, actual])


@pytest.mark.parametrize(
    ("dtype", "passes", "fails"),
    [("float16", 2e-3, 0.1), ("float32", 1e-5, 1e-3), ("float64", 1e-12, 1e-7)],
)
def test_the_tolerance_follows_the_dtype(dtype, passes, fails):
    assert not differs([1], [1 + passes], dtype) and differs([1], [1 + fails], dtype)


def test_integers_are_exact_however_large():
    assert differs([2**60], [2**60 + 1], "int64")


def test_rounding_near_zero_is_judged_by_the_size_of_the_other_values():
    assert not differs([100, -100, 0], [100, -100, 1e-4])
    assert differs([1e-3, -1e-3, 0], [1e-3, -1e-3, 1e-4])
    assert differs([-3e38, 1, 2], [-3e38, 1, 3])
    assert differs([100, -100, 0], [100, -100, 1e-4], tolerance=(None, 0))


def test_what_moves_with_the_last_bit_of_an_input_is_ignored():
    def function(arguments):
        return [np.stack([arguments[0], np.sin(arguments[0] * 1e7)])]

    arguments = [np.linspace(1, 2, 50, dtype="float32")]
    (result,) = baseline(function, arguments, DEFAULT).outputs
    assert not result.mask[0].any() and result.mask[1].any()
    moved = np.where(result.mask, 9, result.data).astype("float32")
    assert difference(Baseline([through_a_store(result)]), [moved], arguments, DEFAULT) is None


def test_only_the_default_widths_of_numpy_are_recast():
    actual = [np.zeros(1, "float32"), np.zeros(1, "int32"), np.zeros(1, "float32")]
    expected = [np.zeros(1), np.zeros(1, "int64"), np.zeros(1, "int64")]
    outputs = recast(Baseline(expected), actual).outputs
    assert [array.dtype for array in outputs] == ["float32", "int32", "int64"]
    assert recast(Baseline([np.array([200])]), [np.zeros(1, "int8")]).outputs[0] == 200


@pytest.mark.parametrize(
    ("value", "dtype", "holds"),
    [
        (1e5, "float16", False),
        (100_000, "float16", False),
        (1e39, "float32", False),
        (200, "int8", False),
        (-1, "uint64", False),
        (np.nan, "int32", False),
        (2, "bool", False),
        (-np.inf, "float16", True),
        (0.1, "float16", True),
        (3.0, "int8", True),
    ],
)
def test_which_values_fit_a_dtype(value, dtype, holds):
    assert fits(np.array([value]), dtype) == holds


def disagree(reference, other, *arguments, mask=True):
    expected = baseline(lambda given: [np.asarray(reference(*given))], arguments, DEFAULT, mask)
    return difference(expected, [np.asarray(other(*arguments))], arguments, DEFAULT)


def normal(seed, shape, dtype):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def product(x, w):
    """A matmul that adds its terms one by one, in their own dtype."""
    return np.add.accumulate(x[:, :, None] * w, axis=1)[:, -1]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_small_outputs_that_became_zeros_differ(dtype):
    assert disagree(softmax, np.zeros_like, normal(0, 1000, dtype))
    tiny = np.dtype(dtype).type(1e-5 if dtype == "float16" else 1e-20)
    assert disagree(lambda x: x * tiny, np.zeros_like, normal(0, 9, dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("masked", [0.1, 0.5, 0.95])
@pytest.mark.parametrize("additive", [False, True])
def test_wrong_small_values_beside_a_mask_differ(dtype, masked, additive):
    x, hidden = normal(0, 400, dtype) / 8, np.arange(400) < masked * 400

    def with_mask(x):
        return np.where(hidden, x * additive - 10000, x)

    assert disagree(with_mask, lambda x: with_mask(x * 0), x)
    assert disagree(with_mask, lambda x: with_mask(x * 1.1), x)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_wrong_1_beside_1000_differs(dtype):
    assert differs([1000, 1], [1000, 1.9], dtype)
    assert differs([1000] * 50 + [1], [1000] * 50 + [1.9], dtype)
    assert differs([1000, 1001, 1002, 1], [1000, 1001, 1002, 1.9], dtype)


def test_nothing_is_masked_on_the_users_inputs():
    x = np.arange(16, dtype="float32") / 4
    assert disagree(lambda x: x >= 1, lambda x: x > 1, x, mask=False)
    assert disagree(np.floor, lambda x: np.ceil(x) - 1, x[4::4], mask=False)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 3), (2, 5), (4, 64)])
@pytest.mark.parametrize("mask", [True, False])
def test_a_reordered_matmul_agrees(dtype, rows, columns, mask):
    for seed in range(20):
        x, w = normal(seed, (rows, 256), dtype), normal(seed + 99, (256, columns), dtype)
        assert not disagree(product, lambda x, w: product(x[:, ::-1], w[::-1]), x, w, mask=mask)


def test_results_that_are_nothing_but_cancellation_agree():
    def residue(x):
        return np.add.accumulate(x - x.mean(1, keepdims=True), axis=1)[:, -1]

    x = normal(0, (8, 64), "float32")
    assert not disagree(residue, lambda x: residue(x[:, ::-1]), x, mask=False)
    q = np.linalg.qr(normal(0, (16, 16), "float64"))[0].astype("float32")
    assert not disagree(lambda q: product(q, q.T), lambda q: q @ q.T, q, mask=False)
