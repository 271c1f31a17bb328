"""Connected components."""

from typing import Any

from gimg._core import _label
from gimg.ndimage._docstrings import MASK, documented


@documented(
    MASK,
    structure="Which neighbours touch: a mask of side 3 on every axis, symmetric about its centre. "
    "By default those that share a face. np.ones((3, 3)) adds the diagonals.",
    output="An array to fill, which may overlap the input, or the result's dtype. By default it is "
    "int32, or int64 from 2**31 - 2 pixels on. If it cannot hold the count, RuntimeError is "
    "raised and nothing is written.",
)
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Numbers each connected group of true pixels, and leaves the background 0.

    Groups are numbered from 1 in the C order of their first pixels. Returns the labels and their
    count, or only the count if `output` is an array. The call waits for a GPU, to read the count.

    >>> mask = [[1, 1, 0], [0, 0, 1]]
    >>> labels, count = gimg.ndimage.label(mask)
    >>> labels
    array([[1, 1, 0],
           [0, 0, 2]], dtype=int32)
    >>> count
    2
    >>> gimg.ndimage.label(mask, np.ones((3, 3)))[1]  # diagonal neighbours touch too
    1
    """
    labels, count = _label(input, structure, output)
    return count if labels is output else (labels, count)
