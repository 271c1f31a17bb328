"""The rows of distance transforms and of measurements of labels."""

from functools import cache, partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage

import gimg
from benchmarks.workloads.common import IMAGE, VOLUME, Call, Rows, Workload, noise

SAMPLING = (2.0, 0.65, 0.65)
SHARE_FOR_SLOW_PEERS = 1 / 16


def blobs(shape: tuple[int, ...]) -> Any:
    return gimg.ndimage.gaussian_filter(noise(shape, "float32"), 8 if len(shape) == 2 else 4) > 0.5


def distances(mask: Any, sampling: Any = None) -> Workload:
    def in_cupy(part: Any) -> Call:
        return partial(cupy_ndimage.distance_transform_edt, part, sampling)

    def check(result: Any) -> None:
        """A sample of pixels is searched in full. None is far from its neighbours' distance."""
        sites, spacings = cupy.nonzero(~mask), sampling or (1.0,) * mask.ndim
        for pixel in np.random.default_rng(0).integers(0, mask.shape, (100, mask.ndim)).tolist():
            axes = zip(sites, pixel, spacings, strict=True)
            squares: Any = sum(((along - at) * spacing) ** 2 for along, at, spacing in axes)
            np.testing.assert_allclose(
                float(result[tuple(pixel)]) ** 2, float(squares.min()), 1e-14
            )
        np.testing.assert_equal(int(((result > 0) != mask).sum()), 0)
        for axis, spacing in enumerate(spacings):
            np.testing.assert_array_less(
                float(abs(cupy.diff(result, axis=axis)).max()), spacing + 1e-9
            )

    run = partial(gimg.ndimage.distance_transform_edt, mask, sampling)
    return Workload(mask, run, check, {"CuPy": in_cupy})


class Regions:
    """The labels of an image of noise, and their pixels on the host, sorted by label and value."""

    def __init__(self) -> None:
        self.image = noise(IMAGE, "float32")
        mask = gimg.ndimage.gaussian_filter(self.image, 3) > 0.535
        self.labels, count = cupy_ndimage.label(mask)
        self.index = cupy.arange(1, count + 1)
        labels, values = self.labels[mask].get(), self.image[mask].get()
        order = np.lexsort((values, labels))
        self.values, self.points = values[order].astype(float), cupy.argwhere(mask).get()[order]
        self.areas = np.bincount(labels)[1:]
        self.starts = np.cumsum(self.areas) - self.areas

    def answers(self) -> dict[str, Any]:
        values, starts, areas = self.values, self.starts, self.areas
        sums = np.add.reduceat(values, starts)
        deviations = values - np.repeat(sums / areas, areas)
        return {
            "sum_labels": sums,
            "variance": np.add.reduceat(deviations**2, starts) / areas,
            "maximum": values[starts + areas - 1],
            "median": np.float32(
                (values[starts + (areas - 1) // 2] + values[starts + areas // 2]) / 2
            ),
        }

    def boxes(self) -> Any:
        """A row for each label: the starts, then the stops."""
        ends = [each.reduceat(self.points, self.starts) for each in (np.minimum, np.maximum)]
        return np.hstack([ends[0], ends[1] + 1])


@cache
def regions() -> Regions:
    return Regions()


def statistic(name: str) -> Workload:
    given = regions()

    def in_cupy(part: Any) -> Call:
        labels = given.labels[: len(part)]
        return partial(getattr(cupy_ndimage, name), part, labels, given.index[: int(labels.max())])

    return Workload(
        given.image,
        partial(getattr(gimg.ndimage, name), given.image, given.labels, given.index),
        lambda result: np.testing.assert_allclose(result.get(), given.answers()[name], 1e-12),
        {"CuPy": in_cupy},
        SHARE_FOR_SLOW_PEERS if name in ("sum_labels", "variance") else 1,
    )


def find_objects() -> Workload:
    given = regions()

    def check(result: Any) -> None:
        boxes = [(y.start, x.start, y.stop, x.stop) for y, x in result]
        np.testing.assert_array_equal(boxes, given.boxes())

    def in_cupy(part: Any) -> Call:
        if not hasattr(cupy_ndimage, "find_objects"):
            raise NotImplementedError
        return partial(cupy_ndimage.find_objects, part)

    run = partial(gimg.ndimage.find_objects, given.labels)
    return Workload(given.labels, run, check, {"CuPy": in_cupy})


def value_indices() -> Workload:
    """CuPy's reads the image once for each value, so it is no peer."""
    given = regions()

    def check(result: Any) -> None:
        np.testing.assert_array_equal(list(result), given.index.get())
        np.testing.assert_array_equal([len(y) for y, _ in result.values()], given.areas)
        labels = given.labels.get()
        points = np.argwhere(labels)[np.argsort(labels[labels > 0], kind="stable")]
        for parts, expected in zip(zip(*result.values(), strict=True), points.T, strict=True):
            np.testing.assert_array_equal(cupy.concatenate(parts).get(), expected)

    run = partial(gimg.ndimage.value_indices, given.labels, ignore_value=0)
    return Workload(given.labels, run, check, {})


def table() -> Workload:
    given = regions()

    def check(result: Any) -> None:
        answers = given.answers()
        centroids = np.add.reduceat(given.points, given.starts) / given.areas[:, None]
        expected = {
            "label": given.index.get(),
            "area": given.areas,
            **{f"bbox-{number}": column for number, column in enumerate(given.boxes().T)},
            **{f"centroid-{axis}": column for axis, column in enumerate(centroids.T)},
            "intensity_sum": answers["sum_labels"],
            "intensity_mean": answers["sum_labels"] / given.areas,
            "intensity_min": given.values[given.starts],
            "intensity_max": answers["maximum"],
        }
        for name, column in expected.items():
            np.testing.assert_allclose(result[name].get(), column, 1e-12, err_msg=name)

    return Workload(given.image, partial(gimg.regions, given.labels, given.image), check, {})


ROWS: Rows = {
    **{
        f"labels {name}": partial(statistic, name)
        for name in ("sum_labels", "variance", "maximum", "median")
    },
    "labels find_objects": find_objects,
    "labels value_indices": value_indices,
    "labels regions": table,
    "distance_transform_edt 2d": lambda: distances(blobs(IMAGE)),
    "distance_transform_edt 2d sparse": lambda: distances(noise(IMAGE, "float32") > 1e-6),
    "distance_transform_edt 3d": lambda: distances(blobs(VOLUME)),
    "distance_transform_edt 3d sampling": lambda: distances(blobs(VOLUME), SAMPLING),
}
