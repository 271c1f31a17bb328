"""The subtraction that ends a gradient, a Laplacian or a top-hat, with SciPy's dtypes."""

from functools import cache
from typing import Any

import numpy as np

from gimg import _core
from gimg._libraries import library_of
from gimg._options import chosen_device


class Difference:
    """Checks `output` before any work, and says where the steps put their results.

    As in SciPy, one term is cast to the result's dtype and then overwritten by the result. That
    term goes to `staging`. This is the output array itself only if the input is safe there and no
    later step needs memory, which it might not get.
    """

    def __init__(self, input: Any, output: Any, *, is_tophat: bool) -> None:
        source, dtype, is_array, needs_no_copy = _core._describe_output(input, output)
        self._dtype = dtype if is_array or is_tophat else source
        self._output = output if is_array else None
        if not (is_tophat and source.kind == self._dtype.kind == "b"):
            _check_dtypes(source, self._dtype)
        self.staging = output if needs_no_copy and not _is_sent_to_gpu(output) else self._dtype

    def add(self, first: Any, staged: Any) -> Any:
        return _core._subtract(first, staged, -1, self._reuse(staged))

    def finish(self, first: Any, second: Any, *, staged: Any, times: int = 1) -> Any:
        output = self._reuse(staged) if self._output is None else self._output
        return _core._subtract(first, second, times, output)

    def _reuse(self, staged: Any) -> Any:
        kind: type = type(staged)
        library = library_of(kind)
        return self._dtype if library and library.adopt else staged


def _is_sent_to_gpu(array: Any) -> bool:
    return isinstance(array, np.ndarray) and chosen_device(None) not in ("auto", "cpu")


@cache
def _check_dtypes(source: np.dtype[Any], result: np.dtype[Any]) -> None:
    """Refuses what np.subtract does."""
    common = np.promote_types(source, result)
    if common.kind == "b":
        raise TypeError("bool has no subtraction: give an input or an output array of numbers")
    if not np.can_cast(common, result, "same_kind"):
        raise TypeError(
            f"output must be of a kind that holds {common}, in which NumPy subtracts "
            f"{source} and {result}; not {result}"
        )
