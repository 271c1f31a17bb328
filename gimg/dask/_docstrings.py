"""Derives a lazy function's docstring from the eager one's."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from gimg.ndimage._docstrings import FILTER_1D, join_docstring, split_docstring

_NOTE = """\
This form returns a lazy Dask array, with the values of one call on the whole array, up to
rounding. To fill an array of your own, call the result's store() or to_zarr(). The tasks
run with the gimg.options that hold at this call, and not with those around compute()."""

_INPUT = "A Dask array of {} chunks, whose sizes are known."
_REPLACED = {
    "iterations": "How many times to apply the structure. It must be at least 1.",
    "mask": "An array of the input's shape, which may be lazy too. Only the pixels where it is "
    "true may change.",
}
_VECTORIZED = {"input": _INPUT.format("NumPy"), "mode": FILTER_1D["mode"]}
_LOCAL = " Its result must depend on each window alone, as it also runs on the chunks' halos."


def _lazy_output(text: str) -> str:
    """The first sentence of the text says what may be given."""
    given, _, rest = text.removesuffix(".").partition(". ")
    allowed = (
        "The result's dtype, and never an array."
        if given.endswith("or the result's dtype")
        else "Leave it out, as a lazy call fills no array."
    )
    return f"{allowed} {rest}." if rest else allowed


def _lazy_example(example: str, name: str) -> str:
    """Makes each call lazy. Its input must be a variable, and it must end its line."""
    call = re.compile(rf"gimg(?:\.ndimage)?\.{name}\((\w+)(.*?)(  #.*)?$", re.M)
    inputs = "|".join(variable for variable, _, _ in call.findall(example))
    example = re.sub(rf"(?m)^(>>> (?:{inputs}) = )(.*)", r"\1da.from_array(\2, chunks=2)", example)
    example = call.sub(rf"gimg.dask.{name}(\1\2.compute()\3", example)
    return f">>> import dask.array as da\n>>> import gimg.dask\n{example}"


def lazy_docstring(eager: Callable[..., Any], lazy: Callable[..., Any], **own: str) -> str | None:
    """`own` has the text of parameters that are new, or that differ from the eager ones."""
    if not eager.__doc__:  # which `python -OO` drops
        return None
    summary, texts, example = split_docstring(eager.__doc__)
    names = [*inspect.signature(lazy).parameters]
    texts |= _REPLACED | {names[0]: _INPUT.format("NumPy or CuPy")} | own
    texts |= {name: _lazy_output(texts[name]) for name in ("out", "output") if name in texts}
    if "function" in texts:
        texts["function"] += _LOCAL
    if eager.__name__ == "vectorized_filter":
        texts |= _VECTORIZED
    parameters = {name: texts[name] for name in names}
    example = _lazy_example(example, eager.__name__)
    return join_docstring(f"{summary}\n\n{_NOTE}", parameters, example)
