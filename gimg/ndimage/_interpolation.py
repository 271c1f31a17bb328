"""Resampling with B-splines of order 0 to 5."""

from typing import Any, SupportsIndex

import numpy as np

from gimg import _core
from gimg._warnings import warn_caller
from gimg.ndimage import _cupy_modes
from gimg.ndimage._arguments import per_axis, read_numbers, shape_of
from gimg.ndimage._docstrings import SPLINE, documented
from gimg.ndimage._rotation import plan_rotation


@documented(
    SPLINE,
    matrix="On the host or a GPU. Of shape (input.ndim, output.ndim); or a diagonal; or with the "
    "offsets as one more column, and optionally the last row [0, ..., 0, 1].",
    offset="One number for all axes, or one for each. A column of offsets replaces it.",
    output_shape="By default that of `output`, or else of the input.",
    texture_memory="CuPy's keyword: any order above 0 is linear, and 'constant' blends with "
    "`cval`.",
)
def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    texture_memory: bool = False,
    float64_coords: bool = False,
) -> Any:
    """Samples the input at `matrix @ index + offset`.

    >>> gimg.ndimage.affine_transform([0.0, 2.0, 4.0], [[0.5]], offset=1, order=1)
    array([2., 3., 4.])
    """
    if texture_memory:
        order, mode = _cupy_modes.as_texture(order, mode)
    if mode == "opencv":
        matrix, offset = _cupy_modes.invert_opencv_map(matrix, offset, len(shape_of(input)))
        if output_shape is None and not isinstance(getattr(output, "shape", None), tuple):
            output_shape = shape_of(input)
        input, mode, margin = _cupy_modes.add_opencv_border(input, order, cval)
        offset += margin
    options = output, order, mode, cval, prefilter
    return _core._resample(input, ("affine_transform", matrix, offset), output_shape, options)


@documented(
    SPLINE, coordinates="On the host or a GPU: one array, or a list with one for each axis."
)
def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    float64_coords: bool = False,
) -> Any:
    """Samples the input at `coordinates[:, *index]`.

    A coordinate that is not finite gives `cval`, or NaN in a mode that has none.

    >>> gimg.ndimage.map_coordinates([0.0, 2.0, 4.0], [[1.5, 0.25]], order=1)
    array([3. , 0.5])
    """
    if mode == "opencv":
        input, mode, margin = _cupy_modes.add_opencv_border(input, order, cval)
        coordinates = _cupy_modes.move_coordinates(coordinates, margin)
    return _core._map_coordinates(input, coordinates, (output, order, mode, cval, prefilter))


@documented(SPLINE, shift="In samples: one number for all axes, or one for each.")
def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    float64_coords: bool = False,
) -> Any:
    """Moves the input toward higher indices.

    >>> gimg.ndimage.shift([1, 2, 3], 1)
    array([0, 1, 2])
    """
    shape = shape_of(input)
    if mode == "opencv":
        shifts = per_axis(read_numbers(shift, "shift"), "shift", len(shape))
        input, mode, margin = _cupy_modes.add_opencv_border(input, order, cval)
        options, offset = (output, order, mode, cval, prefilter), margin - np.array(shifts, float)
        return _core._resample(
            input, ("affine_transform", np.ones(len(shape)), offset), shape, options
        )
    return _core._resample(input, ("shift", shift), shape, (output, order, mode, cval, prefilter))


@documented(
    SPLINE,
    zoom="One factor for all axes, or one for each.",
    grid_mode="Whether the outer edges of the first and last samples keep their places, rather "
    "than their centres.",
)
def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
    float64_coords: bool = False,
) -> Any:
    """Resizes each axis of n samples to round(n * zoom).

    >>> gimg.ndimage.zoom([0.0, 3.0], 2, order=1)
    array([0., 1., 2., 3.])
    """
    shape = shape_of(input)
    factors = [
        int(factor) if isinstance(factor, np.integer) else factor  # whose product could overflow
        for factor in per_axis(read_numbers(zoom, "zoom"), "zoom", len(shape))
    ]
    try:
        sizes = [round(size * factor) for size, factor in zip(shape, factors, strict=True)]
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"zoom must be finite real numbers, not {zoom!r}") from None
    if sizes and min(sizes) < 0:
        raise ValueError(f"zoom must not be negative, not {zoom!r}")
    if mode == "opencv":
        mode, grid_mode = "nearest", True
    if grid_mode and isinstance(mode, str) and mode.lower() in ("constant", "wrap"):
        warn_caller(
            f"It is recommended to use mode 'grid-{mode.lower()}' with grid_mode, as {mode!r} "
            "takes the outer half of each end sample to lie beyond the input."
        )
    return _core._resample(
        input, ("zoom", grid_mode), sizes, (output, order, mode, cval, prefilter)
    )


@documented(
    SPLINE,
    angle="In degrees, or a quantity with its own unit.",
    axes="The two axes of the plane, in either order.",
    reshape="Whether the result grows to hold the whole input.",
)
def rotate(
    input: Any,
    angle: float,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    float64_coords: bool = False,
) -> Any:
    """Turns each plane of two axes about its centre, in the direction of np.rot90.

    >>> gimg.ndimage.rotate([[1, 2], [3, 4]], 90)
    array([[2, 4],
           [1, 3]])
    """
    plane, cos, sin, offsets, sizes = plan_rotation(shape_of(input), angle, axes, reshape)
    if mode == "opencv":
        input, mode, margin = _cupy_modes.add_opencv_border(input, order, cval, plane)
        offsets = offsets[0] + margin, offsets[1] + margin
    options = output, order, mode, cval, prefilter
    return _core._resample(input, ("rotate", plane, cos, sin, offsets), sizes, options)
