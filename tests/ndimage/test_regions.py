"""gimg.regions and find_objects, against SciPy and scikit-image."""

import numpy as np
import pytest
from scipy import ndimage

import gimg

from support import INTEGERS, assert_equal, noise

SHAPES = [(1,), (300,), (17, 64), (33, 67), (5, 6, 7), (3, 4, 2, 5), (2, 3, 2, 2, 1, 2, 3, 2)]


def blobs(rng, shape):
    return ndimage.label(ndimage.uniform_filter(rng.random(shape), 2) > 0.55)[0]


def table_of(backend, *arrays):
    table = gimg.regions(*map(backend.put, arrays))
    return {name: backend.get(column) for name, column in table.items()}


def assert_table(table, labels, image=None):
    present = np.unique(labels[labels > 0])
    points = [np.argwhere(labels == label) for label in present]
    expected = {"label": present, "area": [len(each) for each in points]}
    for axis in range(labels.ndim):
        expected[f"bbox-{axis}"] = [each[:, axis].min() for each in points]
        expected[f"bbox-{labels.ndim + axis}"] = [each[:, axis].max() + 1 for each in points]
        expected[f"centroid-{axis}"] = [each[:, axis].mean() for each in points]
    for name in () if image is None else ("sum", "mean", "min", "max"):
        regions = (image[labels == label].astype(float) for label in present)
        expected[f"intensity_{name}"] = [getattr(values, name)() for values in regions]
    assert table.keys() == expected.keys()
    assert_equal(table["label"], present)
    for name, column in table.items():
        np.testing.assert_allclose(column, expected[name], 1e-12, err_msg=name)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_regions_and_their_boxes(backend, rng, shape):
    labels, image = blobs(rng, shape), rng.random(shape, "float32")
    labels[labels == 2] = 0
    assert_table(table_of(backend, labels, image), labels, image)
    for max_label in (0, 3, 500):
        boxes = gimg.ndimage.find_objects(backend.put(labels), max_label)
        assert boxes == ndimage.find_objects(labels, max_label)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_labels_of_any_size_and_sign(backend, rng, dtype):
    labels = rng.choice(noise(rng, 20, dtype, 0.4), (12, 25))
    image = noise(rng, labels.shape, "uint16")
    assert_table(table_of(backend, labels.T, image.T), labels.T, image.T)


@pytest.mark.parametrize("count", [200, 256 + 23, 3000])
def test_more_labels_than_the_first_census_holds(backend, rng, count):
    labels = rng.choice(2**40, count, replace=False)[np.arange(3000) % count] + 1
    assert_table(table_of(backend, labels), labels)


def test_no_regions(any_backend):
    for labels in (np.zeros((3, 4), int), np.zeros((0, 4), int)):
        assert_table(table_of(any_backend, labels, labels), labels, labels)
        assert gimg.ndimage.find_objects(any_backend.put(labels)) == []


def test_the_table_is_scikit_images(rng):
    measure = pytest.importorskip("skimage.measure")
    labels, image = blobs(rng, (40, 50)), rng.random((40, 50))
    names = ["label", "area", "bbox", "centroid"]
    names += ["intensity_mean", "intensity_min", "intensity_max"]
    table = gimg.regions(labels, image)
    for name, column in measure.regionprops_table(labels, image, names).items():
        np.testing.assert_allclose(table[name], column, err_msg=name)


def test_bad_arguments():
    with pytest.raises(TypeError, match="labels must hold integers"):
        gimg.regions(np.ones(3))
    with pytest.raises(ValueError, match="intensity must have shape"):
        gimg.regions(np.ones(3, int), np.ones(4))
    with pytest.raises(TypeError, match="max_label"):
        gimg.ndimage.find_objects([1], 2.5)
    with pytest.raises(MemoryError, match="no list can hold"):
        gimg.ndimage.find_objects([2**62])
