"""Grey morphology: erosion, dilation, and what is composed of them."""

from collections.abc import Sequence
from typing import Any

from gimg.ndimage._arguments import open_input
from gimg.ndimage._element import make_element


def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least of input - structure in each window. Returns an array of the input's kind.

    structure
        The heights of a non-flat element, on the host or the device. It takes precedence over
        `size`, and a footprint must have its shape. On integers, sums round down and saturate.

    The other arguments are those of minimum_filter. NaN is skipped.

    >>> gimg.ndimage.grey_erosion([9, 9, 0, 9, 9], structure=[-2, 0, -2])
    array([9, 2, 0, 2, 9])
    """
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.erode(input, output)


def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest of input + structure in each window, with the element flipped on every axis.

    The arguments are those of grey_erosion.
    """
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.dilate(input, output)


def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The dilation of the erosion. The arguments are those of grey_erosion."""
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.compose("opening", input, output)


def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The erosion of the dilation. The arguments are those of grey_erosion."""
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.compose("closing", input, output)


def morphological_gradient(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The dilation minus the erosion, by NumPy's rules: integers wrap.

    The arguments are those of grey_erosion. As in SciPy, a dtype as `output` has no effect.
    """
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.compose("gradient", input, output)


def morphological_laplace(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The dilation plus the erosion, minus twice the input, by NumPy's rules: integers wrap.

    The arguments are those of grey_erosion. As in SciPy, a dtype as `output` has no effect.
    """
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.compose("laplace", input, output)


def white_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The input minus its opening; for bool, their exclusive or.

    The arguments are those of grey_erosion.

    >>> gimg.ndimage.white_tophat([1, 1, 8, 2, 2], size=3)
    array([0, 0, 6, 0, 0])
    """
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.compose("white_tophat", input, output)


def black_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The input's closing minus the input; for bool, their exclusive or.

    The arguments are those of grey_erosion.
    """
    input, ndim = open_input(input)
    element = make_element(ndim, size, footprint, structure, mode, cval, origin, axes)
    return element.compose("black_tophat", input, output)
