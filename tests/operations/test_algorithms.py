"""Fails if the planners have an algorithm that no case here reaches."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

import gimg
from gimg import _core

import references
from masks import ball
from support import assert_close, assert_same, noise


def median(shape, footprint, dtype="float32"):
    apply = gimg.MedianFilter(
        shape, np.ones(footprint, bool) if isinstance(footprint, tuple) else footprint
    )
    return shape, dtype, apply, lambda image: references.median(image, footprint)


def median_of_a_period(side):
    """Each window holds each pixel once."""
    return (
        (side, side),
        "uint8",
        gimg.MedianFilter((side, side), side, "wrap"),
        lambda image: np.full_like(image, np.median(image)),
    )


def minplus(shape, kernel, niter=1):
    return (
        shape,
        "float32",
        lambda image: gimg.inf_convolution(image, kernel, niter=niter),
        lambda image: references.inf_convolution(image, kernel, niter),
    )


def quarter_turn(side, dtype="float32"):
    matrix = [[0, 1, 0], [-1, 0, side - 1], [0, 0, 1]]
    return (
        (side, side),
        dtype,
        lambda image: gimg.affine_transformation(image, matrix),
        np.rot90,
    )


def conversion(dtype):
    def apply(image):
        return gimg.ndimage.spline_filter1d(image, order=0, output=dtype)

    return (20, 70), "int16", apply, lambda image: image.astype(dtype)


def erosion_of_int64():
    mask, heights = np.ones(3, bool), np.array([0.5, 0, 0.25])
    return (
        (40,),
        "int64",
        lambda image: gimg.ndimage.grey_erosion(image, structure=heights),
        lambda image: references.morphology("grey_erosion", image, mask, heights),
    )


def spline_filter(shape):
    def apply(module):
        return lambda image: module.spline_filter(image).round(4)

    return shape, "float64", apply(gimg.ndimage), apply(ndimage)


def linear(name, shape, argument, dtype="uint8"):
    def apply(module):
        return lambda image: getattr(module, name)(image % 4, argument, output="float32").round(4)

    return shape, dtype, apply(gimg.ndimage), apply(ndimage)


def on_masks(name, structure):
    def apply(module):
        function = getattr(module, name)
        return lambda image: function(image, structure)[0 if name == "label" else ...]

    return (60, 40), "bool", apply(gimg.ndimage), apply(ndimage)


def measuring(name, shape, *arguments):
    def apply(module):
        return lambda image: np.asarray(getattr(module, name)(image % 4, *arguments))

    return shape, "uint8", apply(gimg.ndimage), apply(ndimage)


def grouping(ignored):
    """With every pixel ignored, the call ends once it has the span."""

    def apply(module):
        return lambda image: np.array(
            [*module.value_indices(0 * image, ignore_value=ignored).values()]
        )

    return (20, 70), "uint8", apply(gimg.ndimage), apply(ndimage)


def median_of_axis(shape):
    return shape, "float32", lambda image: gimg.median(image, 0), lambda image: np.median(image, 0)


def stripes(angles):
    def apply(function):
        return lambda image: function(image, 3)

    return (angles, 3), "int16", apply(gimg.tomo.remove_stripes), apply(references.remove_stripes)


def project(height):
    return (
        (height, 9),
        "uint8",
        lambda image: gimg.tomo.project(image, 0),
        lambda image: image.sum(axis=0, dtype="float32", keepdims=True),
    )


def backproject(slices):
    return (
        (slices, 1, 3),
        "float32",
        lambda rows: gimg.tomo.backproject(rows, 0),
        lambda rows: rows.repeat(3, 1),
    )


CASES = [
    *(median((20, 70), (side, side)) for side in range(2, 17)),
    *(median((4, 8, 40), (side,) * 3) for side in (3, 5)),
    *(median((3, 70), (1, 2**power)) for power in range(1, 7)),
    *(median((20, 70), extent) for extent in itertools.permutations((3, 5, 7, 9), 2)),
    median((4, 8, 40), (3, 5, 5)),
    *(median((20, 70), ball(radius)) for radius in range(1, 8)),
    *(median((4, 8, 40), ball(radius, 3)) for radius in (1, 2)),
    median((30, 60), (3, 4)),
    median((30, 60), np.pad(np.ones((1, 3), bool), 150)),
    median((3, 4, 5, 6), (3, 3, 3, 5)),
    median((2, 2, 2, 2), (17, 17, 17, 17), "uint8"),
    median((2, 3), (257, 257), "uint8"),
    median_of_a_period(319),
    *(minplus(shape, np.eye(3)) for shape in [(30, 60), (5, 5), (1, 2000)]),
    minplus((30, 60), np.eye(9)),
    minplus((2500, 9, 9), np.ones((1, 5, 5)) + np.eye(5)),
    minplus((100, 100), np.eye(3), niter=2),
    *(minplus(shape, np.zeros((9, 9))) for shape in [(60, 60), (5, 5), (30, 200)]),
    minplus((200,), np.zeros(40)),
    minplus((3000, 9, 9), np.zeros((1, 7, 7))),
    minplus((60, 60), np.where(np.eye(25), np.inf, 0)),
    *(
        (shape, "float32", lambda image: gimg.pad(image, 2), lambda image: np.pad(image, 2))
        for shape in [(20, 270), (70, 3)]
    ),
    (
        (9, 9),
        "uint8",
        lambda image: gimg.pad(image, 2, "mean"),
        lambda image: np.pad(image, 2, "mean"),
    ),
    erosion_of_int64(),
    *(linear("uniform_filter", (140, 20), size) for size in [2, (500, 1)]),
    linear("uniform_filter", (20, 100), 2),
    linear("uniform_filter", (300, 40), (20, 1)),
    *(linear("correlate", (32, 64), np.ones((side, side))) for side in (3, 7, 9)),
    linear("correlate", (5, 5), np.ones((2, 2)), "int64"),
    *(on_masks("binary_dilation", np.eye(side)) for side in (3, 50)),
    *(on_masks("binary_fill_holes", structure) for structure in (None, np.tri(3))),
    on_masks("label", None),
    *map(conversion, ["int16", "float32"]),
    quarter_turn(5),
    quarter_turn(5, "complex64"),
    quarter_turn(512),
    *map(spline_filter, [(5, 5), (40,), (20, 20), (20, 9)]),
    *map(project, [3, 20]),
    measuring("distance_transform_edt", (20, 70)),
    measuring("distance_transform_edt", (2, 40_000), None, False, True),
    measuring("distance_transform_cdt", (20, 70), "taxicab", False, True),
    measuring("maximum", (20, 70)),
    *map(stripes, [20, 4100]),
    *map(grouping, [None, 0]),
    *map(median_of_axis, [(8, 70), (300, 1), (140_000, 1)]),
    *map(backproject, [1, 1200, 4000]),
]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_every_algorithm_is_reached(request, rng, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    reached = {"census/cpu" if device == "cpu" else "census/hashing"}  # never a call's last step
    for shape, dtype, operation, reference in CASES:
        image = noise(rng, shape, dtype)
        with gimg.options(device=device):
            assert_same(operation(image), reference(image))
        reached.add(_core._last_algorithm())
    assert reached == {
        name for name in _core._algorithms() if ("/cpu" in name) == (device == "cpu")
    }


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("rays", [100, 700], ids=["cuda rows", "cuda spectra"])
def test_the_ramp_filters(rng, rays):
    """They are never a call's last step. The sanitizers run this file, and so see them here."""
    sinogram = noise(rng, (3, rays), "float32")
    results = []
    for device in "cuda", "cpu":
        with gimg.options(device=device):
            results.append(gimg.tomo.fbp(sinogram, [0, 1, 2], shape=(8, 8)))
    assert_close(*results, abs(sinogram).max())
