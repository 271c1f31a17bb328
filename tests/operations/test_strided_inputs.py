"""Padding, small windows, lines and low-order interpolation read strided GPU arrays in place."""

import ctypes

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage

import gimg
from gimg import _core, ndimage

from stand_in import needs_stand_in, setting, variable
from support import Exported, assert_close, assert_same, forcing, noise, to_device

pytestmark = pytest.mark.usefixtures("gpu")


def view_of(owner, cut):
    """A cut of a dense device array."""
    fields = owner.__cuda_array_interface__
    model = np.empty(fields["shape"], fields["typestr"])
    view = model[cut]
    address = fields["data"][0] + view.ctypes.data - model.ctypes.data
    return Exported(fields, owner).changed(
        shape=view.shape, strides=view.strides, data=(address, False)
    )


def random_view(rng, dtype):
    ndim = rng.integers(1, 5)
    shape = np.round(3000 ** rng.dirichlet(np.ones(ndim))).astype(int)
    cuts = [slice(None), slice(None), slice(None, None, -1), slice(None, None, 2), slice(-3, None)]
    return noise(rng, shape, dtype)[tuple(cuts[i] for i in rng.integers(len(cuts), size=ndim))]


@pytest.mark.parametrize("algorithm", ["pad/packets", "pad/short_rows"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "complex128"])
def test_padding(rng, dtype, algorithm):
    for _ in range(25):
        view = random_view(rng, dtype)
        widths = rng.integers(4, size=(view.ndim, 2)) * rng.integers(2, size=(view.ndim, 1))
        mode = rng.choice(["constant", "edge", "wrap", "symmetric"]).item()
        with forcing(algorithm):
            assert_same(gimg.pad(to_device(view), widths, mode).get(), np.pad(view, widths, mode))


@pytest.mark.parametrize("algorithm", ["resample/low_order", "resample/general", "resample/tiles"])
@pytest.mark.parametrize("order", [0, 1])
def test_interpolation(rng, order, algorithm):
    for _ in range(30):
        view = random_view(rng, rng.choice(["float32", "float64"]))
        moves = rng.integers(2, size=view.ndim)
        matrix = np.eye(view.ndim) + np.outer(moves, moves) * rng.normal(0, 0.2, (view.ndim,) * 2)
        options = {
            "offset": moves * rng.normal(0, 2, view.ndim),
            "order": order,
            "mode": rng.choice(
                ["constant", "grid-constant", "nearest", "mirror", "grid-wrap"]
            ).item(),
            "cval": 3,
        }
        with forcing(algorithm):
            result = ndimage.affine_transform(to_device(view), matrix, **options).get()
        expected = scipy_ndimage.affine_transform(view, matrix, **options)
        assert_close(result, expected, max(abs(view).max(), 3))


@pytest.mark.parametrize("algorithm", ["resample/low_order", "resample/general"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("channels", [np.s_[::-1], np.s_[::2]], ids=["reversed", "stepped"])
def test_interpolation_of_channels(rng, channels, dtype, algorithm):
    view = noise(rng, (9, rng.choice([40, 143, 500]), 5), dtype)[..., channels]
    for order in 0, 1:
        with forcing(algorithm):
            result = ndimage.shift(to_device(view), (0.3, -1.2, 0), order=order).get()
        expected = scipy_ndimage.shift(view, (0.3, -1.2, 0), order=order)
        assert_close(result, expected, abs(view).max())


@pytest.mark.parametrize(
    ("dtype", "channels"),
    [("float32", 3), ("float32", 7), ("float32", 12), ("float64", 3), ("uint16", 16)],
)
@pytest.mark.parametrize("mode", ["constant", "mirror"])
def test_wide_pixels_have_a_thread_for_each_channel(rng, dtype, channels, mode):
    # Few rows, or long ones, are shared by a whole warp.
    for sides in (1, 5), (1, 37), (3, 128), (2, 331):
        view = noise(rng, (*sides, 2 * channels), dtype)[..., :: rng.choice([2, -2])]
        for order in 0, 1:
            options = {"shift": (0, -1.2, 0) if sides[0] == 1 else (0.3, 2.6, 0), "order": order}
            options |= {"mode": mode, "cval": 3}
            with forcing("resample/low_order"):
                result = ndimage.shift(to_device(view), **options).get()
            expected = scipy_ndimage.shift(view.astype(float), **options)
            assert_close(result, expected, max(abs(view).max(), 3))


@pytest.mark.parametrize("algorithm", ["strips", "whole_rows", "columns", "combs"])
def test_separable_filters(rng, algorithm):
    for _ in range(30):
        view = random_view(rng, rng.choice(["uint8", "float32", "float64"]))
        sigmas = rng.uniform(0.5, 2, view.ndim)
        name, args = [
            ("gaussian_filter", (sigmas * rng.integers(2, size=view.ndim),)),
            ("gaussian_laplace", (sigmas,)),
            ("correlate1d", (rng.normal(size=4), rng.integers(view.ndim))),
        ][rng.integers(3)]
        options = {"mode": rng.choice(["constant", "wrap"]).item(), "output": "float64"}
        with forcing(f"linear/{algorithm}"):
            result = getattr(ndimage, name)(to_device(view), *args, **options).get()
        expected = getattr(scipy_ndimage, name)(view.astype(float), *args, **options)
        assert_close(result, expected, 100 * abs(view.astype(float)).max())


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_medians_along_a_line(rng, dtype):
    for _ in range(20):
        shape = rng.choice([1, 2, 3, 9], rng.integers(1, 4))
        axis = rng.integers(len(shape))
        shape[axis] = rng.integers(256, 400)
        cuts = rng.choice([np.s_[:], np.s_[:], np.s_[::-1], np.s_[::2]], len(shape))
        view = noise(rng, shape, dtype)[tuple(cuts)]
        options = {"axes": (axis,), "mode": rng.choice(["constant", "wrap"]).item(), "cval": 3}
        size = rng.choice([3, 5, 12]).item()
        result = ndimage.median_filter(to_device(view), size, **options).get()
        assert_same(result, scipy_ndimage.median_filter(view, size, **options))


def small_window(rng, view):
    return np.where(np.arange(view.ndim) < view.ndim - 2, 1, rng.integers(1, 4, view.ndim))


@pytest.mark.parametrize("algorithm", [None, "median/sorted_tiles"])
def test_small_rank_filters(rng, algorithm):
    for _ in range(30):
        view = random_view(rng, rng.choice(["uint8", "int16", "float32", "float64"]))
        options = {"size": small_window(rng, view), "mode": rng.choice(["constant", "wrap"]).item()}
        rank = rng.integers(options["size"].prod())
        with forcing(algorithm):
            result = ndimage.rank_filter(to_device(view), rank, **options).get()
        assert_same(result, scipy_ndimage.rank_filter(view, rank, **options))


@pytest.mark.parametrize(
    "name",
    [
        "grey_dilation",
        "grey_closing",
        "white_tophat",
        "morphological_gradient",
        "morphological_laplace",
    ],
)
def test_small_morphology(rng, name):
    for _ in range(15):
        view = random_view(rng, rng.choice(["float32", "float64"]))
        size, output = small_window(rng, view), rng.choice(["float32", "float64"]).item()
        results = [
            getattr(ndimage, name)(to_device(each), size, output=output).get()
            for each in (view, view.copy())
        ]
        assert_same(*results)
        expected = getattr(scipy_ndimage, name)(view.astype(float), size)
        assert_close(results[0].astype("float32"), expected.astype("float32"), 4 * abs(view).max())


@pytest.mark.parametrize(
    ("shape", "extent"),
    [
        ((60, 130), (3, 3)),
        ((60, 130), (7, 7)),
        ((40, 50, 24), (5, 5, 1)),
        ((12, 30, 70), (3, 3, 3)),
        ((50, 70, 20), (11, 11, 1)),
    ],
)
def test_weights_round_alike_in_every_layout(rng, shape, extent):
    image, weights = noise(rng, shape, "float32"), rng.normal(size=extent)
    expected = ndimage.convolve(to_device(image), weights).get()
    for view in np.asfortranarray(image), image[::-1].copy()[::-1], image.repeat(2, -1)[..., ::2]:
        assert_same(ndimage.convolve(to_device(view), weights).get(), expected)


@pytest.mark.parametrize("order", [0, 1])
def test_an_output_may_overlap_the_input(rng, order):
    memory = noise(rng, (40, 70), "float64")
    expected = scipy_ndimage.shift(memory[::-1], (2.25, -3.25), order=order)
    on_device = to_device(memory)
    ndimage.shift(view_of(on_device, np.s_[::-1]), (2.25, -3.25), on_device, order=order)
    assert_close(on_device.get(), expected, abs(memory).max())


@needs_stand_in
@pytest.mark.parametrize("cut", [np.s_[::-1], np.s_[3:-3, 3:-3], np.s_[:, ::2]])
def test_no_copy_is_made(cut):
    with setting("dry_run", True):
        view = view_of(_core._empty((2000, 2000), "float32", 0), cut)
        shape = view.__cuda_array_interface__["shape"]
        out = _core._empty(shape, "float32", 0)
        with setting("largest", 0, ctypes.c_size_t):
            ndimage.shift(view, 0.5, out, order=1)
            ndimage.gaussian_filter(view, 2, output=out)
            ndimage.median_filter(view, (1, 3), output=out)
            ndimage.grey_erosion(view, (3, 3), output=out)
            ndimage.convolve(view, np.ones((3, 3)), output=out)
            gimg.Padding(shape, 0)(view, out)
            assert variable("largest", ctypes.c_size_t).value == 0
