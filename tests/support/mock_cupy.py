"""A stand-in for CuPy. Its arrays lie on the host, and its functions say that they were called."""

import sys
from types import ModuleType

import numpy as np
import pytest


class ndarray(np.ndarray):
    pass


def array(values):
    return np.array(values).view(ndarray)


def _reporter(name):
    def function(*args, **kwargs):
        return "CuPy's", name, args, kwargs

    function.__name__ = name
    return function


@pytest.fixture
def cupy_ndimage(monkeypatch):
    """Imports the stand-in, and gives its cupyx.scipy.ndimage, which lacks some functions."""
    modules = {name: ModuleType(name) for name in ("cupy", "cupyx.scipy.ndimage")}
    vars(modules["cupy"]).update(ndarray=ndarray, array=array)
    names = "center_of_mass", "fourier_shift", "generic_filter", "histogram", "median_filter"
    vars(modules["cupyx.scipy.ndimage"]).update({n: _reporter(n) for n in (*names, "sobel")})
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return modules["cupyx.scipy.ndimage"]
