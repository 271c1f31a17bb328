"""Every algorithm that is legal for a call gives the same result, however slow it may be."""

import pytest
from scipy import ndimage

import gimg
from gimg import _core

from random_calls import assert_agree, blaming, has_items, outcome, random_calls
from support import EMULATED, assert_same, forcing, noise, to_device

ROUNDS = 12 if EMULATED else 40
# A function, and the operations whose algorithms it may take.
OPERATIONS = {
    "gimg.ndimage.percentile_filter": ("median",),
    "gimg.MedianFilter": ("median",),
    "gimg.inf_convolution": ("minplus",),
    "gimg.ndimage.minimum_filter": ("minplus",),
    "gimg.ndimage.white_tophat": ("minplus", "morphology", "elementwise"),
    "gimg.ndimage.correlate": ("linear",),
    "gimg.ndimage.uniform_filter": ("linear",),
    "gimg.ndimage.binary_opening": ("binary",),
    "gimg.ndimage.binary_propagation": ("flood",),
    "gimg.ndimage.spline_filter": ("prefilter",),
    "gimg.ndimage.affine_transform": ("resample", "prefilter"),
    "gimg.ndimage.map_coordinates": ("resample",),
    "gimg.nanquantile": ("quantile",),
    "gimg.pad": ("pad",),
    "gimg.Padding": ("pad",),
    "gimg.tomo.project": ("projector",),
    "gimg.tomo.backproject": ("projector",),
    "gimg.tomo.project_adjoint": ("projector",),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_all_legal_algorithms_agree(backend, rng, name):
    algorithms = [
        each
        for each in _core._algorithms()
        if each.split("/")[0] in OPERATIONS[name] and ("/cpu" in each) != backend.on_gpu
    ]
    put = to_device if backend.on_gpu else lambda image: image
    most_that_ran = 0
    for call in random_calls(rng, name, ROUNDS):
        expected, ran = outcome(call, device="cpu"), set()
        for algorithm in algorithms if has_items(expected) else ():
            if algorithm.startswith(("median/box", "median/line")) and rng.random() < 0.7:
                continue  # most are not legal, and the call would run as it has before
            with blaming(call, algorithm), forcing(algorithm):
                assert_agree(call, outcome(call, put), expected)
                ran.add(_core._last_algorithm())
        most_that_ran = max(most_that_ran, len(ran))
    assert most_that_ran >= min(2, len(algorithms)) or not backend.on_gpu


@pytest.mark.parametrize(
    ("function", "arguments", "algorithms"),
    [
        ("median_filter", {"size": 3}, "cpu_network cpu_program cpu_sliding cpu_sliding_box"),
        ("median_filter", {"size": 3}, "box_1x3x3 sorting sorted_tiles brackets"),
        ("median_filter", {"size": 3}, "counted_tiles sliding sliding_in_scratch bisection"),
        ("minimum_filter", {"size": 5}, "cpu_add cpu_flat_line cpu_flat_box cpu_flat_chords"),
        ("minimum_filter", {"size": 5}, "add_unstaged add_in_pieces add_unrolled add_combs"),
        ("minimum_filter", {"size": 5}, "flat_doubling flat_separable flat_marching flat_combs"),
        ("minimum_filter", {"size": 5}, "flat_chords"),
    ],
)
def test_an_algorithm_runs_when_it_is_forced(request, rng, function, arguments, algorithms):
    on_cpu = algorithms.startswith("cpu")
    if not on_cpu:
        request.getfixturevalue("gpu")
    image = noise(rng, (40, 70), "float32")
    operation = "median" if function == "median_filter" else "minplus"
    for algorithm in algorithms.split():
        with gimg.options(device="cpu" if on_cpu else "cuda"), forcing(f"{operation}/{algorithm}"):
            result = getattr(gimg.ndimage, function)(image, **arguments)
        assert _core._last_algorithm() == f"{operation}/{algorithm}"
        assert_same(result, getattr(ndimage, function)(image, **arguments))
