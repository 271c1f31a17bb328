"""The text of the parameters that several functions share, and the layout of a docstring.

A docstring is a summary, then an entry for each parameter, then an example.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

PER_AXIS = " Give one for all axes, or one for each."
ARRAY_OR_DTYPE = "An array to fill and return, which may overlap the input, or the result's dtype."
ROUNDING = " An integer result is rounded once and clipped, so it never wraps around."
_LIKE_INPUT = " By default the result has the input's dtype."
_BOOL = " A bool is True where the value is not zero."


def _for_one_axis(shared: Mapping[str, str]) -> dict[str, str]:
    texts = {name: text.replace(PER_AXIS, "") for name, text in shared.items()}
    return texts | {"size": "The length of the window, in pixels."}


FILTER = {
    "input": "An array on the host or a GPU. The result is of the same kind.",
    "output": ARRAY_OR_DTYPE + _LIKE_INPUT + ROUNDING + _BOOL,
    "axis": "The axis to filter along.",
    "size": "The side of a box-shaped window, in pixels." + PER_AXIS,
    "footprint": "A window of any shape, as a mask that is true at the pixels to take. Give either "
    "this or `size`.",
    "mode": "What lies beyond the ends of an axis that holds abcd: 'reflect' (cba|abcd|dcb), "
    "'mirror' (dcb|abcd|cba), 'nearest' (aaa|abcd|ddd), 'wrap' (bcd|abcd|abc), or `cval` for "
    "'constant'." + PER_AXIS,
    "cval": "The value beyond the ends in mode 'constant'.",
    "origin": "Moves the window this many pixels toward lower indices, and so the result toward "
    "higher ones." + PER_AXIS,
    "axes": "The axes to filter along, by default all. Entry i of an argument that is given per "
    "axis, and axis i of a window, belong to axes[i].",
    "nan_policy": "'omit' leaves NaN out of each window, and gives NaN if nothing is left. "
    "'propagate' gives NaN for a window that holds one. 'largest' sorts NaN last.",
}
FILTER_1D = _for_one_axis(FILTER)

# Convolutions and dilations flip the window, and its origin with it.
FLIPPED_ORIGIN_1D = "Moves the result this many pixels toward lower indices."
FLIPPED_ORIGIN = FLIPPED_ORIGIN_1D + PER_AXIS

_SIGNED = "unsigned input gives a signed result of twice the width, at most int64."
SIGNED_OUTPUT = f"{ARRAY_OR_DTYPE}{_LIKE_INPUT} But {_SIGNED}{ROUNDING}{_BOOL}"

LINEAR = FILTER | {
    "output": f"{ARRAY_OR_DTYPE}{_LIKE_INPUT} But with a negative weight, as in a derivative, "
    f"{_SIGNED}{ROUNDING}{_BOOL}",
    "sigma": "The Gaussian's standard deviation, in pixels. 0 leaves an axis alone, but is an "
    "error for a derivative." + PER_AXIS,
    "order": "0 only smooths, 1 takes the first derivative, 2 the second, and so on." + PER_AXIS,
    "truncate": "The Gaussian ends this many standard deviations from its centre.",
    "radius": "Ends the Gaussian this many pixels from its centre, whatever `truncate` is."
    + PER_AXIS,
}
LINEAR_1D = _for_one_axis(LINEAR)
DERIVATIVE = LINEAR | {"output": SIGNED_OUTPUT}

MASK = {
    "input": "An array on the host or a GPU, in which every value but zero is true. The result is "
    "of the same kind.",
    "structure": "The window, as a mask that is true at the pixels to take. By default it is a "
    "cross: the centre, and its two neighbours on each axis.",
    "iterations": "How many times to apply the structure. Below 1, it is applied until nothing "
    "changes.",
    "mask": "An array of the input's shape. Only the pixels where it is true may change.",
    "output": "An array to fill with 0 and 1 and return, which may overlap the input. A new result "
    "is always of bool.",
    "border_value": "The value beyond the array's ends: true unless it is 0.",
    "origin": FILTER["origin"],
    "brute_force": "SciPy's choice of method. It changes nothing here.",
    "axes": "The axes to work along, by default all. Entry i of an origin, and axis i of a "
    "structure, belong to axes[i].",
}

SPLINE = {
    "input": FILTER["input"],
    "output": ARRAY_OR_DTYPE + _LIKE_INPUT + ROUNDING,
    "order": "The degree of the interpolating spline: 0 takes the nearest sample, 1 is linear, 3 "
    "is cubic, and the highest is 5.",
    "mode": "What lies beyond the ends of an axis that holds abcd. 'constant' gives `cval` as soon "
    "as a position is past a or d, and 'grid-constant' blends with it. 'grid-wrap' repeats the "
    "axis (bcd|abcd|abc), and 'wrap' does so with a and d in one place. The others are 'nearest' "
    "(aaa|abcd|ddd), 'mirror' (dcb|abcd|cba), and 'reflect' or 'grid-mirror' (cba|abcd|dcb).",
    "cval": "The value beyond the ends in the constant modes.",
    "prefilter": "Pass False if the input already holds the spline's coefficients, as from "
    "spline_filter. It matters only for orders above 1.",
    "float64_coords": "CuPy's keyword. It changes nothing: coordinates have double's accuracy.",
}


@cache
def _indented(text: str) -> str:
    # Much faster than textwrap, which matters as this runs on import.
    return "\n".join(f"    {line}" for line in re.findall(r"\S.{0,83}(?= |$)", text))


def join_docstring(summary: str, parameters: Mapping[str, str], example: str) -> str:
    entries = "\n".join(f"{name}\n{_indented(text)}" for name, text in parameters.items())
    return f"{summary}\n\n{entries}\n\n{example}"


def split_docstring(docstring: str) -> tuple[str, dict[str, str], str]:
    """The summary, the text of each parameter, and the example."""
    prose, prompt, example = inspect.cleandoc(docstring).partition(">>>")
    summary, _, entries = prose.strip().rpartition("\n\n")
    pairs = re.findall(r"^(\S.*)((?:\n .*)+)", entries, re.M)
    return summary, {name: " ".join(text.split()) for name, text in pairs}, prompt + example


def documented(shared: Mapping[str, str], **own: str) -> Callable[[Function], Function]:
    """Puts the text of each parameter into a docstring, ahead of its example."""

    def add_parameters(function: Function) -> Function:
        if function.__doc__:  # which `python -OO` drops
            texts, code = {**shared, **own}, function.__code__
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            summary, prompt, example = inspect.cleandoc(function.__doc__).partition(">>>")
            parameters = {name: texts[name] for name in names}
            function.__doc__ = join_docstring(summary.strip(), parameters, prompt + example)
        return function

    return add_parameters
