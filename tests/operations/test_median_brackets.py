"""median/brackets, which searches ranges of keys for the medians of large windows."""

import numpy as np
import pytest

import gimg
from gimg import _core

import references
from calls import on_cpu
from masks import ball
from support import EMULATED, REALS, assert_same, forcing, noise, to_device

pytestmark = pytest.mark.usefixtures("gpu")


def in_brackets(call, image):
    with forcing("median/brackets"):
        result = call(to_device(image)).get()
    assert _core._last_algorithm() == "median/brackets"
    return result


def check_rank(image, footprint, share=0.5, mode="reflect", origin=None):
    windows = references.sorted_windows(image, footprint, mode, 7, origin)
    rank = int(share * (windows.shape[-1] - 1))
    mask = np.ones(footprint, bool) if isinstance(footprint, tuple) else footprint
    options = {"mode": mode, "cval": 7, "origin": origin or 0, "nan_policy": "largest"}

    def call(array):
        return gimg.ndimage.rank_filter(array, rank, footprint=mask, **options)

    assert_same(in_brackets(call, image), windows[..., rank])


@pytest.mark.parametrize("dtype", REALS[1:])
def test_each_dtype(rng, dtype):
    check_rank(
        noise(rng, (9, 40), dtype, 0.1), (21, 23), mode=rng.choice([*references.NUMPY_MODES])
    )


# A tile is 64 x 64. The last has one that is clear of both ends of the rows.
@pytest.mark.parametrize("shape", [(1, 1), (63, 64), (65, 3), (2, 65), (3, 230)], ids=str)
def test_around_the_tile(rng, shape):
    check_rank(noise(rng, shape, "float32"), (13, 31), mode="constant")


@pytest.mark.parametrize(
    "extent", [(1, 2), (3, 32), (63, 33), (64, 64), (65, 65), (130, 1)], ids=str
)
def test_boxes_around_a_word_and_the_tile(rng, extent):
    origin = [rng.integers(-(side // 2), (side + 1) // 2) for side in extent]
    check_rank(noise(rng, (20, 36), "uint16"), extent, rng.random(), "wrap", origin)


@pytest.mark.parametrize("width", [959, 960, 961, 1025, 2100])
@pytest.mark.parametrize("share_of_taps", [1, 0.9], ids=["box", "footprint"])
def test_regions_around_a_span(rng, width, share_of_taps):
    """A span has 1,024 columns, and a region 64 more than the window."""
    footprint = rng.random((2, width)) < share_of_taps
    check_rank(noise(rng, (2, 70), "float32"), footprint, rng.random(), "wrap")


@pytest.mark.parametrize(
    ("shape", "extent"), [((3, 5, 6), (3, 9, 9)), ((2, 2, 4, 5), (2, 2, 3, 5))]
)
def test_boxes_of_several_planes(rng, shape, extent):
    check_rank(noise(rng, shape, "float32"), extent, mode=rng.choice(["constant", "mirror"]))


@pytest.mark.parametrize("name", ["disc", "specks", "long chords"])
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_footprints(rng, name, dtype):
    footprint = {
        "disc": ball(16),
        "specks": rng.random((20, 64)) < 0.3,
        "long chords": np.arange(2 * 520).reshape(2, -1) > 4,
    }[name]
    check_rank(noise(rng, (9, 37), dtype), footprint, 0.9 if name == "long chords" else 0.5)


@pytest.mark.parametrize("footprint", [np.ones((9, 11), bool), ball(4)], ids=["box", "disc"])
@pytest.mark.parametrize("policy", ["omit", "propagate"])
def test_nan_and_a_threshold(rng, footprint, policy):
    image = noise(rng, (16, 32), "float32")
    image[:, :12] = image[3, 20] = np.nan
    apply = gimg.MedianFilter(image.shape, footprint, threshold=30, nan_policy=policy)
    assert_same(in_brackets(apply, image), on_cpu(apply, image))


PICTURES = {
    "flat": lambda y, x: 0 * x,
    "a slope": lambda y, x: 3 * y + x / 64,
    "an edge": lambda y, x: 200 * (x > y) + (x * y % 7),
    "terraces": lambda y, x: (x + y) // 30 * 50,
    "a plateau in a slope": lambda y, x: np.clip(x + y / 64, 0, 25) + np.clip(x - 45, 0, 99),
    "the extremes": lambda y, x: 255 * (x > 30),
}


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_medians_that_lie_far_apart(picture, dtype):
    """These take several brackets to each side, and brackets of ties."""
    image = PICTURES[picture](*np.indices((64, 64))).astype(dtype)
    check_rank(image, (17, 35), mode="nearest")


def test_a_bracket_that_overflows_its_list(rng):
    """The pixels between two marks are more than the list holds."""
    side = 1601
    image = rng.permutation(300 * 300).reshape(300, 300).astype("float32")[: 4 if EMULATED else 300]
    result = in_brackets(
        lambda array: gimg.ndimage.median_filter(array, side, mode="wrap"), image[:, :60]
    )
    padded = references.extend(image[:, :60], (side, side), ["wrap"] * 2, 0)
    for y, x in (0, 0), (3, 59), (2, 30):
        assert result[y, x] == np.median(padded[y : y + side, x : x + side])
