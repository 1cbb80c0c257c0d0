import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from workbench.compilers.checks.agreement import difference, recast, steady
from workbench.compilers.checks.checking import decoded, encoded

DEFAULT = (None, None)
ANY_ARRAY = arrays.arrays(
    arrays.floating_dtypes(endianness="=")
    | arrays.integer_dtypes(endianness="=")
    | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0),
)


def differs(expected, actual, dtype="float32", tolerance=DEFAULT):
    return difference([np.array(expected, dtype)], [np.array(actual, dtype)], [], tolerance)


@given(ANY_ARRAY)
def test_any_array_agrees_with_itself_after_its_trip_between_processes(array):
    assert difference([decoded(encoded(array))], [array], [], DEFAULT) is None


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
    (result,) = steady(function, arguments, DEFAULT)
    assert not result.mask[0].any() and result.mask[1].any()
    moved = np.where(result.mask, 9, result.data).astype("float32")
    assert difference([decoded(encoded(result))], [moved], arguments, DEFAULT) is None


def test_only_the_default_widths_of_numpy_are_recast():
    actual = [np.zeros(1, "float32"), np.zeros(1, "int32"), np.zeros(1, "float32")]
    expected = [np.zeros(1), np.zeros(1, "int64"), np.zeros(1, "int64")]
    assert [array.dtype for array in recast(expected, actual)] == ["float32", "int32", "int64"]
