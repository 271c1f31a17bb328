"""What gimg.patch puts in place of one function: gimg's own, made to answer as the original."""

import functools
import inspect
import logging
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from gimg import _core, ndimage
from gimg._options import chosen_device, chosen_threads
from gimg.ndimage._binary import EndlessError
from gimg.ndimage._forwarded import FORWARDED

Substitute = Callable[..., Any]
Arguments = dict[str, Any]

# These make small arrays, or spend their time in the caller's function, whose duties differ.
_NO_GAIN = (
    "generate_binary_structure",
    "iterate_structure",
    "generic_laplace",
    "generic_gradient_magnitude",
)
SUBSTITUTED = [name for name in ndimage.__all__ if name not in (*FORWARDED, *_NO_GAIN)]

# How the names start of those whose results gimg makes signed, if a weight is negative.
_SIGNED = (
    "convolve",
    "correlate",
    "gaussian",
    "laplace",
    "morphological_laplace",
    "prewitt",
    "sobel",
)
_PLAIN = (int, float, complex, str, list, tuple, range, type, np.generic, np.dtype, type(None))

_log = logging.getLogger("gimg")


def _open_arrays(arguments: Arguments, xp: Any) -> None:
    """Takes only plain ones: unlike the originals, gimg heeds masks, units and other libraries."""
    arrays = (np.ndarray, np.memmap, xp.ndarray)
    for name, value in arguments.items():
        if type(value) not in arrays and not isinstance(value, _PLAIN):
            raise TypeError(f"{name} is a {type(value).__name__}")
    first = next(iter(arguments))
    input = arguments[first] = np.asarray(arguments[first]) if xp is np else arguments[first]
    if type(input) is not xp.ndarray or input.ndim == 0:
        raise TypeError(f"{first} is not an array of {xp.__name__} with one axis or more")


def _check_index(name: str, arguments: Arguments) -> None:
    """gimg nests such centres as the index is nested, and SciPy in the reverse order."""
    if name == "center_of_mass" and np.ndim(arguments.get("index", 0)) > 1:
        raise ValueError("index has several axes")


def _keep_dtype(name: str, arguments: Arguments, xp: Any) -> None:
    """Sets `output`, where gimg would choose another dtype than the original."""
    output = arguments.get("output")
    if isinstance(output, np.ndarray | xp.ndarray):
        return
    if name.startswith("morphological_"):  # the originals ignore a dtype
        output = arguments["output"] = None
    if output is not None and not np.dtype(output).isnative:
        raise TypeError("output is a dtype in another byte order")
    if output is None and name.startswith(_SIGNED):
        dtype = arguments["input"].dtype
        if dtype.kind in "bu" and not np.iscomplexobj(arguments.get("weights", 0)):
            arguments["output"] = dtype.name


def _as_numpy_scalars(points: Any, dtype: type) -> Any:
    if isinstance(points, tuple):
        return tuple(map(dtype, points))
    return [*map(tuple, np.array(points, dtype))]


def _keep_types(name: str, result: Any, arguments: Arguments, xp: Any) -> Any:
    """Gives a result that has no `output` the original's types."""
    if name in ("sum", "sum_labels") and result.ndim == 0:  # added up in the input's own dtype
        dtype = arguments["input"].dtype
        return result.astype(dtype.name) if dtype.kind == "f" else result
    if name == "center_of_mass":
        return _as_numpy_scalars(result, np.float64) if xp is np else type(result)(xp.array(result))
    if name == "histogram" and xp is not np and isinstance(result, np.ndarray):
        return list(result.flat)  # CuPy has no arrays of objects
    if name.endswith("_position"):
        return _as_numpy_scalars(result, np.intp)
    if name == "extrema":
        return (*result[:2], *(_as_numpy_scalars(each, np.intp) for each in result[2:]))
    return result


def substitute(name: str, original: Any, library: str, is_on: Callable[[], bool]) -> Substitute:
    """`is_on` tells whether a patch still holds, as a caller may keep the function for longer."""
    own = getattr(ndimage, name)
    signature = inspect.signature(own)
    xp = sys.modules["cupy"] if library.startswith("cupyx") else np

    @functools.wraps(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        if is_on():
            try:
                arguments = signature.bind(*args, **kwargs).arguments
                _open_arrays(arguments, xp)
                _check_index(name, arguments)
                _keep_dtype(name, arguments, xp)
                result = own(**arguments)
            except (_core.CudaError, EndlessError):
                raise
            except (TypeError, ValueError, RuntimeError) as refusal:  # nothing has been written
                chosen_device(None), chosen_threads()  # raise again if a setting was the cause
                _log.debug("%s goes to %s: %s", name, library, str(refusal))
            else:
                return _keep_types(name, result, arguments, xp)
        return original(*args, **kwargs)

    function.__module__ = library  # where pickle finds it
    return function
