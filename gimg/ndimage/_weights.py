"""The weights of the named linear filters. They are cached, and so cannot be written."""

import math
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermeval
from numpy.typing import ArrayLike, NDArray

from gimg._core import _separable_filter

Weights = NDArray[np.float64]

_NO_SIGMA = 1e-15  # and less, as in SciPy
_LARGEST_RADIUS = 2**21 - 1


class Join(IntEnum):
    """As gimg_join in kernels/include/jobs/linear.h."""

    NONE = 0
    SUM = 1
    MAGNITUDE = 2


def frozen(values: ArrayLike) -> Weights:
    weights = np.array(values, np.float64)
    weights.flags.writeable = False
    return weights


@lru_cache(maxsize=32)
def _sample_gaussian(sigma: float, order: int, radius: int) -> Weights:
    if sigma <= _NO_SIGMA:
        return frozen([1])
    distances = np.arange(-radius, radius + 1) / sigma
    bell = np.exp(-0.5 * distances**2)
    # A Gaussian's derivative is itself times a Hermite polynomial. Reversing it for a correlation
    # cancels the polynomial's sign.
    factor = hermeval(distances, [0] * order + [1]) / sigma**order
    return frozen(factor * (bell / bell.sum()))


def _read_amount(value: Any, name: str) -> float:
    if not isinstance(value, int | float | Real | np.bool_):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if not 0 <= (amount := float(value)) < math.inf:
        raise ValueError(f"{name} must be finite and non-negative, not {value}")
    return amount


def gaussian(sigma: Any, order: Any, truncate: Any, radius: Any) -> Weights:
    sigma, order = _read_amount(sigma, "sigma"), _read_amount(order, "order")
    if order != int(order):
        raise ValueError(f"order must be a whole number, not {order}")
    if order > 0 and sigma <= _NO_SIGMA:
        raise ValueError(
            f"a derivative needs a sigma above 0, not {sigma}. To leave an axis alone, leave it "
            "out of `axes`"
        )
    if radius is None:
        reach = _read_amount(truncate, "truncate") * sigma + 0.5
        if reach > _LARGEST_RADIUS:
            raise ValueError(f"sigma * truncate must be below 2**21, not {sigma} * {truncate}")
        radius = int(reach)
    if not isinstance(radius, int | Integral) or not 0 <= int(radius) <= _LARGEST_RADIUS:
        raise ValueError(f"Radius must be a nonnegative integer below 2**21, not {radius!r}")
    return _sample_gaussian(sigma, int(order), int(radius))


@lru_cache
def laplacian(ndim: int) -> Weights:
    cross = np.zeros((3,) * ndim)
    for axis in range(ndim):
        cross[(1,) * axis + (slice(None),) + (1,) * (ndim - 1 - axis)] += 1, -2, 1
    return frozen(cross if ndim else 1)


def filter_lines(
    input: Any,
    lines: Sequence[Weights],
    axes: Sequence[int],
    output: Any,
    mode: Any,
    cval: Any,
    derivatives: Sequence[Weights] = (),
    join: Join = Join.NONE,
) -> Any:
    """Filters each axis in turn. With derivatives, each axis gives a term, and they are joined."""
    sizes, terms = tuple(map(len, lines)), tuple(derivatives) or None
    return _separable_filter(
        False, input, sizes, tuple(lines), terms, join, output, mode, cval, 0, axes
    )
