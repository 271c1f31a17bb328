"""The CPU's algorithms, on arrays of several tiles, with each instruction set."""

import ctypes
import functools
import itertools
import os
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gimg
from gimg import _core, ndimage

import references
from masks import ball
from support import FLOATS, REALS, assert_same, noise

pytestmark = pytest.mark.usefixtures("instruction_set")

MODES = list(references.NUMPY_MODES)
KEY_WIDTHS = ["uint8", "uint16", "float32", "int64"]


def holes(*extent):
    return np.random.default_rng(0).random(extent) < 0.7


CASES = {
    "3x3": ("network", (131, 259), (3, 3)),
    "5x5": ("network", (67, 300), (5, 5)),
    "7x7": ("network", (70, 141), (7, 7)),
    "9x9": ("network", (45, 131), (9, 9)),
    "3x3x3": ("network", (13, 21, 70), (3, 3, 3)),
    "long rows": ("network", (5, 5001), (3, 3)),
    "colour": ("network", (40, 90, 3), (5, 5, 1)),
    "colour, strided": ("network", (30, 70, 3), (7, 7, 1)),
    "narrow": ("network", (3001, 3), (5, 5)),
    "small frames": ("network", (301, 6, 7), (1, 3, 3)),
    "axes apart": ("network", (20, 9, 70), (3, 1, 3)),
    "one tap": ("program", (40, 300), (1, 1)),
    "even": ("program", (67, 300), (4, 6)),
    "11x11": ("program", (110, 200), (11, 11)),
    "disc": ("program", (110, 200), ball(3)),
    "holes": ("program", (9, 30, 100), holes(3, 2, 4)),
    "signal": ("program", (70001,), (31,)),
    "columns": ("program", (9001, 3), (12, 1)),
    "four axes": ("program", (7, 9, 11, 30), (2, 3, 2, 3)),
    "large box": ("sliding_box", (9, 150), (70, 67)),
    "tall box": ("sliding_box", (150, 3), (260, 16)),
    "large cube": ("sliding_box", (2, 5, 6, 7), (1, 13, 12, 17)),
    "large disc": ("sliding", (8, 150), ball(37)),
    "long line": ("sliding", (1, 700), (1, 4200)),
}


@functools.cache
def problem(name, dtype):
    """The reference takes far longer than gimg, so the instruction sets share it."""
    _, shape, footprint = CASES[name]
    rng = np.random.default_rng([list(CASES).index(name), KEY_WIDTHS.index(dtype)])
    mask = np.ones(footprint, bool) if isinstance(footprint, tuple) else footprint
    image, mode = noise(rng, shape, dtype, 0.1), rng.choice(MODES)
    return image, mask, mode, references.median(image, mask, mode, 7, omit=False)


@pytest.mark.parametrize("dtype", KEY_WIDTHS)
@pytest.mark.parametrize("name", CASES)
def test_algorithms(instruction_set, name, dtype):
    image, mask, mode, expected = problem(name, dtype)
    for threads in 3, 1:  # which also sets the size of a block
        with gimg.options(threads=threads):
            apply = gimg.MedianFilter(image.shape, mask, mode, cval=7, nan_policy="largest")
            assert_same(apply(image), expected)
    # The baseline is so slow to compare wide keys that it slides sooner.
    if image.itemsize <= 2 or instruction_set != _core._instruction_sets()[0]:
        assert _core._last_algorithm() == f"median/cpu_{CASES[name][0]}"


@pytest.mark.parametrize(
    ("shape", "mask"),
    [((40, 150), mask) for mask in (np.ones((3, 3), bool), holes(4, 5))]
    + [((9, 11), mask) for mask in (np.ones((40, 41), bool), holes(40, 41))],
)
def test_ranks_of_what_is_not_omitted(rng, shape, mask):
    image = noise(rng, shape, "float32")
    image[rng.random(shape) < np.linspace(-0.3, 1.3, shape[1])] = np.nan
    windows = references.sorted_windows(image, mask, origins=(1, -1))
    counts = (~np.isnan(windows)).sum(-1)
    options = {"footprint": mask, "origin": (1, -1)}
    for rank in 0, 2, -3, -1:
        assert_same(
            ndimage.rank_filter(image, rank, **options, nan_policy="largest"), windows[..., rank]
        )
        positions = np.minimum(rank if rank >= 0 else counts + rank, counts - 1).clip(0)
        expected = np.take_along_axis(windows, positions[..., None], -1)[..., 0]
        assert_same(ndimage.rank_filter(image, rank, **options), expected)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("footprint", [(3, 3), (5, 5), (1, 9)])
def test_thresholds(rng, dtype, footprint):
    close = (rng.integers(0, 9, (10, 90)) * (0.1 if dtype in FLOATS else 1)).astype(dtype)
    image = np.vstack([noise(rng, (10, 90), dtype, 0.3), close])
    for policy in "largest", "omit":
        omit = policy == "omit" and dtype in FLOATS
        medians = references.median(image, footprint, omit=omit)
        for threshold, abs_diff in (0, False), (0.2, True), (-3, False), (-1, True), (2**31, True):
            options = {"threshold": threshold, "abs_diff": abs_diff, "nan_policy": policy}
            expected = references.thresholded(image, medians, threshold, abs_diff, omit)
            assert_same(gimg.MedianFilter(image.shape, footprint, **options)(image), expected)


def check_3x3(image, window=(3, 3), mode="reflect", cval=7, origins=None, policy="omit", threads=1):
    windows = references.sorted_windows(image, window, mode, cval, origins)
    counts = (windows == windows).sum(-1)
    positions = {
        "omit": counts // 2,
        "largest": np.full_like(counts, 4),
        "propagate": np.where(counts == 9, 4, 8),
    }[policy]
    options = {"mode": mode, "cval": cval, "origin": origins or 0, "nan_policy": policy}
    with gimg.options(device="cpu", threads=threads):
        result = ndimage.median_filter(image, window, **options)
    assert _core._last_algorithm() == "median/cpu_network"
    assert_same(result, np.take_along_axis(windows, positions[..., None], -1)[..., 0])


def orderly_noise(rng, shape, dtype):
    """With extremes, but no NaN or -0.0, so that floats are compared as they are."""
    image = noise(rng, shape, dtype, 0.2)
    return np.where((image != image) | (image == 0), np.zeros_like(image), image)


@pytest.mark.parametrize("dtype", REALS)
def test_3x3_on_rows_of_a_few_vectors(rng, dtype):
    for width in (*range(22, 38), *range(63, 70), *range(127, 133), 259):
        image = orderly_noise(rng, (rng.integers(1, 8), width), dtype)
        check_3x3(image, mode=rng.choice(MODES), cval=1)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7, 64])
def test_3x3_at_every_border_and_origin(rng, dtype, channels):
    image = orderly_noise(rng, (5, 24 if channels == 64 else 71, channels), dtype)
    for mode, y, x in itertools.product(MODES, (-1, 0, 1), (-1, 0, 1)):
        check_3x3(image, (3, 3, 1), [rng.choice(MODES), mode, mode], origins=(y, x, 0))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "float64"])
def test_3x3_around_the_size_of_a_tile(rng, dtype):
    """A tile has 8 rows of 8 or 16 KB."""
    side = 2**14 // np.dtype(dtype).itemsize
    for shape in (7, side - 1), (8, side), (9, side + 1), (17, 2 * side + 3):
        origins = tuple(rng.integers(-1, 2, 2))
        image, mode = orderly_noise(rng, shape, dtype), rng.choice(MODES)
        check_3x3(image, mode=mode, origins=origins, threads=rng.integers(1, 4))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((41, 9, 70), (1, 3, 3)),
        ((9, 41, 70), (3, 1, 3)),
        ((3, 5, 4, 30, 3), (1, 3, 1, 3, 1)),
        ((2, 37, 1400, 3), (1, 3, 3, 1)),
    ],
)
def test_3x3_on_stacks(rng, dtype, shape, window):
    image = orderly_noise(rng, shape, dtype)
    check_3x3(image, window, rng.choice(MODES))
    expected = references.thresholded(image, references.median(image, window), 50, True)
    apply = gimg.MedianFilter(shape, np.ones(window, bool), threshold=50, abs_diff=True)
    assert_same(apply(image), expected)


def signs_and_zeros(rng, shape, dtype):
    """Most medians are 0, so that one NaN or -0.0 is likely to show."""
    return rng.choice(np.array([-1, 0, 1], dtype), shape, p=[0.4, 0.25, 0.35])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("special", [-0.0, np.nan, -np.nan], ids=["-0", "nan", "-nan"])
def test_3x3_notices_one_special_float_anywhere(rng, dtype, special):
    policies = itertools.cycle(["omit", "largest", "propagate"])
    for y, x, origin in itertools.product(range(5), (0, 1, 2, 3, 13, 23, 24, 25, 26), (-1, 0, 1)):
        image = signs_and_zeros(rng, (5, 27, 2), dtype)
        image[y, x, rng.integers(2)] = special
        check_3x3(image, (3, 3, 1), rng.choice(MODES), 0, (origin, origin, 0), next(policies))
    for policy in "omit", "largest", "propagate":
        image = signs_and_zeros(rng, (6, 40), dtype)
        check_3x3(image, mode=["constant", "wrap"], cval=special, policy=policy)
        check_3x3(image, mode=["wrap", "constant"], cval=special, policy=policy)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("policy", ["omit", "largest", "propagate"])
def test_3x3_notices_special_floats_where_tiles_meet(rng, dtype, policy):
    side = 2**14 // np.dtype(dtype).itemsize
    for x, special in itertools.product(range(side - 2, side + 2), (-0.0, np.nan)):
        image = signs_and_zeros(rng, (16, 2 * side), dtype)
        image[8:, x] = special
        check_3x3(image, policy=policy, threads=2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets a register of x86")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_3x3_keeps_subnormals_that_the_cpu_reads_as_zero(rng, dtype):
    image = rng.integers(1, 99, (6, 40)).astype(dtype) * np.finfo(dtype).smallest_subnormal
    libm, usual = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    libm.fesetenv((ctypes.c_uint32 * 8)(*usual[:7], usual[7] | 0x40))  # DAZ, in MXCSR
    try:
        with gimg.options(device="cpu"):
            result = ndimage.median_filter(image, 3)
    finally:
        libm.fesetenv(usual)
    assert_same(result, references.median(image, (3, 3)))


def test_a_box_sliding_over_flat_and_steep_images():
    y, x = np.indices((40, 50), "float64")
    for image in 0 * x, y, -x, (x > y) * 1e300 + np.sin(x) * 1e-300:
        assert_same(ndimage.median_filter(image, (27, 33)), references.median(image, (27, 33)))
        assert _core._last_algorithm() == "median/cpu_sliding_box"


def test_a_long_program_is_built_on_a_small_stack(rng):
    rising = np.sort(noise(rng, 10**6, "uint8"))

    def run():
        with gimg.options(device="cpu", threads=1):
            return ndimage.median_filter(rising, 2001, mode="nearest")

    previous = threading.stack_size(max(2**16, os.sysconf("SC_THREAD_STACK_MIN")))
    try:
        with ThreadPoolExecutor() as pool:
            assert_same(pool.submit(run).result(), rising)
    finally:
        threading.stack_size(previous)
