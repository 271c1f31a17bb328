import itertools
import pickle

import numpy as np
import pytest
from scipy import ndimage

import gimg

import references
from masks import ball
from support import EMULATED, FLOATS, REALS, assert_same, misaligned, noise

MODES = list(references.NUMPY_MODES)
KEY_WIDTHS = ["uint8", "int16", "float32", "float64"]
# Tiles are 32 or 64 x 64. The last two shapes have some clear of every border, aligned and not.
SHAPES = [(1, 1), (2, 3), (31, 63), (32, 64), (33, 65), (3, 64, 66), (135, 208), (135, 211)]


def check(backend, image, footprint, mode="reflect", cval=0):
    if isinstance(footprint, tuple):
        footprint = np.ones(footprint, bool)  # as sizes, even ones are refused
    windows = references.sorted_windows(image, footprint, mode, cval)
    taps, counts = windows.shape[-1], (windows == windows).sum(-1, keepdims=True)
    ranks = {"omit": counts // 2}
    if (counts < taps).any():
        ranks["propagate"] = np.where(counts < taps, taps - 1, taps // 2)
        ranks["largest"] = np.full_like(counts, taps // 2)  # last, as callers check its algorithm
    for policy, rank in ranks.items():
        apply = gimg.MedianFilter(image.shape, footprint, mode, cval=cval, nan_policy=policy)
        assert_same(backend.run(apply, image), np.take_along_axis(windows, rank, -1)[..., 0])


@pytest.mark.parametrize("side", [2, 3, 4, 5, 6, 7])
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_networks_around_their_tile(backend, rng, side, dtype):
    for shape in SHAPES:
        check(backend, noise(rng, shape, dtype, 0.1), (side, side), rng.choice(MODES), cval=7)
        backend.assert_ran(f"median/box_1x{side}x{side}")


@pytest.mark.parametrize(
    ("side", "dtype"),
    [(8, "float64"), (9, "float64"), *itertools.product(range(8, 16), KEY_WIDTHS[:3])],
)
def test_large_networks(backend, rng, side, dtype):
    for shape in (31, 63), (65, 65), (137 if side > 12 else 72, 140):
        check(backend, noise(rng, shape, dtype, 0.1), (side, side), rng.choice(MODES), cval=7)
        backend.assert_ran(f"median/box_1x{side}x{side}")


@pytest.mark.parametrize(
    ("side", "dtype"), [(3, "float64"), *itertools.product((3, 5), KEY_WIDTHS[:3])]
)
def test_cubes_around_their_tile(backend, rng, side, dtype):
    # Tiles are 8 x 8 x 64.
    for shape in (7, 7, 63), (8, 8, 64), (2, 9, 9, 65), (18, 18, 136), (18, 18, 139):
        check(backend, noise(rng, shape, dtype, 0.1), (side,) * 3, rng.choice(MODES), cval=7)
        backend.assert_ran(f"median/box_{side}x{side}x{side}")


@pytest.mark.parametrize("length", [2, 3, 4, 7, 8, 15, 16, 21, 31, 32, 51, 63, 64, 127])
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_lines_along_each_axis(backend, rng, length, dtype):
    # A block does 32 stretches of 128.
    for shape, axis in ((127,), 0), ((33, 128), 1), ((2, 129, 17), 1), ((400, 3), 0), ((20, 9), 0):
        footprint = tuple(length if each == axis else 1 for each in range(len(shape)))
        check(backend, noise(rng, shape, dtype, 0.1), footprint, rng.choice(MODES), cval=7)
        if length < 64 or dtype != "float64":
            backend.assert_ran(f"median/line_{2 ** length.bit_length() - 1}")


@pytest.mark.parametrize("taps", [1, 7, 8, 9, 16, 17, 32])
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_footprints_of_few_taps(backend, rng, taps, dtype):
    mask = rng.permutation(np.arange(42) < taps).reshape(2, 3, 7)
    backend.take("median/sorting")
    check(backend, noise(rng, (3, 7, 45), dtype, 0.1), mask, rng.choice(MODES), cval=7)
    backend.assert_ran("median/sorting")


@pytest.mark.parametrize(
    "taps", [1, 3, 4, 5, 6, 7, 9, 10, 13, 14, 17, 22, 28, 33, 41, 49, 50, 65, 81, 82, 120]
)
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_tiles_on_any_axes(backend, rng, taps, dtype):
    algorithm = (
        f"median/{'sorted' if taps <= (49 if dtype == 'float64' else 81) else 'counted'}_tiles"
    )
    backend.take(algorithm)
    # A tile has at least 32 columns, over as many axes as that takes, and 512 outputs.
    cases = [((33, 65), (11, 12)), ((5, 7, 6, 9), (3, 4, 3, 4)), ((2, 40, 21, 3), (12, 11, 1))]
    for shape, extent in [*cases, ((1100,), (130,))]:
        mask = rng.permutation(np.arange(np.prod(extent)) < taps).reshape(extent)
        check(backend, noise(rng, shape, dtype, 0.1), mask, rng.choice(MODES), cval=7)
        backend.assert_ran(algorithm)


@pytest.mark.parametrize("extent", [*itertools.permutations((3, 5, 7, 9), 2), (3, 5, 5)])
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_oblong_networks(backend, rng, extent, dtype):
    for shape in [(33, 65), (72, 140)] if len(extent) == 2 else [(9, 17, 130)]:
        check(backend, noise(rng, shape, dtype, 0.1), extent, rng.choice(MODES), cval=7)
    if dtype != "float64" or np.prod(extent) in (15, 21, 35):
        backend.assert_ran(f"median/box_{'x'.join(map(str, (1, *extent)[-3:]))}")


@pytest.mark.parametrize(("ndim", "radius"), [*((2, each) for each in range(1, 8)), (3, 1), (3, 2)])
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_round_networks(backend, rng, ndim, radius, dtype):
    footprint = ball(radius, ndim)
    for shape in [(33, 65), (72, 140)] if ndim == 2 else [(9, 17, 130)]:
        check(backend, noise(rng, shape, dtype, 0.1), footprint, rng.choice(MODES), cval=7)
    if dtype != "float64" or radius <= (4 if ndim == 2 else 1):
        backend.assert_ran(f"median/ball_{'x'.join(map(str, (1, *footprint.shape)[-3:]))}")


@pytest.mark.parametrize("tap", [(0, 0), (2, 2), (4, 2)])
def test_a_footprint_that_is_nearly_a_disc(backend, rng, tap):
    footprint = ball(2)
    footprint[tap] ^= True
    check(backend, noise(rng, (33, 65), "uint8"), footprint)


DISC = ball(5)
LARGE_FOOTPRINTS = {
    "disc": ((110, 115), DISC),
    "ring": ((30, 31), ~DISC),
    "even": ((33, 40), (16, 16)),
    "wide": ((2, 20, 50), (3, 40)),
    "tall": ((90, 7), (33, 2)),
    "long line": ((2, 700), (1, 201)),
    "long column": ((300, 3), (150, 1)),
    "cube": ((9, 10, 20), (7, 7, 7)),
    "brick": ((22, 24, 40), (3, 4, 3)),
    "colour": ((20, 25, 3), (7, 7, 1)),
    "beyond the image": ((5, 6), (31, 31)),
}


@pytest.mark.parametrize("name", LARGE_FOOTPRINTS)
@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_large_footprints(backend, rng, name, dtype):
    shape, footprint = LARGE_FOOTPRINTS[name]
    backend.take("median/sliding")
    check(backend, noise(rng, shape, dtype, 0.1), footprint, rng.choice(MODES), cval=7)
    backend.assert_ran("median/sliding")


def test_sliding_over_flat_and_smooth_images(backend):
    backend.take("median/sliding")
    y, x = np.indices((50, 60), "float32")
    for image in 0 * x, y, -x, np.sin(x / 7) * y, (x > y).astype("float32"):
        check(backend, image, DISC)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_window_beyond_shared_memory(backend, rng, dtype):
    mask = rng.random((257, 259)) < 0.02
    check(backend, noise(rng, (9, 11), dtype, 0.1), mask, "wrap")
    backend.assert_ran("median/sliding_in_scratch")


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("mode", MODES)
def test_every_dtype_and_mode(backend, rng, dtype, mode):
    image = noise(rng, (21, 37), dtype, 0.3)
    for footprint in (3, 3), (1, 5), (5, 7), rng.random((4, 5)) < 0.7:
        check(backend, image, footprint, mode, cval=1)


@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_views_that_start_off_a_vector(backend, rng, dtype):
    image = noise(rng, (70, 200), dtype)
    for items in 1, 3:
        check(backend, misaligned(image, items * image.itemsize % 16), (3, 3))


@pytest.mark.parametrize("seed", range(40))
def test_random_windows_in_any_number_of_axes(backend, seed):
    rng = np.random.default_rng(seed)
    ndim = rng.integers(1, 6)
    shape = rng.integers(1, 2 + 400 ** (1 / ndim), ndim)
    # Many of these windows are several times longer than their axis.
    extent = rng.integers(1, 2 + 150 ** (1 / ndim), rng.integers(1, ndim + 1))
    mask = rng.random(extent) < rng.choice([0.3, 1])
    mask.flat[rng.integers(mask.size)] = True
    check(backend, noise(rng, shape, rng.choice(REALS), 0.2), mask, rng.choice(MODES), cval=1)


@pytest.mark.parametrize("footprint", [(1, 5, 5), (3, 3, 3), (5, 1, 1), (3, 5, 1), (1, 1, 21)])
def test_agrees_with_scipy(backend, rng, footprint):
    volume = noise(rng, (6, 17, 40), "float32")
    result = backend.run(gimg.MedianFilter(volume.shape, footprint), volume)
    assert_same(result, ndimage.median_filter(volume, footprint))


def test_neighbouring_int64_stay_apart(backend, rng):
    check(backend, 2**62 + rng.integers(0, 4, (9, 30)), (3, 3))


def test_nan_keeps_its_bits(backend):
    image = np.full((5, 5), 0xFFC01234, np.uint32).view(np.float32)
    assert_same(
        backend.run(gimg.MedianFilter((5, 5), nan_policy="largest"), image).view("u4"),
        image.view("u4"),
    )


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("abs_diff", [False, True])
@pytest.mark.parametrize("footprint", [(3, 3), (3, 5), (1, 5), (5, 7)])
def test_thresholds(backend, rng, dtype, abs_diff, footprint):
    wide = noise(rng, (9, 30), dtype, 0.3)
    # Close values land on the threshold itself.
    close = (rng.integers(0, 9, (9, 30)) * (0.1 if dtype in FLOATS else 1)).astype(dtype)
    image = np.vstack([wide, close])
    medians = references.median(image, footprint)
    for threshold in 0, 0.2, 2, 2.5, -3, 100, 2**31, 2**63 + 1, np.inf, -np.inf:
        apply = gimg.MedianFilter(image.shape, footprint, threshold=threshold, abs_diff=abs_diff)
        expected = references.thresholded(image, medians, threshold, abs_diff)
        assert_same(backend.run(apply, image), expected)


def test_abs_diff_without_a_threshold_is_the_median(backend, rng):
    image = noise(rng, (8, 9), "float32")
    result = backend.run(gimg.MedianFilter(image.shape, abs_diff=True), image)
    assert_same(result, references.median(image, (3, 3)))


@pytest.mark.parametrize("mode", MODES)
def test_omitting_one_nan_wherever_it_lies(backend, rng, mode):
    clean = noise(rng, (66, 301), "float32")
    apply = gimg.MedianFilter(clean.shape, (3, 3), mode, nan_policy="omit")
    for at in (0, 0), (65, 300), (32, 300), (31, 128), (16, 95), (65, 150):
        image = clean.copy()
        image[at] = np.nan
        assert_same(backend.run(apply, image), references.median(image, (3, 3), mode, omit=True))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("footprint", [(3, 3), (5, 3), (1, 9), (5, 7)])
def test_omitting_nan(backend, rng, dtype, footprint):
    image = noise(rng, (40, 200), dtype)
    image[:20, :50] = noise(rng, (20, 50), dtype, 0.6)
    image[5:15, 5:20] = np.nan
    image[35, 170], image[36, 180] = np.inf, -np.inf
    for mode, cval in ("reflect", 0), ("constant", np.nan):
        medians = references.median(image, footprint, mode, cval, omit=True)
        options = {"mode": mode, "cval": cval, "nan_policy": "omit"}
        assert_same(
            backend.run(gimg.MedianFilter(image.shape, footprint, **options), image), medians
        )
        repair = gimg.MedianFilter(image.shape, footprint, threshold=90, **options)
        assert_same(backend.run(repair, image), references.thresholded(image, medians, 90, False))


def test_cval_is_clipped_to_the_dtype(backend):
    image = np.full((1, 1), 9, np.uint8)
    for cval, expected in (300, 255), (-4, 0), (2.9, 3):
        assert backend.run(gimg.MedianFilter((1, 1), mode="constant", cval=cval), image) == expected


def test_attributes_and_aliases(rng):
    mask = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)
    apply = gimg.MedianFilter([np.int64(6), 7], mask, "Replicate", np.float32(2), abs_diff=True)
    assert (apply.shape, apply.mode, apply.threshold, apply.abs_diff) == (
        (6, 7),
        "replicate",
        2,
        True,
    )
    assert_same(apply.footprint, mask == 1)
    assert gimg.MedianFilter((6, 7, 8), 5).footprint == (5, 5, 5)
    image = noise(rng, (6, 7), "int16")
    for alias, mode in ("replicate", "nearest"), ("PERIODIC", "wrap"):
        result = gimg.MedianFilter((6, 7), mode=alias).medfilt2(image)
        assert_same(result, references.median(image, (3, 3), mode))


def test_is_immutable(rng):
    mask, image = np.eye(3, dtype=bool), noise(rng, (6, 7), "int16")
    apply = gimg.MedianFilter(image.shape, mask)
    mask[:] = apply.footprint[:] = True
    assert_same(apply(image), references.median(image, np.eye(3, dtype=bool)))
    with pytest.raises(AttributeError):
        apply.mode = "wrap"


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_pickles_without_its_stream(rng, protocol):
    image = noise(rng, (9, 9), "float32", 0.2)
    arguments = {"mode": "constant", "threshold": 1.5, "cval": 4, "nan_policy": "omit"}
    cuda_options = {"stream": 1234, "ctx": lambda: None, "cleanup_at_exit": True}
    apply = gimg.MedianFilter((9, 9), np.eye(3), cuda_options=cuda_options, **arguments)
    restored = pickle.loads(pickle.dumps(apply, protocol))
    assert_same(restored(image), gimg.MedianFilter((9, 9), np.eye(3), **arguments)(image))
    assert "1234" not in repr(restored)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"footprint": (2, 3)}, ValueError, r"odd sizes.*\(2, 3\)"),
        ({"footprint": (3, -1)}, ValueError, "footprint.*-1"),
        ({"footprint": (3.5, 3.0)}, TypeError, "footprint.*integer"),
        ({"footprint": (3, 3, 3)}, ValueError, "3 axes"),
        ({"footprint": (2049, 2049)}, ValueError, r"2\*\*22"),
        ({"footprint": np.zeros((3, 3), bool)}, ValueError, "some True"),
        ({"footprint": np.full((3, 3), 0.5)}, ValueError, "True and False"),
        ({"mode": "edge"}, ValueError, "'reflect'.*not 'edge'"),
        ({"mode": None}, TypeError, "mode"),
        ({"threshold": np.nan}, ValueError, "threshold"),
        ({"threshold": "1"}, TypeError, "threshold"),
        ({"threshold": [1, 2]}, TypeError, "one number"),
        ({"abs_diff": "no"}, TypeError, "abs_diff"),
        ({"nan_policy": "raise"}, ValueError, "'omit'"),
        ({"cuda_options": {"device": 0}}, ValueError, "device_id"),
        ({"cuda_options": {"stream": "main"}}, TypeError, "stream"),
        ({"shape": (5, 4)}, ValueError, r"image must have shape \(5, 4\), not \(4, 5\)"),
        ({"shape": (1,) * 9}, ValueError, "shape must list the sizes of at most 8 axes, not 9"),
        ({"mode": "constant", "cval": np.nan}, ValueError, "cval"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        gimg.MedianFilter(**{"shape": (4, 5)} | arguments)(np.zeros((4, 5), np.uint8))


@pytest.mark.skipif(EMULATED, reason="too slow there; a sparse window reaches the same code")
def test_a_background_of_513_by_513(backend, rng):
    image = noise(rng, (600, 700), "float32") + np.arange(700, dtype="float32")
    result = backend.run(gimg.MedianFilter(image.shape, (513, 513)), image)
    padded = np.pad(image, 256, "symmetric")
    for y, x in [(0, 0), (599, 699), *rng.integers(0, image.shape, (40, 2))]:
        assert result[y, x] == np.median(padded[y : y + 513, x : x + 513])


@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_unaligned_rows_are_stored_whole(backend, rng, dtype):
    # On such rows, tiles lie 60 apart.
    for width, lead in (123, 0), (125, 1), (126, 3), (183, 2), (185, 0), (192, 1):
        image = noise(rng, (9, width), dtype)
        output = backend.put(misaligned(np.zeros_like(image), lead * image.itemsize % 16))
        result = backend.run(gimg.MedianFilter(image.shape), image, output)
        assert_same(result, references.median(image, (3, 3)))
