"""Puts gimg behind scipy.ndimage and cupyx.scipy.ndimage, and takes it away again."""

import importlib
import importlib.util
import sys
import threading
from collections.abc import Iterable
from types import ModuleType
from typing import Any, Self

from gimg._substitutes import SUBSTITUTED, Substitute, substitute

_SCIPY, _CUPY = "scipy.ndimage", "cupyx.scipy.ndimage"


def _rebind(pairs: Iterable[tuple[Any, Any]], library: str) -> None:
    """Gives the second of a pair to each name, in any module, that holds the first.

    The library's own submodules are left alone, so that an original never calls gimg.
    """
    replacements = {id(old): new for old, new in pairs}
    for name, module in sys.modules.copy().items():
        if issubclass(type(module), ModuleType) and not name.startswith(f"{library}."):
            names = object.__getattribute__(module, "__dict__")  # which loads no lazy module
            for key, value in names.copy().items():
                if id(value) in replacements:
                    names[key] = replacements[id(value)]


class _Library:
    """One that has gimg's functions for as long as any patch holds it."""

    def __init__(self, name: str) -> None:
        self._name, self._holders = name, 0
        self._pairs: list[tuple[Any, Substitute]] = []

    def hold(self) -> None:
        if not self._holders:
            names = vars(sys.modules[self._name])
            self._pairs = [
                (names[name], substitute(name, names[name], self._name, lambda: self._holders > 0))
                for name in SUBSTITUTED
                if name in names
            ]
            _rebind(self._pairs, self._name)
        self._holders += 1

    def release(self) -> None:
        self._holders -= 1
        if not self._holders:
            _rebind(((new, old) for old, new in self._pairs), self._name)


_libraries = {name: _Library(name) for name in (_SCIPY, _CUPY)}
_lock = threading.RLock()


class Patch:
    """What gimg.patch returns. It holds until `undo()`, or the end of its `with` block."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        with _lock:
            for name in names:
                _libraries[name].hold()

    def undo(self) -> None:
        """Ends this patch. The originals come back once every patch has ended."""
        with _lock:
            while self._names:
                _libraries[self._names.pop()].release()

    def __enter__(self) -> Self:
        if not self._names:
            raise RuntimeError("this patch has been undone: call gimg.patch() again")
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<gimg behind {' and '.join(self._names) or 'nothing: undone'}>"


def patch() -> Patch:
    """Puts gimg behind scipy.ndimage, and behind cupyx.scipy.ndimage if that is imported.

    Packages that call those, such as scikit-image, then gain with no edit, also if they have
    already run `from scipy.ndimage import ...`. The patch holds in every thread, until the end of
    a `with` block, or else until `undo()` is called on what this returns. Patches may nest.

    Results have gimg's values in the original's dtypes. A call that gimg refuses, such as one on
    nine axes or on a masked array, goes to the original, which computes it or raises its own error.
    The logger "gimg" names each such call, at level DEBUG.

    >>> import scipy.ndimage
    >>> with gimg.patch():
    ...     scipy.ndimage.median_filter([1, 4, 90, 3, 5], size=3)
    array([1, 4, 4, 5, 5])
    """
    if importlib.util.find_spec("scipy"):
        importlib.import_module(_SCIPY)
    if not (names := [name for name in _libraries if sys.modules.get(name)]):
        raise ModuleNotFoundError(
            f"there is nothing to patch: run `pip install scipy`, or import {_CUPY} first",
            name="scipy",
        )
    return Patch(names)
