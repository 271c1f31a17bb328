"""The text of the parameters that several functions share."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_ANY = {
    "input": "An array on the host or a GPU. The result is of the same kind.",
    "output": "An array to fill, which may overlap the input, or the result's dtype. An integer "
    "result is rounded once and clipped, and a bool is True where the value is not zero.",
    "axis": "The axis to filter along.",
}

FILTER = _ANY | {
    "size": "The sides of a box: one for all axes, or one for each.",
    "footprint": "A mask of the window's taps. It takes precedence over `size`.",
    "structure": "The heights of a non-flat element. It takes precedence over `size`, and a "
    "footprint must have its shape.",
    "mode": "What lies beyond the ends of an axis `abcd`, for all axes or for each: 'reflect' "
    "(cba|abcd|dcb), 'mirror' (dcb|abcd|cba), 'nearest', 'wrap' or 'constant'.",
    "cval": "The value beyond the ends in mode 'constant'.",
    "origin": "Moves the window toward lower indices: one integer for all axes, or one for each.",
    "axes": "The axes to filter along, by default all. Entry i of an argument that is given per "
    "axis, and axis i of a footprint, belong to axes[i].",
    "nan_policy": "'omit' leaves NaN out of each window, and gives NaN if nothing is left. "
    "'propagate' gives NaN for a window that holds one. 'largest' sorts NaN last.",
}

LINEAR = FILTER | {
    "output": _ANY["output"] + " By default it is the input's, but a negative weight makes an "
    "unsigned one signed and twice as wide.",
    "weights": "Real or complex, with an axis for each of `axes`. A weight of zero leaves its tap "
    "out, so that a NaN there does not count.",
    "sigma": "The Gaussian's standard deviation in pixels: one for all axes, or one for each. 0 "
    "leaves an axis alone, but is an error for a derivative.",
    "order": "Of the derivative, where 0 is none: one for all axes, or one for each.",
    "truncate": "The Gaussian ends this many standard deviations from its centre.",
    "radius": "Ends the Gaussian this many pixels from its centre, whatever `truncate` is: one for "
    "all axes, or one for each.",
}

MASK = {
    "input": "An array on the host or a GPU, in which every value but zero is true. The result is "
    "of the same kind.",
    "structure": "A mask of the window's taps. By default a cross: the centre, and its two "
    "neighbours on each axis.",
    "iterations": "How many times to apply the structure. Below 1, until nothing changes.",
    "mask": "An array of the input's shape. Only the pixels where it is true may change.",
    "output": "An array to fill with 0 and 1, which may overlap the input. A new result is bool.",
    "border_value": "The value beyond the array's ends: true unless it is 0.",
    "origin": FILTER["origin"],
    "brute_force": "SciPy's choice of method. It changes nothing here.",
    "axes": "The axes to work along, by default all. Entry i of the origin, and axis i of the "
    "structure, belong to axes[i].",
}

SPLINE = _ANY | {
    "order": "Of the spline: 0 is the nearest sample, 1 is linear, and the most is 5. A sample "
    "that is not finite spoils only the outputs that give it weight.",
    "mode": "'constant' gives `cval` beyond the first and last samples, and 'grid-constant' "
    "blends with it. 'wrap' has period n - 1, and 'grid-wrap' n. Also 'nearest', 'mirror' "
    "(dcb|abcd|cba), and 'reflect' or 'grid-mirror' (cba|abcd|dcb).",
    "cval": "The value beyond the ends in the constant modes.",
    "prefilter": "False if the input holds the spline's coefficients, as from spline_filter.",
    "float64_coords": "CuPy's keyword. It changes nothing: coordinates have double's accuracy.",
}


@cache
def _paragraph(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 84), "    ")


def documented(shared: Mapping[str, str], **own: str) -> Callable[[Function], Function]:
    """Puts the text of each parameter into a docstring, ahead of its example."""

    def add_parameters(function: Function) -> Function:
        texts, code = {**shared, **own}, function.__code__
        lines = [
            f"{name}\n{_paragraph(texts[name])}"
            for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        ]
        summary, prompt, example = inspect.cleandoc(function.__doc__ or "").partition(">>>")
        parts = summary.strip(), "\n".join(lines), prompt + example
        function.__doc__ = "\n\n".join(parts).strip()
        return function

    return add_parameters
