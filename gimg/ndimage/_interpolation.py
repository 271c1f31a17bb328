"""Resampling with B-splines of order 0 to 5."""

from typing import Any, SupportsIndex

import numpy as np

from gimg import _core
from gimg._warnings import warn_caller
from gimg.ndimage import _cupy_modes
from gimg.ndimage._arguments import per_axis, read_numbers, shape_of
from gimg.ndimage._docstrings import PER_AXIS, SPLINE, documented
from gimg.ndimage._rotation import plan_rotation

_RESAMPLING = SPLINE | {
    "order": SPLINE["order"] + " A sample that is not finite spoils only the outputs that give it "
    "weight.",
    "mode": SPLINE["mode"] + " CuPy's 'opencv' follows OpenCV's conventions.",
}


@documented(
    _RESAMPLING,
    matrix="Of shape (input.ndim, output.ndim), on the host or a GPU. A square one may be given as "
    "its diagonal, or with the offsets as one more column, and then optionally with the last row "
    "[0, ..., 0, 1].",
    offset="The position in the input that the first output samples. A column of offsets in the "
    "matrix replaces it." + PER_AXIS,
    output_shape="The result's shape. By default it is that of an `output` array, or else the "
    "input's.",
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
    """Scales, turns, shears or moves the input: output `index` samples `matrix @ index + offset`.

    So the matrix leads from the output back to the input. If yours leads forward, invert it.

    >>> line = [0.0, 2.0, 4.0]
    >>> gimg.ndimage.affine_transform(line, [[0.5]], offset=1, order=1)  # at 1, 1.5 and 2
    array([2., 3., 4.])
    >>> image = [[1, 2], [3, 4]]
    >>> gimg.ndimage.affine_transform(image, [[0, 1], [1, 0]])  # swaps the axes
    array([[1, 3],
           [2, 4]])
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
    _RESAMPLING,
    coordinates="For each axis of the input, an array of positions on it, in the result's shape. "
    "Give them as a list or as one array, on the host or a GPU.",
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
    """Samples the input at any positions: output `index` is taken at `coordinates[:, *index]`.

    A coordinate that is not finite gives `cval`, or for floats NaN in a mode that has none.

    >>> image = [[0.0, 2.0], [4.0, 6.0]]
    >>> rows, columns = [0, 0.5, 1], [0.5, 0.5, 0]
    >>> gimg.ndimage.map_coordinates(image, [rows, columns], order=1)
    array([1., 3., 4.])
    """
    if mode == "opencv":
        input, mode, margin = _cupy_modes.add_opencv_border(input, order, cval)
        coordinates = _cupy_modes.move_coordinates(coordinates, margin)
    return _core._map_coordinates(input, coordinates, (output, order, mode, cval, prefilter))


@documented(_RESAMPLING, shift="How far to move, in samples." + PER_AXIS)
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
    """Moves the input toward higher indices, by whole samples or by fractions.

    >>> line = [2.0, 4.0, 8.0]
    >>> gimg.ndimage.shift(line, 1, order=1)
    array([0., 2., 4.])
    >>> gimg.ndimage.shift(line, -0.5, order=1, mode="nearest")
    array([3., 6., 8.])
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
    _RESAMPLING,
    zoom="The factor, which enlarges above 1 and shrinks below it." + PER_AXIS,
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

    It does not smooth, so blur an image before you shrink it much.

    >>> line = [0.0, 3.0]
    >>> gimg.ndimage.zoom(line, 2, order=1)
    array([0., 1., 2., 3.])
    >>> gimg.ndimage.zoom(line, 2, order=1, mode="nearest", grid_mode=True)
    array([0.  , 0.75, 2.25, 3.  ])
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
    _RESAMPLING,
    angle="In degrees, or a quantity with its own unit.",
    axes="The two axes of the plane, in either order.",
    reshape="Whether the result takes the shape that holds the whole turned input. If not, "
    "it keeps the input's shape.",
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
    """Turns each plane of two axes about its centre, counter-clockwise as np.rot90 does.

    >>> image = [[1, 2, 3], [4, 5, 6]]
    >>> gimg.ndimage.rotate(image, 90)
    array([[3, 6],
           [2, 5],
           [1, 4]])
    """
    plane, cos, sin, offsets, sizes = plan_rotation(shape_of(input), angle, axes, reshape)
    if mode == "opencv":
        input, mode, margin = _cupy_modes.add_opencv_border(input, order, cval, plane)
        offsets = offsets[0] + margin, offsets[1] + margin
    options = output, order, mode, cval, prefilter
    return _core._resample(input, ("rotate", plane, cos, sin, offsets), sizes, options)
