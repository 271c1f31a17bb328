"""A call is prepared from the weights that were last at an address, and must notice any change."""

import numpy as np
import pytest
from linear_answers import assert_accurate
from scipy import ndimage as scipy_ndimage

import gimg
from gimg import ndimage

from stand_in import needs_stand_in, steps_of
from support import assert_same, noise, to_device

pytestmark = pytest.mark.usefixtures("gpu")


def familiar(values):
    """Weights on the GPU that calls have read often enough to guess them."""
    weights, image = to_device(values), to_device(np.zeros((4,) * values.ndim, "float32"))
    for _ in range(3):
        ndimage.correlate(image, weights)
    return weights


def overwrite(weights, values):
    gimg.Padding(values.shape, 0)(values, weights)


@pytest.mark.parametrize("put", [to_device, np.copy], ids=["device", "host"])
@pytest.mark.parametrize("in_place", [False, True])
def test_weights_may_change_between_any_two_calls(rng, put, in_place):
    image, values = noise(rng, (20, 30), "float64"), rng.normal(size=(3, 3))
    weights = familiar(values)
    for changes in False, True, True, False, False, False, True:
        if changes:
            values[tuple(rng.integers(3, size=2))] = rng.normal()
            overwrite(weights, values)
        given = put(image)
        result = ndimage.convolve(given, weights, given if in_place else None)
        result = result if isinstance(result, np.ndarray) else result.get()
        scale = abs(image).max() * abs(values).sum()
        assert_accurate(result, scipy_ndimage.convolve(image, values), scale)


@pytest.mark.parametrize("length", [0, 9])
def test_the_dtype_follows_the_present_signs(length):
    image, weights = np.arange(length, dtype="uint8"), familiar(np.array([1.0, 0, 1]))
    overwrite(weights, np.array([1.0, 0, -1]))
    expected = scipy_ndimage.correlate(image.astype("int16"), [1, 0, -1])
    assert_same(ndimage.correlate(to_device(image), weights).get(), expected)


@pytest.mark.parametrize(
    "fields", [{"shape": (4,), "strides": (8,)}, {"strides": (8, 16)}, {"typestr": "<i8"}]
)
def test_another_view_of_the_same_address(rng, fields):
    weights = familiar(np.arange(4).reshape(2, 2).view("float64")).changed(**fields)
    image = rng.random((7,) * weights.get().ndim)
    result = ndimage.correlate(to_device(image), weights).get()
    assert_accurate(result, scipy_ndimage.correlate(image, weights.get()), 6)


def test_errors_are_those_of_the_present_arguments():
    weights, image = familiar(np.ones((3, 3))), to_device(np.ones((5, 5)))
    with pytest.raises(ValueError, match="origin"):
        ndimage.correlate(image, weights, origin=2)
    with pytest.raises(RuntimeError, match=r"weights.ndim \(1\)"):
        ndimage.correlate(image, weights.changed(shape=(9,), strides=(8,)))


@needs_stand_in
def test_a_right_guess_is_read_once():
    weights, image = familiar(np.ones((3, 3))), to_device(np.ones((50, 50)))
    steps = steps_of(lambda: ndimage.correlate(image, weights))
    assert [step.split()[0] for step in steps if "wait" not in step] == ["copy", "launch"]
