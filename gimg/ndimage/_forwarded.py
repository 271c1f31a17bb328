"""The ten functions that gimg cannot speed up. SciPy or CuPy runs them."""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, ParamSpec

from gimg._libraries import is_cupy
from gimg.ndimage._docstrings import FILTER, FILTER_1D, PER_AXIS, SPLINE, documented

Parameters = ParamSpec("Parameters")

FORWARDED: list[str] = []

_NOTE = (
    "gimg does not speed this up. It hands a CuPy array to CuPy and a host array to SciPy.\n"
    "That library must be installed, and the results and errors are its own."
)

_ANY = {
    "input": "An array on the host, or one of CuPy's.",
    "output": "An array to fill and return, or the result's dtype.",
    "extra_arguments": "More arguments for the function. CuPy does not take them.",
    "extra_keywords": "More keywords for the function. CuPy does not take them.",
}
_ON_HOST = "An array on the host."
_WINDOW = FILTER | _ANY | {"mode": FILTER_1D["mode"]}
_FOURIER = _ANY | {
    "input": "The Fourier transform of an image, on the host or as one of CuPy's arrays.",
    "n": "-1 if the input comes from fftn. If it comes from rfftn, the image's length on `axis`.",
    "axis": "The axis of the real transform, if `n` is given.",
}


def _library_for(input: Any, name: str) -> ModuleType:
    if is_cupy(type(input)):
        return importlib.import_module("cupyx.scipy.ndimage")
    if hasattr(input, "__cuda_array_interface__"):
        raise TypeError(
            f"gimg hands {name} to SciPy or CuPy, and neither takes a {type(input).__name__} on a "
            "GPU. Pass cupy.asarray(input), or a copy on the host"
        )
    try:
        return importlib.import_module("scipy.ndimage")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"gimg hands {name} to SciPy, which is missing: run `pip install scipy`", name="scipy"
        ) from error


def _forwarded(declared: Callable[Parameters, Any]) -> Callable[Parameters, Any]:
    """Takes the signature and the docstring. Only given arguments go on, as CuPy lacks some."""
    name = declared.__name__
    FORWARDED.append(name)

    @functools.wraps(declared)
    def forward(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        declared(*args, **kwargs)  # raises if the arguments do not fit the signature
        library = _library_for(args[0] if args else kwargs["input"], name)
        if not hasattr(library, name):
            raise NotImplementedError(
                f"gimg hands {name} to {library.__name__}, and the installed version lacks it. "
                "A copy on the host goes to SciPy, which has all of them from 1.16 on"
            )
        return getattr(library, name)(*args, **kwargs)

    if declared.__doc__:  # which `python -OO` drops
        forward.__doc__ = declared.__doc__.replace("\n\n", f"\n\n{_NOTE}\n\n", 1)
    return forward


@_forwarded
@documented(_FOURIER, sigma="The standard deviation in pixels." + PER_AXIS)
def fourier_gaussian(
    input: Any, sigma: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Any:
    """Multiplies a Fourier transform by that of a Gaussian, which smooths the image.

    >>> spectrum = np.fft.fft([0, 0, 0, 100, 0, 0, 0])
    >>> np.fft.ifft(gimg.ndimage.fourier_gaussian(spectrum, sigma=1.5)).real.round()
    array([ 4., 11., 21., 27., 21., 11.,  4.])
    """


@_forwarded
@documented(_FOURIER, size="The side of the box, in pixels." + PER_AXIS)
def fourier_uniform(input: Any, size: Any, n: int = -1, axis: int = -1, output: Any = None) -> Any:
    """Multiplies a Fourier transform by that of a box, which takes the image's mean over it.

    >>> spectrum = np.fft.fft([1, 3, 1, 3])
    >>> np.fft.ifft(gimg.ndimage.fourier_uniform(spectrum, size=2)).real
    array([2., 2., 2., 2.])
    """


@_forwarded
@documented(_FOURIER, size="The ellipsoid's diameter, in pixels." + PER_AXIS)
def fourier_ellipsoid(
    input: Any, size: Any, n: int = -1, axis: int = -1, output: Any = None
) -> Any:
    """Multiplies a Fourier transform by that of an ellipsoid, which takes the image's mean over it.

    The image may have up to three axes.

    >>> spectrum = np.fft.fft2([[9, 1], [1, 1]])
    >>> np.fft.ifft2(gimg.ndimage.fourier_ellipsoid(spectrum, size=1)).real.round()
    array([[7., 2.],
           [2., 1.]])
    """


@_forwarded
@documented(_FOURIER, shift="How far to move, in pixels." + PER_AXIS)
def fourier_shift(input: Any, shift: Any, n: int = -1, axis: int = -1, output: Any = None) -> Any:
    """Changes the phases of a Fourier transform, so that the image moves toward higher indices.

    >>> np.fft.ifft(gimg.ndimage.fourier_shift(np.fft.fft([1, 2, 3]), 1)).real
    array([3., 1., 2.])
    """


@_forwarded
@documented(
    _WINDOW,
    function="Takes a window's values as a flat array of float64, and returns a number. For CuPy "
    "it is a ReductionKernel or a RawKernel.",
    axes="The axes to filter along, by default all. List them in rising order, as SciPy may match "
    "the window and the origins to them in that order.",
)
def generic_filter(
    input: Any,
    function: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Any:
    """Calls a function of yours on each window, and gives what it returns.

    >>> line = [1, 4, 9, 3]
    >>> gimg.ndimage.generic_filter(line, np.ptp, size=3)
    array([3, 8, 6, 6])
    """


@_forwarded
@documented(
    FILTER_1D | _ANY,
    function="Takes a line, with filter_size - 1 more samples for its borders, and a line to fill. "
    "Both are of float64. For CuPy it is a RawKernel.",
    filter_size=FILTER_1D["size"],
)
def generic_filter1d(
    input: Any,
    function: Any,
    filter_size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
) -> Any:
    """Calls a function of yours on each line along one axis, to filter that line.

    >>> def difference(extended, result):
    ...     result[:] = np.diff(extended)
    >>> line = [1, 4, 9, 3]
    >>> gimg.ndimage.generic_filter1d(line, difference, filter_size=2)
    array([ 0,  3,  5, -6])
    """


@_forwarded
@documented(
    _WINDOW,
    input=_ON_HOST,
    function="Called as function(windows, axis=...), and reduces those axes, as np.median does.",
    output="An array to fill. By default the result has the dtype that the function returns.",
    mode=_WINDOW["mode"] + " 'valid' keeps only the windows that lie within the input.",
    cval="The value beyond the ends, by default 0. Give it only in mode 'constant'.",
    batch_memory="About the most bytes of windows to give the function at once.",
)
def vectorized_filter(
    input: Any,
    function: Callable[..., Any],
    *,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float | None = None,
    origin: Any = None,
    axes: Any = None,
    batch_memory: int = 2**30,
) -> Any:
    """Calls a function of yours on many windows at once, and gives what it returns for each.

    >>> line = np.array([1, 4, 9, 3])
    >>> gimg.ndimage.vectorized_filter(line, np.ptp, size=3)
    array([3, 8, 6, 6])
    """


@_forwarded
@documented(
    SPLINE | _ANY,
    input=_ON_HOST,
    mapping="Takes an output index as a tuple, and returns the input position to sample.",
    output_shape="The result's shape, by default the input's.",
)
def geometric_transform(
    input: Any,
    mapping: Any,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
) -> Any:
    """Samples the input where a function says. map_coordinates does that far faster, from arrays.

    >>> gimg.ndimage.geometric_transform([0.0, 2.0, 4.0], lambda at: (at[0] / 2,), order=1)
    array([0., 1., 2.])
    """


@_forwarded
@documented(
    _ANY,
    labels="A label for each pixel, or None for one region of all pixels.",
    index="The label to measure, a sequence of them, or None for all positive labels as one.",
    func="Takes a region's values as a flat array, and returns its result.",
    out_dtype="The dtype of the results.",
    default="The result for a label that is absent.",
    pass_positions="Whether the function also takes the pixels' indices in the flattened input.",
)
def labeled_comprehension(
    input: Any,
    labels: Any,
    index: Any,
    func: Callable[..., Any],
    out_dtype: Any,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """Calls a function on the values of each label.

    >>> gimg.ndimage.labeled_comprehension([1, 4, 9], [1, 1, 2], [1, 2, 3], np.ptp, int, -1)
    array([ 3,  0, -1])
    """


@_forwarded
@documented(
    _ANY,
    input="An array of uint8 or uint16, on the host.",
    markers="Integers: each basin's label on its seed, and 0 elsewhere. Negative ones mark the "
    "background, and grow last.",
    structure="Which neighbours touch: a mask of side 3. By default those that share a face.",
    output="An array to fill and return. A new result has the markers' dtype.",
)
def watershed_ift(input: Any, markers: Any, structure: Any = None, output: Any = None) -> Any:
    """Gives each pixel the marker that it can reach with the lowest step on the way.

    >>> gimg.ndimage.watershed_ift(np.uint8([0, 0, 0, 9, 9]), np.int8([1, 0, 0, 0, 2]))
    array([1, 1, 1, 2, 2], dtype=int8)
    """
