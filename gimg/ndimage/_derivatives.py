"""Derivatives from the differences of neighbours, or from the caller's own function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsIndex

from gimg._core import _dense_filter, _dtypes_of_terms, _join_terms, _read_axes, _read_axis
from gimg.ndimage._arguments import per_axis, shape_of
from gimg.ndimage._docstrings import DERIVATIVE, documented
from gimg.ndimage._weights import Join, Weights, filter_lines, frozen, laplacian

_DIFFERENCE, _SOBEL, _PREWITT = frozen([-1, 0, 1]), frozen([1, 2, 1]), frozen([1, 1, 1])

_AXIS = "The axis of the derivative."
_CALLBACK = (
    "Called for each axis as (input, axis, output, mode, cval, *extra_arguments, "
    "**extra_keywords). `output` is a float dtype, and it returns an array."
)
_GENERIC = DERIVATIVE | {
    "mode": DERIVATIVE["mode"] + " The function gets that of its axis.",
    "extra_arguments": "A sequence of more arguments for the function.",
    "extra_keywords": "A dict of keyword arguments for the function.",
}


def _find_edges(across: Weights, input: Any, axis: Any, output: Any, mode: Any, cval: Any) -> Any:
    ndim = len(shape_of(input))
    axis, modes = _read_axis(axis, ndim), per_axis(mode, "mode", ndim)
    axes = [axis, *range(axis), *range(axis + 1, ndim)]
    lines = [_DIFFERENCE] + [across] * (ndim - 1)
    return filter_lines(input, lines, axes, output, [modes[each] for each in axes], cval)


@documented(DERIVATIVE, axis=_AXIS)
def sobel(
    input: Any,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
) -> Any:
    """Finds the edges that cross one axis, by Sobel's derivative.

    It is the next pixel less the previous one on that axis, summed with weights 1, 2, 1 on each
    other axis. So in two dimensions, a slope of 1 gives 8.

    >>> image = np.uint8([[0, 0, 1, 1, 0], [0, 0, 1, 1, 0]])
    >>> gimg.ndimage.sobel(image, axis=1)
    array([[ 0,  4,  4, -4, -4],
           [ 0,  4,  4, -4, -4]], dtype=int16)
    """
    return _find_edges(_SOBEL, input, axis, output, mode, cval)


@documented(DERIVATIVE, axis=_AXIS)
def prewitt(
    input: Any,
    axis: SupportsIndex = -1,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
) -> Any:
    """Finds the edges that cross one axis, by Prewitt's derivative.

    It is the next pixel less the previous one on that axis, summed with weights 1, 1, 1 on each
    other axis. So in two dimensions, a slope of 1 gives 6.

    >>> image = np.uint8([[0, 0, 1, 1, 0], [0, 0, 1, 1, 0]])
    >>> gimg.ndimage.prewitt(image, axis=1)
    array([[ 0,  3,  3, -3, -3],
           [ 0,  3,  3, -3, -3]], dtype=int16)
    """
    return _find_edges(_PREWITT, input, axis, output, mode, cval)


@documented(DERIVATIVE)
def laplace(
    input: Any,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    *,
    axes: Any = None,
) -> Any:
    """The sum of the second differences, with weights 1, -2, 1, along each axis.

    It is negative at a peak, and 0 on an even slope.

    >>> image = [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    >>> gimg.ndimage.laplace(image)
    array([[ 0,  1,  0],
           [ 1, -4,  1],
           [ 0,  1,  0]])
    """
    axes = _read_axes(axes, len(shape_of(input)))
    return _dense_filter(False, False, input, laplacian(len(axes)), output, mode, cval, 0, axes)


def _join_calls(
    join: Join,
    input: Any,
    function: Callable[..., Any],
    output: Any,
    mode: Any,
    cval: Any,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any] | None,
    axes: Any,
) -> Any:
    shape = shape_of(input)
    axes = _read_axes(axes, len(shape))
    if not axes:
        return filter_lines(input, (), (), output, (), cval)
    dtype, output = _dtypes_of_terms(input, output)
    total = None
    for axis, border in zip(axes, per_axis(mode, "mode", len(axes)), strict=True):
        term = function(input, axis, dtype, border, cval, *arguments, **keywords or {})
        if term is None or shape_of(term) != shape:
            raise ValueError(f"the derivative function must return an array of shape {shape}")
        total = _join_terms(term, total, join, dtype, output if axis == axes[-1] else dtype)
    return total


@documented(_GENERIC, derivative2=_CALLBACK)
def generic_laplace(
    input: Any,
    derivative2: Callable[..., Any],
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Any:
    """The sum of the second derivatives that a function computes.

    >>> def second(input, axis, *rest):
    ...     return gimg.ndimage.correlate1d(input, [1, -2, 1], axis, *rest)
    >>> gimg.ndimage.generic_laplace([0, 0, 9, 0, 0], second)
    array([  0,   9, -18,   9,   0])
    """
    return _join_calls(
        Join.SUM, input, derivative2, output, mode, cval, extra_arguments, extra_keywords, axes
    )


@documented(_GENERIC, derivative=_CALLBACK)
def generic_gradient_magnitude(
    input: Any,
    derivative: Callable[..., Any],
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: complex = 0.0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Any:
    """The root of the summed squares of the derivatives that a function computes.

    >>> gimg.ndimage.generic_gradient_magnitude([[0, 0, 1, 1]], gimg.ndimage.sobel)
    array([[0, 4, 4, 0]])
    """
    return _join_calls(
        Join.MAGNITUDE, input, derivative, output, mode, cval, extra_arguments, extra_keywords, axes
    )
