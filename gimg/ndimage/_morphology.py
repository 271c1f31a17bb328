"""Grey morphology: erosion, dilation, and what is composed of them."""

from collections.abc import Sequence
from typing import Any

from gimg._core import _morphology
from gimg.ndimage._docstrings import FILTER, FLIPPED_ORIGIN, PER_AXIS, SIGNED_OUTPUT, documented

_GREY = FILTER | {
    "footprint": "A flat window of any shape, as a mask that is true at the pixels to take.",
    "structure": "A height for each pixel of the window, for one that is not flat. A height of "
    "-inf leaves its pixel out. Give one of `size`, `footprint` and `structure`, or the last two "
    "in one shape.",
    "origin": "Moves the erosion's window this many pixels toward lower indices, and the "
    "dilation's toward higher ones." + PER_AXIS,
}


@documented(_GREY, origin=FILTER["origin"])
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
    """The least of input - structure in each window, which shrinks bright features.

    Without a structure it is the window's minimum. NaN is skipped.

    >>> line = [9, 9, 0, 9, 9]
    >>> gimg.ndimage.grey_erosion(line, size=3)
    array([9, 0, 0, 0, 9])
    >>> gimg.ndimage.grey_erosion(line, structure=[-2, 0, -2])
    array([9, 2, 0, 2, 9])
    """
    return _morphology(
        "grey_erosion", input, size, footprint, structure, output, mode, cval, origin, axes
    )


@documented(_GREY, origin=FLIPPED_ORIGIN)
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
    """The greatest of input + structure in each window, which grows bright features.

    The window is flipped on every axis, so that a bright pixel leaves a copy of the structure.
    NaN is skipped.

    >>> line = [0, 0, 9, 0, 0]
    >>> gimg.ndimage.grey_dilation(line, size=3)
    array([0, 9, 9, 9, 0])
    >>> gimg.ndimage.grey_dilation(line, structure=[-2, 0, -4])
    array([0, 7, 9, 5, 0])
    """
    return _morphology(
        "grey_dilation", input, size, footprint, structure, output, mode, cval, origin, axes
    )


@documented(_GREY)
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
    """Removes the bright features that are narrower than the window.

    It erodes, which takes each window's minimum, and then dilates, which takes the maximum.

    >>> line = [1, 1, 8, 2, 2]
    >>> gimg.ndimage.grey_opening(line, size=3)
    array([1, 1, 2, 2, 2])
    """
    return _morphology(
        "grey_opening", input, size, footprint, structure, output, mode, cval, origin, axes
    )


@documented(_GREY)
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
    """Fills the dark features that are narrower than the window.

    It dilates, which takes each window's maximum, and then erodes, which takes the minimum.

    >>> line = [8, 8, 1, 7, 7]
    >>> gimg.ndimage.grey_closing(line, size=3)
    array([8, 8, 7, 7, 7])
    """
    return _morphology(
        "grey_closing", input, size, footprint, structure, output, mode, cval, origin, axes
    )


@documented(_GREY)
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
    """Outlines edges: the dilation minus the erosion.

    For a box of odd sides, that is each window's maximum minus its minimum.

    >>> line = [1, 1, 1, 8, 8]
    >>> gimg.ndimage.morphological_gradient(line, size=3)
    array([0, 0, 7, 7, 0])
    """
    return _morphology(
        "morphological_gradient",
        input,
        size,
        footprint,
        structure,
        output,
        mode,
        cval,
        origin,
        axes,
    )


@documented(_GREY, output=SIGNED_OUTPUT)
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
    """The dilation plus the erosion, minus twice the input.

    The dilation is each window's maximum, and the erosion its minimum. So the result is positive
    on the dark side of an edge, and negative on the bright side.

    >>> line = np.uint8([0, 0, 9, 0, 0])
    >>> gimg.ndimage.morphological_laplace(line, size=3)
    array([ 0,  9, -9,  9,  0], dtype=int16)
    """
    return _morphology(
        "morphological_laplace", input, size, footprint, structure, output, mode, cval, origin, axes
    )


@documented(_GREY)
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
    """Keeps the bright features that are narrower than the window, without their background.

    It is the input minus its opening, which is an erosion followed by a dilation.

    >>> line = [1, 1, 8, 2, 2]
    >>> gimg.ndimage.white_tophat(line, size=3)
    array([0, 0, 6, 0, 0])
    """
    return _morphology(
        "white_tophat", input, size, footprint, structure, output, mode, cval, origin, axes
    )


@documented(_GREY)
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
    """Gives the depth of the dark features that are narrower than the window.

    It subtracts the input from its closing, which is a dilation followed by an erosion.

    >>> line = [8, 8, 1, 7, 7]
    >>> gimg.ndimage.black_tophat(line, size=3)
    array([0, 0, 6, 0, 0])
    """
    return _morphology(
        "black_tophat", input, size, footprint, structure, output, mode, cval, origin, axes
    )
