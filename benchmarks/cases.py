"""A call that gimg and CuPy both take, on an array in some layout, and its check against CuPy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import cupy
import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage

import gimg
from benchmarks.workloads.common import Call, noise

Shape = tuple[int, ...]

LAYOUTS: dict[str, Callable[[Shape, str], Any]] = {
    "C": noise,
    "Fortran": lambda shape, dtype: noise(shape[::-1], dtype).T,
    "crop": lambda shape, dtype: noise(tuple(side + 6 * (side > 8) for side in shape), dtype)[
        tuple(slice(3, -3) if side > 8 else slice(None) for side in shape)
    ],
    "steps": lambda shape, dtype: noise((*shape[:-1], 2 * shape[-1]), dtype)[..., ::2],
    "flipped": lambda shape, dtype: noise(shape, dtype)[::-1],
}


_DERIVATIVES = {"sobel", "laplace", "gaussian_laplace", "gaussian_gradient_magnitude"}
_LINEAR = {"gaussian_filter", "uniform_filter", "convolve", *_DERIVATIVES}
_IN_FLOAT64 = {"sum_labels", "mean", "variance", "distance_transform_edt"}
_QUANTILES = {"median", "percentile"}
_OF_NUMPY = {"pad", *_QUANTILES}
_LABEL_RUN = 37  # pixels


def turn(shape: Shape, axes: tuple[int, ...], degrees: float) -> np.ndarray:
    """A homogeneous matrix that turns about the centre, in each plane of neighbours in `axes`."""
    matrix, centre = np.eye(len(shape) + 1), (np.array(shape) - 1) / 2
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    for plane in pairwise(axes):
        step = np.eye(len(shape) + 1)
        step[np.ix_(plane, plane)] = [[cos, sin], [-sin, cos]]
        matrix = step @ matrix
    matrix[:-1, -1] = centre - matrix[:-1, :-1] @ centre
    return matrix


def _smooth_field(shape: Shape) -> Any:
    """Coordinates that lie within a few samples of each output's own."""
    indices = cupy.indices(shape, "float32")
    return indices + 3 * cupy.sin(cupy.roll(indices, 1, 0) / 20)


class Calls(NamedTuple):
    image: Any
    ours: Call
    theirs: Call
    expected: Call


@dataclass(frozen=True)
class Case:
    function: str  # of ndimage, unless it is in _OF_NUMPY
    shape: Shape
    dtype: str
    arguments: dict[str, Any]  # NumPy arrays go to the GPU, as CuPy wants them there
    layout: str = "C"

    def __str__(self) -> str:
        arguments = ", ".join(
            f"{name}={'x'.join(map(str, value.shape)) if isinstance(value, np.ndarray) else value}"
            for name, value in self.arguments.items()
        )
        return f"{self.function}({arguments}) of {self.dtype} {self.shape}, {self.layout}"

    def shrunk(self) -> Self:
        """The same kernels of CuPy's serve this, on a small array."""
        return replace(self, shape=tuple(min(side, 24) for side in self.shape))

    def prepare(self) -> Calls:
        image = LAYOUTS[self.layout](self.shape, "uint8" if self.dtype == "bool" else self.dtype)
        if self.dtype == "bool":  # in place, to keep the layout
            image[...] = image < 140
            image = image.view(bool)
        arguments = {
            name: cupy.asarray(value) if isinstance(value, np.ndarray) else value
            for name, value in self.arguments.items()
        }
        if self.function == "label":
            return self._prepare_label(image)
        if self.function == "map_coordinates":
            arguments["coordinates"] = _smooth_field(self.shape)
        if "index" in arguments:
            runs = cupy.arange(image.size, dtype="int32").reshape(self.shape) // _LABEL_RUN
            arguments["labels"] = runs % (len(arguments["index"]) + 1)
        modules = (gimg, cupy) if self.function in _OF_NUMPY else (gimg.ndimage, cupy_ndimage)
        ours, theirs = (partial(getattr(module, self.function), **arguments) for module in modules)

        def expected() -> Any:
            is_rounded = self.function in _LINEAR | _QUANTILES
            if not (is_rounded or {"order", "index"} & arguments.keys()):
                return theirs(image)
            # CuPy's coordinates are only as exact as the image's dtype. Even in float64, a zoom's
            # last one may round to beyond the end.
            border = {"mode": "nearest"} if self.function == "zoom" else {}
            listed = (
                {"coordinates": arguments["coordinates"].astype(float)}
                if "coordinates" in arguments
                else {}
            )
            return theirs(image.astype(float), **border, **listed)

        return Calls(image, partial(ours, image), partial(theirs, image), expected)

    def _prepare_label(self, image: Any) -> Calls:
        def labels_by(module: Any) -> Any:
            return module.label(image, **self.arguments)[0]

        theirs = partial(labels_by, cupy_ndimage)
        return Calls(image, partial(labels_by, gimg.ndimage), theirs, theirs)

    def check(self, result: Any, expected: Any) -> None:
        """A few interpolated outputs may differ, where a coordinate lies halfway or at an end."""
        dtype = "int32" if self.function == "label" else self.dtype
        dtype = "float64" if self.function in _IN_FLOAT64 else dtype
        if self.function in _DERIVATIVES:
            dtype = {"uint8": "int16", "uint16": "int32"}.get(dtype, dtype)
        if self.function in _QUANTILES and (
            dtype != "float32" or np.ndim(self.arguments.get("q", 0))
        ):
            dtype = "float64"
        if (result.shape, result.dtype) != (expected.shape, dtype):
            raise AssertionError(f"{self} gives another shape or dtype than CuPy")
        tolerance, most_wrong = 0.0, 0.0
        if "order" in self.arguments:
            tolerance, most_wrong = 1e-4 if result.dtype.kind == "f" else 0.6, 1e-4
            if result.dtype.kind == "u":
                expected = expected.clip(0, np.iinfo(result.dtype).max)
        elif self.function in _LINEAR:
            tolerance = 1e-5 if result.dtype.kind == "f" else 0.6
        elif self.function in _IN_FLOAT64 | _QUANTILES:
            tolerance = 1e-6 * float(expected.max())
        share = float((~(abs(result.astype(float) - expected) <= tolerance)).mean())
        if share > most_wrong:
            raise AssertionError(f"{self} differs from CuPy in {share:.3%} of its items")
