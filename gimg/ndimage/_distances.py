"""Distance transforms: how far each pixel is from the background."""

from typing import Any

import numpy as np

from gimg import _core
from gimg.ndimage._docstrings import PER_AXIS, documented

# As in kernels/include/jobs/distance.h.
_EUCLIDEAN, _TAXICAB, _CHESSBOARD = range(3)
_FIRST_IN_FORTRAN_ORDER, _LAST_IN_C_ORDER, _AS_SCANNED = range(3)

# The metric, the rule for ties, the bytes of a structure, and the sampling.
_Method = tuple[int, int, bytes | None, Any]

_METRICS = {
    "euclidean": _EUCLIDEAN,
    "taxicab": _TAXICAB,
    "cityblock": _TAXICAB,
    "manhattan": _TAXICAB,
    "chessboard": _CHESSBOARD,
}

_PARAMETERS = {
    "input": "An array on the host or a GPU, whose zeros are the background. The results are of "
    "the same kind.",
    "sampling": "The distance between neighbouring pixels, by default 1." + PER_AXIS,
    "return_distances": "Whether to compute the distances.",
    "return_indices": "Whether to compute where each pixel's nearest background is, as int32 of "
    "shape (input.ndim, *input.shape). They are -1 if there is none. With the distances too, the "
    "result is the pair (distances, indices).",
    "distances": "An array to fill with the distances, which are then not returned. It must have "
    "their shape and dtype.",
    "indices": "An int32 array to fill with the indices, which are then not returned.",
}


def _transform(
    input: Any, method: _Method, wanted: tuple[Any, Any], outputs: tuple[Any, Any]
) -> Any:
    """Returns the results that were given no output. `wanted` and `outputs` are for the two."""
    if not any(wanted):
        raise RuntimeError("at least one of return_distances/return_indices must be True")
    for name, is_wanted, output in zip(("distances", "indices"), wanted, outputs, strict=True):
        if output is not None and not is_wanted:
            raise RuntimeError(f"return_{name} must be True if {name} is supplied")
    results = _core._distance_transform(input, *method, *wanted, *outputs)
    if not all(wanted):
        return results if outputs[0] is None and outputs[1] is None else None
    new = tuple(each for each, output in zip(results, outputs, strict=True) if output is None)
    return new if len(new) == 2 else new[0] if new else None


@documented(_PARAMETERS)
def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """The exact Euclidean distance from each pixel to the nearest zero, as float64.

    It is infinite if there is no zero. Of equally near zeros, the indices name the first in
    Fortran order.

    >>> gimg.ndimage.distance_transform_edt([[0, 1], [1, 1]], sampling=(3, 4))
    array([[0., 4.],
           [3., 5.]])
    >>> distances, nearest = gimg.ndimage.distance_transform_edt([0, 1, 1, 0], return_indices=True)
    >>> nearest
    array([[0, 0, 3, 3]], dtype=int32)
    """
    method = _EUCLIDEAN, _FIRST_IN_FORTRAN_ORDER, None, sampling
    return _transform(input, method, (return_distances, return_indices), (distances, indices))


def _read_structure(metric: Any) -> bytes:
    structure = _core._read_to_host(metric, "metric")
    if any(side != 3 for side in structure.shape):
        raise ValueError(f"metric sizes must be equal to 3, not {structure.shape}")
    return np.not_equal(structure, 0).tobytes()


@documented(
    _PARAMETERS,
    metric="'chessboard' allows diagonal steps. 'taxicab', 'cityblock' or 'manhattan' does not. "
    "Or a symmetric mask of the allowed steps, with a side of 3 on each axis.",
)
def distance_transform_cdt(
    input: Any,
    metric: Any = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """The number of steps from each pixel to the nearest zero, as int32, or -1 if there is none.

    Indices, or a mask as the metric, take two scans of the array in order, which is much slower.

    >>> gimg.ndimage.distance_transform_cdt([[0, 1], [1, 1]], "taxicab")
    array([[0, 1],
           [1, 2]], dtype=int32)
    """
    method: _Method
    if not isinstance(metric, str):
        method = _CHESSBOARD, _AS_SCANNED, _read_structure(metric), None
    elif _METRICS.get(metric, _EUCLIDEAN) != _EUCLIDEAN:
        method = _METRICS[metric], _AS_SCANNED, None, None
    else:
        raise ValueError(f"invalid metric provided: {metric!r} is not 'taxicab' or 'chessboard'")
    return _transform(input, method, (return_distances, return_indices), (distances, indices))


@documented(
    _PARAMETERS,
    metric="'euclidean' gives float64. 'chessboard' gives uint32, and so does 'taxicab', "
    "'cityblock' or 'manhattan'.",
    sampling=_PARAMETERS["sampling"] + " Only the Euclidean metric heeds it.",
)
def distance_transform_bf(
    input: Any,
    metric: str = "euclidean",
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """The distance from each pixel to the nearest zero, in any of three metrics.

    The results are those of a search by brute force. But only chessboard indices take a search,
    over one face of a cube. If there is no zero, the distance is infinite, or 2**32 - 1 in uint32.
    Of equally near zeros, the indices name the last in C order.

    >>> gimg.ndimage.distance_transform_bf([[0, 1], [1, 1]], "chessboard")
    array([[0, 1],
           [1, 1]], dtype=uint32)
    """
    chosen = _METRICS.get(metric.lower()) if isinstance(metric, str) else None
    if chosen is None:
        raise RuntimeError(f"distance metric not supported: {metric!r} is none of {[*_METRICS]}")
    method = chosen, _LAST_IN_C_ORDER, None, sampling if chosen == _EUCLIDEAN else None
    return _transform(input, method, (return_distances, return_indices), (distances, indices))
