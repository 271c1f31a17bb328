"""gimg.ndimage has all of SciPy's names, and hands ten of them on."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
import scipy.ndimage

from gimg import ndimage
from gimg.ndimage._forwarded import FORWARDED

import mock_cupy
from support import EMULATED, Exported, assert_equal

IMAGE = np.random.default_rng(0).integers(0, 99, (6, 7), np.uint8)
LABELS = (IMAGE % 3).astype(np.int8)


def scaled_difference(line, result, factor):
    result[:] = factor * np.diff(line)


CALLS = {
    "fourier_ellipsoid": (np.fft.fft2(IMAGE), 3),
    "fourier_gaussian": (np.fft.rfft2(IMAGE), (1, 2), 7, 1),
    "fourier_shift": (np.fft.fft2(IMAGE), 0.5),
    "fourier_uniform": (np.fft.fft2(IMAGE), 2),
    "generic_filter": (IMAGE, np.percentile, 3, None, float, "wrap", 0, 1, (30,)),
    "generic_filter1d": (IMAGE, scaled_difference, 2, 0, float, "mirror", 0, 0, (), {"factor": 2}),
    "geometric_transform": (IMAGE, lambda at: at[::-1], (7, 6), float),
    "labeled_comprehension": (IMAGE, LABELS, [2, 5], np.ptp, int, -1),
    "vectorized_filter": (IMAGE, np.median),
    "watershed_ift": (IMAGE, LABELS),
}


def test_the_names_are_scipys():
    assert sorted(ndimage.__all__) == sorted(scipy.ndimage.__all__)
    assert sorted(FORWARDED) == sorted(CALLS)


@pytest.mark.parametrize("name", scipy.ndimage.__all__)
def test_every_argument_of_scipys_is_taken_in_its_place_with_its_default(name):
    def parameters(function):
        return list(inspect.signature(function).parameters.values())

    theirs, ours = parameters(getattr(scipy.ndimage, name)), parameters(getattr(ndimage, name))
    if theirs[-1].kind is inspect.Parameter.VAR_KEYWORD:  # which go on to gaussian_filter
        passed_on = inspect.signature(scipy.ndimage.gaussian_filter).parameters
        theirs[-1:] = [
            passed_on[key].replace(kind=theirs[-2].kind) for key in ("truncate", "radius")
        ]
    assert len(ours) >= len(theirs)
    for own, their in zip(ours, theirs, strict=False):
        assert (own.name, own.default) == (their.name, their.default)
        assert own.kind in (their.kind, own.POSITIONAL_OR_KEYWORD)
    assert all(extra.default is not extra.empty for extra in ours[len(theirs) :])


@pytest.mark.parametrize("name", CALLS)
def test_host_arrays_go_to_scipy(cupy_ndimage, name):
    keywords = {"size": 3} if name == "vectorized_filter" else {}
    expected = getattr(scipy.ndimage, name)(*CALLS[name], **keywords)
    assert_equal(getattr(ndimage, name)(*CALLS[name], **keywords), expected)
    assert "does not speed this up" in getattr(ndimage, name).__doc__


def test_cupys_arrays_go_to_cupy_with_only_the_given_arguments(cupy_ndimage):
    image = mock_cupy.array(IMAGE)
    result = ndimage.generic_filter(image, "kernel", size=3)
    assert result == ("CuPy's", "generic_filter", (image, "kernel"), {"size": 3})
    assert ndimage.fourier_shift(input=image, shift=1)[:2] == ("CuPy's", "fourier_shift")
    with pytest.raises(NotImplementedError, match=r"watershed_ift to cupyx.*copy on the host"):
        ndimage.watershed_ift(image, image)


def test_what_neither_library_takes():
    with pytest.raises(TypeError, match=r"Exported on a GPU.*cupy.asarray"):
        ndimage.fourier_shift(Exported({}), 1)
    with pytest.raises(TypeError, match="missing 2 required"):
        ndimage.fourier_shift()


@pytest.mark.skipif(EMULATED, reason="slow to start, and runs no kernel")
def test_scipy_is_optional():
    code = (
        "import sys\n"
        "sys.modules['scipy'] = None\n"
        "import gimg\n"
        "print(gimg.ndimage.median_filter([1, 9, 1], 3))\n"
        "for call in lambda: gimg.ndimage.fourier_shift([1], 1), gimg.patch:\n"
        "    try: call()\n"
        "    except ImportError as error: print(error)"
    )
    median, *errors = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert median == "[1 1 1]"
    assert ["pip install scipy" in error for error in errors] == [True, True]
