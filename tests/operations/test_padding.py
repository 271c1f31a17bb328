import pickle

import numpy as np
import pytest

import gimg

from support import DTYPES, assert_same, misaligned, noise

MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]
ITEM_SIZES = ["uint8", "int16", "float32", "int64", "complex128"]


def check(backend, array, widths, mode, constants=0):
    expected = np.pad(
        array, widths, mode, **{"constant_values": constants} if mode == "constant" else {}
    )
    assert_same(backend.run(gimg.pad, array, widths, mode, constants), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", MODES)
def test_every_dtype_and_mode(backend, rng, dtype, mode):
    check(backend, noise(rng, (21, 75), dtype, 0.1), ((3, 30), (41, 2)), mode, ((1, 0), (0, 1)))


@pytest.mark.parametrize("dtype", ITEM_SIZES)
def test_rows_around_a_packet_at_every_alignment(backend, rng, dtype):
    size = np.dtype(dtype).itemsize
    for width in 1, 15, 16, 17, 47, 1100:
        array = misaligned(noise(rng, (17, width), dtype), size * rng.integers(16) % 16)
        widths = ((1, 1), tuple(rng.integers(0, 4, 2)))
        expected = np.pad(array, widths, "wrap")
        out = backend.put(misaligned(np.zeros_like(expected), size * rng.integers(16) % 16))
        assert_same(backend.run(gimg.Padding(array.shape, widths, "wrap"), array, out), expected)


@pytest.mark.parametrize("dtype", ITEM_SIZES)
@pytest.mark.parametrize("mode", MODES)
def test_margins_of_many_packets(backend, rng, dtype, mode):
    backend.take("pad/packets")
    for width in 1, 2, 16, 33, 70:
        for group, step in (1, 1), (1, -1), (1, 2), (3, 1):
            array = noise(rng, (2, abs(step) * width, group), dtype)[:, ::step]
            # Around one whole reflection, or beyond two.
            sides = rng.choice([width - 1, width, width + 1, 2 * width + 35], 2)
            check(backend, array, ((1, 1), sides, (0, 0)), mode, ((1, 2), (3, 4), (5, 6)))
            backend.assert_ran("pad/packets")


@pytest.mark.parametrize("dtype", ITEM_SIZES)
@pytest.mark.parametrize("constants", [7, ((7, 7), (7, 7), (7, 8)), ((7, 7), (6, 7), (7, 7))])
def test_short_rows_of_nothing_but_fill(backend, rng, dtype, constants):
    backend.take("pad/short_rows")
    # In the narrowest, a packet has a row of the input between two of the fill.
    for height, width in (1, 1), (1, 5), (3, 14), (20, 45):
        array = noise(rng, (9, height, width), dtype)
        check(backend, array, ((0, 1), (5, 3), (1, 2)), "constant", constants)
        backend.assert_ran("pad/short_rows")


@pytest.mark.parametrize("seed", range(60))
def test_random_widths_in_any_number_of_axes(backend, seed):
    rng = np.random.default_rng(seed)
    ndim = rng.integers(1, 9)
    side = 2 + int(60 ** (1 / ndim))
    array = noise(rng, rng.integers(1, side, ndim), rng.choice(ITEM_SIZES))
    widths = rng.integers(0, side * (3 if ndim < 4 else 1), (ndim, 2)) * (
        rng.random((ndim, 1)) < 0.7
    )
    check(backend, array, widths, rng.choice(MODES), rng.integers(0, 100, (ndim, 2)))


@pytest.mark.parametrize(
    "form", [2, (2,), (1, 3), ((1, 3),), [[1], [3]], np.array([[1, 2], [3, 4]])]
)
def test_forms_of_widths_and_constants(backend, rng, form):
    check(backend, noise(rng, (4, 5), "float32"), form, "constant", form)


def test_widths_by_axis(rng):
    array = noise(rng, (2, 3, 4), "int16")
    assert_same(gimg.pad(array, {0: 1, -1: (2, 3)}), np.pad(array, ((1, 1), (0, 0), (2, 3))))


def test_constants_are_exact(backend):
    for dtype, value in (
        ("uint64", 2**64 - 1),
        ("int64", 1 - 2**63),
        ("complex64", 1 - 2j),
        ("int8", -2.7),
    ):
        check(backend, np.zeros(3, dtype), 1, "constant", value)
    for value in np.nan, -np.inf, 65519.0, 3e-8:
        check(backend, np.zeros(3, "float16"), 1, "constant", value)


def test_empty_and_scalar_arrays(backend):
    check(backend, np.zeros((0, 3), "float32"), 2, "constant", 5)
    check(backend, np.zeros((3, 0), "float32"), ((1, 2), (0, 0)), "edge")
    check(backend, np.array(4.0), 2, "constant")


@pytest.mark.parametrize("dtype", ITEM_SIZES)
def test_gather(backend, rng, dtype):
    image = noise(rng, (9, 40), dtype)
    rows, columns = rng.integers(0, 9, 14), rng.integers(0, 40, 700).astype("uint16")
    for indices in (rows, columns), np.ix_(rows, columns), (backend.put(rows), columns):
        gather = gimg.Padding(image.shape, indices, "edge")
        assert_same(backend.run(gather, image), image[np.ix_(rows, columns)])
    assert (gather.mode, gather.padded_shape) == ("custom", (14, 700))
    assert_same(gather.coords_rows, rows)


def test_attributes():
    padding = gimg.Padding((3, 4), (1, 2), "Edges", constant_values="unused")
    assert (padding.shape, padding.pad_width, padding.padded_shape) == (
        (3, 4),
        ((1, 2), (1, 2)),
        (6, 7),
    )
    assert set(MODES) <= set(padding.supported_modes)
    assert padding.coords_rows.tolist() == [0, 0, 1, 2, 2, 2]
    assert padding.coords_cols.tolist() == [0, 0, 1, 2, 3, 3, 3]
    assert not hasattr(gimg.Padding((3, 4), 1), "coords_rows")


def test_pickles(rng):
    image = noise(rng, (3, 4), "uint64")
    for padding in (
        gimg.Padding((3, 4), (1, 2), constant_values=(2**64 - 1, 3)),
        gimg.Padding((3, 4), (np.array([2, 0]), np.array([1, 1, 3])), "wrap"),
    ):
        assert_same(pickle.loads(pickle.dumps(padding)).pad(image), padding(image))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"pad_width": -1}, ValueError, "pad_width.*-1"),
        ({"pad_width": 1.5}, TypeError, "integers"),
        ({"pad_width": (1, 2, 3)}, ValueError, "pair"),
        ({"pad_width": {2: 1}}, ValueError, "axis 2"),
        ({"pad_width": 2**40}, ValueError, "too large"),
        ({"mode": "mirror"}, ValueError, "'symmetric'.*not 'mirror'"),
        ({"constant_values": 256}, ValueError, "range of uint8, not 256"),
        ({"constant_values": np.nan}, ValueError, "range of uint8"),
        ({"constant_values": 1j}, ValueError, "range of uint8"),
        ({"shape": (0, 5), "mode": "edge"}, ValueError, "axis 0 is empty"),
        ({"pad_width": (np.arange(4), np.arange(5))}, ValueError, "other than 'constant'"),
        ({"pad_width": (np.arange(5), np.arange(5)), "mode": "edge"}, ValueError, "0 to 3, not 4"),
        ({"pad_width": (np.arange(-1, 2), np.arange(5)), "mode": "edge"}, ValueError, "not -1"),
        ({"pad_width": (np.arange(4),), "mode": "edge"}, ValueError, "each of 2 axes"),
        ({"pad_width": (np.zeros(4), np.zeros(5)), "mode": "edge"}, TypeError, "integers"),
        ({"pad_width": tuple(np.indices((4, 5))), "mode": "edge"}, ValueError, "1-D"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gimg.Padding(**{"shape": (4, 5), "pad_width": 1} | arguments)(np.zeros((4, 5), np.uint8))


def test_a_constant_that_would_become_infinite_is_refused():
    with pytest.raises(ValueError, match="range of float32"):
        gimg.pad(np.zeros(2, "float32"), 1, constant_values=-1e39)
