"""Calls of the operations that need their arrays whole: distances and measurements."""

import numpy as np

import gimg
from gimg import _core, ndimage

from random_calls import any_image, in_any_layout, pick
from support import INTEGERS, REALS


def with_few_values(rng, shape, dtype, count):
    """Runs of equal values, from 0 to `count`."""
    size = int(np.prod(shape))
    runs = np.repeat(rng.integers(0, count + 1, size), rng.integers(1, pick(rng, 2, 40), size))
    return in_any_layout(rng, runs[:size].reshape(shape).astype(dtype))


def distance(rng, name):
    shape = any_image(rng).shape
    mask = (rng.random(shape) > pick(rng, 0.5, 0.02, 0.001)).astype(pick(rng, *REALS))
    arguments = {"return_distances": pick(rng, True, False)}
    arguments["return_indices"] = not arguments["return_distances"] or pick(rng, True, False, False)
    if name != "distance_transform_edt":
        arguments["metric"] = pick(rng, "taxicab", "chessboard")
    if name != "distance_transform_cdt":
        arguments["sampling"] = pick(rng, None, 2.0 ** rng.integers(-3, 3, len(shape)))
    return [in_any_layout(rng, mask)], arguments


def measurement(rng, name):
    """Small whole values, so that no sum depends on its order."""
    shape, count = any_image(rng).shape, pick(rng, 1, 5, 100)
    arrays = [with_few_values(rng, shape, pick(rng, *REALS), each) for each in (100, count)]
    index = pick(rng, None, 1, *[rng.integers(-1, count + 2, count)] * 3)
    if name == "histogram":
        return arrays[:1], {"min": 3, "max": 90, "bins": 7, "labels": arrays[1], "index": index}
    return arrays, {"index": index}


def label_image(rng, name):
    shape = any_image(rng).shape
    return [with_few_values(rng, shape, pick(rng, *INTEGERS), pick(rng, 1, 100))], {}


_NAMES = {
    distance: "distance_transform_edt distance_transform_cdt distance_transform_bf",
    measurement: "sum sum_labels mean variance standard_deviation median minimum maximum "
    "minimum_position maximum_position extrema center_of_mass histogram",
    label_image: "find_objects value_indices",
}
# Each maker gives a call's arrays, and its other arguments.
WHOLE_MAKERS = {
    f"gimg.ndimage.{name}": (maker, getattr(ndimage, name))
    for maker, names in _NAMES.items()
    for name in names.split()
} | {"gimg.regions": (label_image, gimg.regions)}


def on_host(result):
    """With each array in it, however deep, as NumPy's or as a list."""
    if isinstance(result, dict):
        return {key: on_host(each) for key, each in result.items()}
    if isinstance(result, tuple | list) or getattr(result, "dtype", None) == np.dtype(object):
        return [on_host(each) for each in result]
    is_on_device = hasattr(result, "__cuda_array_interface__")
    return _core._read_to_host(result, "the result") if is_on_device else result
