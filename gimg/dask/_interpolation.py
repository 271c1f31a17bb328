"""gimg.ndimage's affine_transform, shift, zoom and rotate on Dask arrays."""

from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar

import dask.array as da
import numpy as np

from gimg import _core, ndimage
from gimg._outline import Shape, describe
from gimg.dask._arguments import check_output, on_host, open_lazy
from gimg.dask._docstrings import lazy_docstring
from gimg.dask._resampling import default_chunks, resample
from gimg.ndimage._cupy_modes import as_texture
from gimg.ndimage._docstrings import SPLINE
from gimg.ndimage._rotation import plan_rotation

Function = TypeVar("Function", bound=Callable[..., Any])

_PARAMETERS = {
    "mode": SPLINE["mode"],  # without 'opencv'
    "output_shape": "The result's shape, by default the input's.",
    "output_chunks": "The result's chunks, in any of Dask's forms. Each reads only the box of the "
    "input that it maps to. By default they have the size of the input's chunks, or less where "
    "the map shrinks the image. Dask sizes them where it magnifies.",
}


def _documented_as_eager(function: Function) -> Function:
    eager = getattr(ndimage, function.__name__)
    function.__doc__ = lazy_docstring(eager, function, **_PARAMETERS)
    return function


def _describe(
    function: Callable[..., Any], input: da.Array, options: tuple[Any, ...], **geometry: Any
) -> tuple[Shape, tuple[Any, ...]]:
    """Checks the arguments. Returns the result's shape, and the options as tasks take them."""
    output, order, mode, cval, prefilter = options
    if mode == "opencv":
        raise ValueError("mode 'opencv' is only for gimg.ndimage, and not for Dask arrays")
    rest = {"order": order, "mode": mode, "cval": on_host(cval, "cval"), "prefilter": prefilter}
    dtype, shape, *_ = describe(
        function, input.shape, input.dtype, output=check_output(output), **rest, **geometry
    )
    return shape, (dtype, *rest.values())


@_documented_as_eager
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
    output_chunks: Any = None,
    texture_memory: bool = False,
    float64_coords: bool = False,
) -> da.Array:
    input = open_lazy(input, "input")
    matrix, offset = on_host(matrix, "matrix"), on_host(offset, "offset")
    if texture_memory:
        order, mode = as_texture(order, mode)
    geometry = {"matrix": matrix, "offset": offset, "output_shape": output_shape}
    shape, options = _describe(
        ndimage.affine_transform, input, (output, order, mode, cval, prefilter), **geometry
    )
    if output_chunks is None:
        numbers = _core._read_to_host(matrix, "matrix").astype(float)
        output_chunks = default_chunks(input, numbers, len(shape))
    return resample(input, ("affine_transform", matrix, offset), shape, options, output_chunks)


@_documented_as_eager
def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    output_chunks: Any = None,
    float64_coords: bool = False,
) -> da.Array:
    input, shift = open_lazy(input, "input"), on_host(shift, "shift")
    shape, options = _describe(
        ndimage.shift, input, (output, order, mode, cval, prefilter), shift=shift
    )
    chunks = input.chunks if output_chunks is None else output_chunks
    return resample(input, ("shift", shift), shape, options, chunks)


@_documented_as_eager
def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: SupportsIndex = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    output_chunks: Any = None,
    grid_mode: bool = False,
    float64_coords: bool = False,
) -> da.Array:
    input, geometry = open_lazy(input, "input"), {"zoom": zoom, "grid_mode": grid_mode}
    shape, options = _describe(
        ndimage.zoom, input, (output, order, mode, cval, prefilter), **geometry
    )
    if output_chunks is None:
        steps = np.divide(input.shape, np.maximum(shape, 1))
        output_chunks = default_chunks(input, steps, input.ndim)
    return resample(input, ("zoom", bool(grid_mode)), shape, options, output_chunks)


@_documented_as_eager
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
    output_chunks: Any = None,
    float64_coords: bool = False,
) -> da.Array:
    input = open_lazy(input, "input")
    geometry = {"angle": on_host(angle, "angle"), "axes": axes, "reshape": reshape}
    shape, options = _describe(
        ndimage.rotate, input, (output, order, mode, cval, prefilter), **geometry
    )
    *numbers, _ = plan_rotation(input.shape, **geometry)
    if output_chunks is None:
        output_chunks = default_chunks(input, np.ones(input.ndim), input.ndim)
    return resample(input, ("rotate", *numbers), shape, options, output_chunks)
