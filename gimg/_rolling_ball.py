"""The background of an image, from a ball that rolls under it."""

import math
from numbers import Real
from typing import Any

import numpy as np

from gimg import _core, ndimage
from gimg._outline import Outline
from gimg.ndimage._arguments import read_numbers, shape_of
from gimg.ndimage._weights import Join

_MOST_TAPS = 2**22  # as in kernels/include/gimg.h


def _read_radius(radius: Any) -> float:
    number = read_numbers(radius, "radius")
    if not isinstance(number, Real):
        raise TypeError(f"radius must be one real number, not {radius!r}")
    if not 0 <= float(number) <= 2**26:  # so that its square has all its digits
        raise ValueError(f"radius must be from 0 to 2**26, not {radius!r}")
    return float(number)


def _ball(radius: float, shape: tuple[int, ...], axes: Any, dtype: type) -> np.ndarray:
    """How far the surface lies below the top, or infinity beside the ball."""
    # Taps that are further off than the image is long never meet a pixel.
    reaches = [
        min(int(radius), max(size - 1, 0)) if axis in axes else 0 for axis, size in enumerate(shape)
    ]
    if (taps := math.prod(2 * reach + 1 for reach in reaches)) > _MOST_TAPS:
        raise ValueError(
            f"a ball of radius {radius:g} on {len(axes)} axes has {taps} taps, and the limit is "
            "2**22. Give a smaller radius, or `axes` to take each frame by itself"
        )
    offsets = np.ix_(*(np.arange(-reach, reach + 1) for reach in reaches))
    squares = sum(offset**2 for offset in offsets)
    heights: np.ndarray = np.sqrt(np.maximum(radius**2 - squares, 0)).astype(dtype)
    return np.where(np.sqrt(squares) <= radius, dtype(radius) - heights, np.inf)


def rolling_ball(image: Any, radius: float = 100, *, axes: Any = None) -> Any:
    """The background of an image, as skimage.restoration.rolling_ball gives it.

    Take brightness as height, and push a ball up under each pixel until it touches the surface.
    The result is the height of its top, in the image's dtype. It never exceeds the image, so
    `image - background` is safe for unsigned integers too. NaN is left out, and a pixel with
    nothing else within the ball's reach gets infinity.

    The features must be bright, on a dark background. As in scikit-image, an integer result is
    truncated toward zero.

    image
        Real values, on the host or a GPU. The result is of the same kind.
    radius
        In pixels, and in units of brightness. It should exceed the size of the features. The time
        grows with the ball's area, or its volume on three axes.
    axes
        The axes that the ball spans, by default all. Leave out those of frames or colours.

    >>> line = np.uint8([10, 10, 10, 90, 10, 10, 10])
    >>> gimg.rolling_ball(line, radius=3)
    array([10, 10, 10, 10, 10, 10, 10], dtype=uint8)
    """
    dtype, shape = _core._dtype_of(image, "image"), shape_of(image)
    if dtype.kind == "c":
        raise TypeError(f"image must be real, not of {dtype}")
    precision = np.float32 if dtype in (np.float16, np.float32) else np.float64
    ball = _ball(_read_radius(radius), shape, _core._read_axes(axes, len(shape)), precision)
    if dtype.kind != "f":  # 7.4 - 2.4 is 5, however the square root was rounded
        ball = ball.round(9)
    if dtype.kind == "b":  # any depth but the top's makes a sum true
        return _core.inf_convolution(image, np.ceil(ball))
    if dtype == precision:
        return _core.inf_convolution(image, ball)
    if dtype.kind == "u" or isinstance(image, Outline):
        return _core.inf_convolution(image, np.floor(ball))
    if dtype.kind == "i":
        return _truncate_toward_zero(image, ball, dtype)
    return _as_dtype(_core.inf_convolution(_as_dtype(image, precision), ball), dtype)


def _as_dtype(array: Any, dtype: Any) -> Any:
    """For any kind of array, of which not all have a method for it."""
    return ndimage.minimum_filter(array, 1, output=dtype)


def _truncate_toward_zero(image: Any, ball: np.ndarray, dtype: np.dtype[Any]) -> Any:
    """Sums of whole numbers are the fastest. They round down above zero, and up below it."""
    above = _core.inf_convolution(image, np.floor(ball), lower_saturation=0)
    if type(image) is np.ndarray and image.min(initial=0) == 0:
        return above
    below = _core.inf_convolution(image, np.ceil(ball), upper_saturation=0)
    if type(above) is np.ndarray:  # which needs no third array, and keeps all 64 bits
        return np.add(above, below, out=above)
    return _core._join_terms(above, below, Join.SUM, np.float64, dtype)
