"""The modes of gimg.pad that compute new values."""

import numpy as np
import pytest

import gimg

from support import DTYPES, assert_equal, assert_same, noise, odd_bytes, to_device

STATISTICS = ["mean", "median", "minimum", "maximum"]
WIDTHS = ((3, 11), (7, 2))
ODD = {"reflect_type": "odd"}

needs_numpy_2 = pytest.mark.skipif(np.__version__ < "2", reason="it rounds and reflects otherwise")


def numpy_pad(array, widths, mode, **keywords):
    with np.errstate(all="ignore"):
        return np.pad(array, widths, mode, **keywords)


def check(backend, array, widths, mode, **keywords):
    result = backend.run(gimg.pad, array, widths, mode, **keywords)
    if mode == "mean" and array.dtype.kind in "fc":
        # NumPy's sum depends on the layout. Each axis rounds the mean once more.
        wide = array.astype(np.result_type(array, float))
        tolerance = np.finfo(array.dtype).eps * array.ndim * abs(wide[np.isfinite(wide)]).max()
        assert result.dtype == array.dtype
        np.testing.assert_allclose(result, numpy_pad(wide, widths, mode, **keywords), 0, tolerance)
    else:
        compare = assert_equal if mode in STATISTICS else assert_same
        compare(result, numpy_pad(array, widths, mode, **keywords))


def moderate(rng, shape, dtype):
    """Doubles hold these, and their sums, exactly."""
    values = noise(rng, shape, dtype)
    return values >> 20 if values.dtype.name.endswith("int64") else values


@needs_numpy_2
@pytest.mark.parametrize("dtype", DTYPES)
def test_ramps_bit_for_bit(backend, rng, dtype):
    """The form of the end values decides the precision in which NumPy computes."""
    array = noise(rng, (9, 14), dtype)
    check(backend, array, WIDTHS, "linear_ramp")
    for ends in (1, 0.3), ((0, 1), (0.7, 0.1)), [[1], [0]], np.float32(0.3), np.float16([1, 0.1]):
        check(backend, array, WIDTHS, "linear_ramp", end_values=ends)
    backend.assert_ran("margins/strips")


@needs_numpy_2
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "complex128"])
def test_one_level_ramp_changes_the_rounding_of_all(backend, rng, dtype):
    array = rng.integers(1, 200, (5, 60, 2)).astype(dtype)
    for _ in range(2):
        check(backend, array, ((49, 49), (3, 3), (1, 0)), "linear_ramp", end_values=[[0]] * 3)
        array[0, 30, 1] = 0


def test_ramps_to_complex_ends_and_from_specials(backend, rng):
    check(backend, noise(rng, 9, "complex128"), 7, "linear_ramp", end_values=(1 - 2j, 3j))
    check(backend, noise(rng, (9, 40), "float64", 0.3), WIDTHS, "linear_ramp")


@needs_numpy_2
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
def test_odd_reflections_bit_for_bit(backend, rng, dtype, mode):
    check(backend, noise(rng, (12, 9), dtype, 0.1), WIDTHS, mode, **ODD)
    check(backend, noise(rng, (3, 1, 2), dtype, 0.1), ((1, 40), (2, 1), (9, 0)), mode, **ODD)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", STATISTICS)
def test_statistics(backend, rng, dtype, mode):
    if mode == "median" and dtype.startswith("complex"):
        with pytest.raises(TypeError, match=r"median.*complex"):
            gimg.pad(np.zeros(3, dtype), 1, mode)
        return
    array = moderate(rng, (10, 70), dtype)
    for lengths in None, 2, (1, 99), ((3, 4), (66, 2.6)):
        check(backend, array, WIDTHS, mode, stat_length=lengths)


@pytest.mark.parametrize("mode", STATISTICS)
@pytest.mark.parametrize("length", [1, 63, 64, 65, 4096, 4097])
def test_lines_around_a_fold(backend, rng, mode, length):
    check(backend, noise(rng, (2, length, 3), "int16"), ((0, 0), (1, 2), (0, 0)), mode)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_extremes_of_the_whole_range(backend, rng, dtype):
    array = noise(rng, (6, 70), dtype, 0.05)
    if array.dtype.kind == "c":  # so that the imaginary parts decide
        array.real, array[2, 9] = array.real.round(), complex(0, np.nan)
    for mode in "minimum", "maximum":
        check(backend, array, WIDTHS, mode)


@pytest.mark.parametrize("mode", STATISTICS)
def test_nan_spreads_along_its_lines(backend, rng, mode):
    array = noise(rng, (5, 80), "float32")
    array[1, 70] = np.nan
    check(backend, array, 2, mode)


@pytest.mark.parametrize("mode", ["mean", "median"])
def test_a_statistic_of_no_items_is_nan(backend, mode):
    result = backend.run(gimg.pad, np.array([1.0, 2.0]), (1, 2), mode, stat_length=(0, 1))
    assert_same(result, np.array([np.nan, 1, 2, 2, 2]))


@pytest.mark.parametrize("mode", STATISTICS)
def test_a_side_with_no_margin_needs_no_items(backend, rng, mode):
    array, widths = noise(rng, (4, 5), "int16"), ((0, 0), (0, 2))
    result = backend.run(gimg.pad, array, widths, mode, stat_length=((0, 0), (0, 3)))
    assert_same(result, np.pad(array, widths, mode, stat_length=3))


def test_a_mean_of_floats_is_summed_in_double(backend):
    column = np.float32([2**24, *[1] * 1000, -(2**24)])[:, None].repeat(2, 1)
    assert backend.run(gimg.pad, column, ((1, 0), (0, 0)), "mean")[0, 0] == np.float32(1000 / 1002)


@needs_numpy_2
@pytest.mark.parametrize("seed", range(60))
def test_random_calls_in_any_number_of_axes(any_backend, seed):
    rng = np.random.default_rng(seed)
    ndim = rng.integers(1, 7)
    side = 2 + int(40 ** (1 / ndim))
    array = noise(rng, rng.integers(1, side, ndim), rng.choice(["uint8", "int32", "float32"]))
    widths = rng.integers(0, side * (3 if ndim < 4 else 1), (ndim, 2)) * (
        rng.random((ndim, 2)) < 0.7
    )
    mode = rng.choice([*STATISTICS, "linear_ramp", "reflect", "symmetric"])
    keyword = "stat_length" if mode in STATISTICS else "end_values"
    keywords = ODD if mode in ("reflect", "symmetric") else {keyword: rng.integers(1, 6, (ndim, 2))}
    check(any_backend, np.flip(array).T.copy().T, widths, mode, **keywords)


def test_each_instruction_set_on_many_batches(instruction_set, rng):
    array = noise(rng, (130, 5000), "int16")
    for mode in "mean", "maximum", "linear_ramp":
        assert_same(gimg.pad(array, (70, 3), mode), np.pad(array, (70, 3), mode))


def test_data_as_users_hold_it(backend, rng):
    array, truths = noise(rng, (6, 9), "int16"), rng.random((6, 9)) < 0.8
    expected = np.pad(array, 2, "reflect", **ODD)
    assert_same(
        backend.run(gimg.pad, array.astype(">i2"), 2, "Reflect", reflect_type="ODD"), expected
    )
    expected = np.pad(truths, 2, "minimum")
    assert_same(backend.run(gimg.pad, odd_bytes(rng, truths), 2, "minimum"), expected)


def test_even_empty_and_nothing_to_pad(backend, rng):
    array = noise(rng, (4, 5), "float32")
    check(backend, array, WIDTHS, "symmetric", reflect_type="even")
    assert_same(backend.run(gimg.pad, array, WIDTHS, "empty"), np.pad(array, WIDTHS))
    assert backend.run(gimg.pad, array[:0], 1, "empty").shape == (2, 7)
    for mode in "linear_ramp", "minimum", "median":
        check(backend, array, 0, mode)
        check(backend, array[:0], ((0, 0), (1, 2)), mode)
        check(backend, np.array(4.0), 2, mode)


def running_sums(line, widths, axis, kwargs):
    line[: widths[0]] = line.sum() + axis
    line[len(line) - widths[1] :] = kwargs.get("constant_values", kwargs.get("last"))


@pytest.mark.parametrize("keywords", [{"last": 7}, {"constant_values": 3}])
def test_a_function_as_the_mode(any_backend, rng, keywords):
    array = noise(rng, (3, 4, 2), "int16").astype("int64")
    for widths in 1, ((1, 2), (0, 1), (3, 0)), tuple(np.ones((3, 2), int)):
        check(any_backend, array, widths, running_sums, **keywords)


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_a_function_on_a_tensor_gives_a_tensor(library):
    array = pytest.importorskip(library).arange(3)
    result = gimg.pad(array, 1, running_sums, last=7)
    assert (type(result), result.tolist()) == (type(array), [3, 0, 1, 2, 7])


def test_a_function_keeps_a_unit():
    metre = pytest.importorskip("astropy.units").m
    result = gimg.pad([1.0, 2.0] * metre, 1, running_sums, last=7)
    assert (result.unit, result.value.tolist()) == (metre, [3, 1, 2, 7])


@pytest.mark.usefixtures("gpu")
def test_keywords_on_the_device(rng):
    array, pair = noise(rng, 9, "int16"), np.array([2, 3])
    for mode, keyword in ("maximum", "stat_length"), ("linear_ramp", "end_values"):
        result = gimg.pad(array, 4, mode, **{keyword: to_device(pair)})
        assert_same(result, np.pad(array, 4, mode, **{keyword: pair}))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"mode": "mirror"}, ValueError, "function.*'linear_ramp'.*not 'mirror'"),
        ({"mode": 3}, TypeError, "mode must be"),
        ({"stat_length": 2}, ValueError, "unsupported.*'constant'.*stat_length"),
        ({"mode": "mean", "end_values": 2}, ValueError, "unsupported.*'mean'.*end_values"),
        ({"mode": "reflect", "reflect_type": "weird"}, ValueError, "'even' or 'odd'"),
        ({"mode": "mean", "stat_length": -1}, ValueError, "stat_length.*-1"),
        ({"mode": "mean", "stat_length": np.nan}, ValueError, "stat_length.*nan"),
        ({"mode": "mean", "stat_length": (1, 2, 3)}, ValueError, "stat_length.*pair"),
        ({"mode": "mean", "stat_length": 0}, ValueError, "stat_length of 0"),
        ({"mode": "maximum", "stat_length": 0, "array": [1.0]}, ValueError, "stat_length of 0"),
        ({"mode": "linear_ramp", "end_values": -1}, ValueError, "end_values.*range of uint8"),
        ({"mode": "linear_ramp", "end_values": "a"}, TypeError, "end_values must be numeric"),
        ({"mode": "mean", "array": []}, ValueError, "axis 0 is empty"),
        ({"mode": "mean", "pad_width": -1}, ValueError, "pad_width"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gimg.pad(**{"array": np.zeros((4, 5), np.uint8), "pad_width": 1} | arguments)
