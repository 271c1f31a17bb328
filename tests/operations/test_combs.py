"""The algorithms whose threads read a small window straight from an array of any strides."""

import numpy as np
import pytest
from linear_answers import compare
from scipy import ndimage as scipy_ndimage

from gimg import _core, ndimage

from support import assert_same, forcing, noise, to_device

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
CUTS = [np.s_[:], np.s_[:], np.s_[::-1], np.s_[::2], np.s_[1:]]
# A thread has 8 outputs, which lie at least 128 items apart. A thread block has 256 threads.
WINDOWS = [
    *(((length,), (5,)) for length in (3, 8, 1023, 1024, 1025, 4100)),
    ((700, 9), (1, 7)),
    ((700, 9), (4, 1)),
    ((130, 9, 9), (1, 5, 4)),
    ((7, 130), (3, 3)),
    ((65, 200), (2, 5)),
    ((40, 90, 3), (3, 3, 1)),
    ((30, 9, 40), (3, 3, 3)),
    ((3, 9, 2, 9, 7, 2), (1, 3, 1, 2, 3, 1)),
    ((20, 20, 5), (9, 9, 1)),
]


def random_view(rng, shape, dtype):
    """Of that shape, cropped, stepped or flipped on some axes."""
    cuts = rng.choice(CUTS, len(shape))
    sides = [
        side * abs(cut.step or 1) + (cut.start or 0) for side, cut in zip(shape, cuts, strict=True)
    ]
    return noise(rng, sides, dtype)[tuple(cuts)]


def random_placing(rng, extent):
    origin = [rng.integers(-(side // 2), (side + 1) // 2) for side in extent]
    return {"mode": rng.choice(MODES).item(), "cval": 3, "origin": origin}


@pytest.mark.parametrize(("shape", "extent"), WINDOWS)
def test_dense_weights(backend, rng, shape, extent):
    backend.take("linear/combs")
    for dtype in "float32", "float64", rng.choice(["uint8", "int16", "float16", "int32"]):
        weights = rng.normal(size=extent) * (rng.random(extent) < rng.choice([0.7, 1]))
        options = random_placing(rng, extent) | {"gain": abs(weights).sum()}
        if max(extent) > min(shape[axis] for axis in np.flatnonzero(np.array(extent) > 1)):
            options["mode"] = "nearest"
        compare(backend, "correlate", random_view(rng, shape, dtype), weights, **options)
        backend.assert_ran("linear/combs")


@pytest.mark.parametrize(("shape", "extent"), WINDOWS)
@pytest.mark.parametrize("algorithm", ["minplus/add_combs", "minplus/flat_combs"])
def test_flat_boxes(backend, rng, algorithm, shape, extent):
    backend.take(algorithm)
    for dtype in "int8", "uint16", "float32", "float64":
        view, options = random_view(rng, shape, dtype), random_placing(rng, extent)
        if extent[-1] > shape[-1]:
            options["mode"] = "constant"
        name = rng.choice(["minimum_filter", "maximum_filter", "grey_opening"])
        result = backend.run(getattr(ndimage, name), view, extent, **options)
        assert_same(result, getattr(scipy_ndimage, name)(view, extent, **options))
        backend.assert_ran(algorithm)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    ("shape", "extent", "others"),
    [
        ((40, 70), (3, 3), ["dense_unrolled"]),
        ((40, 70), (5, 4), ["dense_unrolled"]),
        ((9, 20, 70), (3, 2, 3), ["dense_unrolled"]),
        ((40, 70), (17, 1), ["strips", "columns", "whole_rows"]),
        ((3000,), (6,), ["whole_rows"]),
    ],
)
def test_sums_have_the_bits_of_the_algorithms_that_take_a_copy(rng, shape, extent, others):
    image, weights = to_device(noise(rng, shape, "float32")), rng.normal(size=extent)
    results = []
    for algorithm in "combs", *others:
        with forcing(f"linear/{algorithm}"):
            results.append(ndimage.convolve(image, weights).get())
        assert _core._last_algorithm() == f"linear/{algorithm}"
        assert_same(results[-1], results[0])
