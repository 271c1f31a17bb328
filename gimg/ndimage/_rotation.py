"""The geometry of ndimage.rotate."""

import functools
import math
from typing import Any

import numpy as np

from gimg.ndimage._arguments import read_numbers

# The polynomials of Stephen Moshier's Cephes library, for angles up to 45 degrees. SciPy uses them,
# and a last bit of difference would break the tie at the centre of many rotations the other way.
_COS_TERMS = (
    1.13678171382044553091e-11,
    -2.08758833757683644217e-9,
    2.75573155429816611547e-7,
    -2.48015872936186303776e-5,
    1.38888888888806666760e-3,
    -4.16666666666666348141e-2,
    0.5,
)
_SIN_TERMS = (
    0.0,
    1.58962301572218447952e-10,
    -2.50507477628503540135e-8,
    2.75573136213856773549e-6,
    -1.98412698295895384658e-4,
    8.33333333332211858862e-3,
    -1.66666666666666307295e-1,
)


def plan_rotation(
    shape: tuple[int, ...], angle: Any, axes: Any, reshape: Any
) -> tuple[tuple[int, int], float, float, tuple[float, float], list[int]]:
    """The plane, the cosine, the sine, the offsets, and the shape of the result."""
    y, x = plane = _check_plane(axes, len(shape))
    sizes = list(shape)
    cos, sin, offsets, (sizes[y], sizes[x]) = _turn(
        _check_angle(angle), shape[y], shape[x], bool(reshape)
    )
    return plane, cos, sin, offsets, sizes


def _check_plane(axes: Any, ndim: int) -> tuple[int, int]:
    """Two different axes, counted from 0, in rising order."""
    if ndim < 2:
        raise ValueError(f"input must have at least 2 axes to be rotated, not {ndim}")
    try:
        first, second = axes
        y, x = int(first), int(second)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"axes must be two integers, not {axes!r}") from None
    if (y, x) != (first, second) or min(y, x) < -ndim or max(y, x) >= ndim or (y - x) % ndim == 0:
        raise ValueError(
            f"axes must name two different axes, from {-ndim} to {ndim - 1}, not {axes!r}"
        )
    y, x = y % ndim, x % ndim
    return (y, x) if y < x else (x, y)


def _check_angle(angle: Any) -> float:
    degrees = read_numbers(angle, "angle", "deg")
    if not isinstance(degrees, (float, int, np.floating, np.integer)):
        raise TypeError(f"angle must be one real number, not {angle!r}")
    if not math.isfinite(degrees):
        raise ValueError(f"angle must be finite, not {angle!r}")
    return float(degrees)


@functools.lru_cache(256)
def _turn(
    degrees: float, height: int, width: int, reshape: bool
) -> tuple[float, float, tuple[float, float], tuple[int, int]]:
    """The cosine, the sine, the offsets, and the shape of a plane of the result."""
    cos, sin = _cos_and_sin(degrees)
    rows = int(abs(cos) * height + abs(sin) * width + 0.5) if reshape else height
    columns = int(abs(sin) * height + abs(cos) * width + 0.5) if reshape else width
    # NumPy may fuse this product's operations. It does the same for SciPy, so ties break alike.
    matrix = np.array(((cos, sin), (-sin, cos)))
    down, right = (matrix @ np.array(((rows - 1) / 2, (columns - 1) / 2))).tolist()
    return cos, sin, ((height - 1) / 2 - down, (width - 1) / 2 - right), (rows, columns)


def _cos_and_sin(degrees: float) -> tuple[float, float]:
    """Whole quarter turns are taken out first, which is exact."""
    turned = abs(degrees) % 360
    quarters = (int(turned // 45) + 1) // 2
    rest = math.radians(turned - 90 * quarters)
    square, cos, sin = rest * rest, 0.0, 0.0
    for cos_term, sin_term in zip(_COS_TERMS, _SIN_TERMS, strict=True):
        cos, sin = cos * square + cos_term, sin * square + sin_term
    cos, sin = 1 - square * cos, rest + rest * (square * sin)
    for _ in range(quarters):
        cos, sin = -sin, cos
    return cos, -sin if degrees < 0 else sin
