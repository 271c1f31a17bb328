"""gimg.patch: what it replaces and puts back, and how the substitutes answer."""

import importlib.util
import inspect
import logging
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pytest
import scipy.ndimage as ndi

import gimg
from gimg._substitutes import SUBSTITUTED

import mock_cupy
from support import assert_equal

ORIGINALS = dict(vars(ndi))
IMAGE = np.random.default_rng(0).integers(0, 5, (5, 6))
LABELS = np.arange(30).reshape(5, 6) % 3


@pytest.fixture(autouse=True)
def handed_back(caplog):
    """Lists the calls that went to an original. Afterward, no patch may be left."""
    caplog.set_level(logging.DEBUG, "gimg")
    yield lambda: [record.args[0] for record in caplog.records if record.name == "gimg"]
    assert all(getattr(ndi, name) is ORIGINALS[name] for name in ndi.__all__)


def is_gimgs(sobel):
    """SciPy's difference wraps, and gimg's is clipped."""
    return {0: True, 255: False}[sobel(np.uint8([1, 0]))[0]]


def module_of(monkeypatch, code):
    module = ModuleType("a_users_module")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(code, vars(module))
    return module


def test_as_a_call_and_as_a_block():
    patch = gimg.patch()
    assert is_gimgs(ndi.sobel)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(is_gimgs, ndi.sobel).result()
    patch.undo()
    assert not is_gimgs(ndi.sobel)
    with pytest.raises(RuntimeError, match="undone"), patch:
        pass
    with pytest.raises(ZeroDivisionError), gimg.patch():
        _ = 1 / (not is_gimgs(ndi.sobel))


def test_patches_nest_and_end_in_any_order():
    with gimg.patch():
        outer = ndi.sobel
        with gimg.patch() as inner:
            assert ndi.sobel is outer
            inner.undo()  # and again at the end of its block
        assert is_gimgs(ndi.sobel)
        last = gimg.patch()
    assert is_gimgs(ndi.sobel)
    last.undo()


def test_names_that_were_imported_before_or_during_the_patch(monkeypatch):
    module = module_of(monkeypatch, "from scipy.ndimage import sobel as early, prewitt as changed")
    with gimg.patch():
        exec("from scipy.ndimage import sobel as late", vars(module))
        assert is_gimgs(module.early)
        assert is_gimgs(module.late)
        kept, module.changed = ndi.sobel, "the user's"
    assert module.early is module.late is ORIGINALS["sobel"]
    assert module.changed == "the user's"
    assert not is_gimgs(kept)


def test_odd_entries_of_sys_modules_are_not_disturbed(monkeypatch, tmp_path):
    (tmp_path / "sleeping.py").write_text("raise AssertionError('loaded')")
    spec = importlib.util.spec_from_file_location("sleeping", tmp_path / "sleeping.py")
    spec.loader = importlib.util.LazyLoader(spec.loader)
    lazy = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(lazy)
    monkeypatch.setattr(sys, "modules", sys.modules | {"sleeping": lazy, "no": None, "odd": 3})
    with gimg.patch():
        assert is_gimgs(ndi.sobel)


def test_a_substitute_looks_like_its_original_and_can_be_pickled():
    with gimg.patch():
        assert inspect.signature(ndi.zoom) == inspect.signature(ORIGINALS["zoom"])
        assert ndi.zoom.__doc__ == ORIGINALS["zoom"].__doc__
        pickled = pickle.dumps(ndi.zoom)
        with pytest.warns(UserWarning, match="grid-constant") as caught:
            ndi.zoom(IMAGE, 2, grid_mode=True)
    assert [warning.filename for warning in caught] == [__file__]
    assert pickle.loads(pickled) is ORIGINALS["zoom"]


def form_of(result):
    """The types, dtypes and shapes in a result."""
    if isinstance(result, np.ndarray):
        items = map(form_of, result.flat) if result.dtype == object else ()
        return result.dtype, result.shape, *items
    if isinstance(result, dict | list | tuple):
        return type(result), *map(form_of, result.items() if type(result) is dict else result)
    return type(result)


def calls_of(name):
    takes = inspect.signature(ORIGINALS[name]).parameters
    needed = {"sigma": 1, "size": 3, "rank": 1, "percentile": 30, "shift": 0.5, "zoom": 2}
    needed |= {"matrix": np.eye(2), "coordinates": np.ones((2, 3)), "angle": 30}
    needed |= {"min": 0, "max": 5, "bins": 3}
    needed |= {"weights": np.array([1, -2, 1] if name.endswith("1d") else [[1, -2, 1]])}
    for more in [
        {},
        {"output": np.float32},
        {"output": "int16"},
        {"order": 1},
        {"weights": needed["weights"] * 1j},
        {"return_indices": True},
        {"labels": LABELS},
        {"labels": LABELS, "index": 1},
        {"labels": LABELS, "index": [2, 1]},
    ]:
        if set(more) <= set(takes):
            yield {key: value for key, value in needed.items() if key in takes} | more


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SUBSTITUTED)
def test_results_have_the_originals_types(handed_back, name):
    images = [IMAGE.astype(dtype) for dtype in ("bool", "uint8", "uint64", "int16", "f4", "f8")]
    compared = 0
    with gimg.patch():
        for image in [*images, IMAGE.tolist()]:
            for arguments in calls_of(name):
                try:
                    expected = ORIGINALS[name](image, **arguments)
                except (TypeError, ValueError, RuntimeError):
                    continue
                assert form_of(getattr(ndi, name)(image, **arguments)) == form_of(expected)
                compared += 1
    assert len(handed_back()) < compared / 4


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("gaussian_filter", (IMAGE.reshape(1, 1, 1, 1, 1, 1, 1, 5, 6), 1)),
        ("uniform_filter1d", ([1.0, 2.0], 2**22 + 1, 0, None, "nearest")),
        ("gaussian_filter", (IMAGE, (0, 1), 1)),
        ("median_filter", (np.ma.masked_equal(IMAGE, 2), 3)),
        ("median_filter", (IMAGE, 3, None, np.dtype(">f4"))),
        ("mean", (IMAGE * 1j,)),
        ("center_of_mass", (IMAGE, LABELS, [[1, 2, 1], [2, 2, 1]])),
        ("maximum", (IMAGE.astype(np.longdouble),)),
        ("distance_transform_edt", (IMAGE, (1e-200, 1))),
        ("distance_transform_bf", (3,)),
    ],
)
def test_a_call_beyond_gimg_goes_to_the_original_alone(handed_back, name, arguments):
    expected = ORIGINALS[name](*arguments)
    with gimg.patch():
        assert_equal(getattr(ndi, name)(*arguments), expected)
    assert handed_back() == [name]


def test_units_are_dropped_as_the_original_drops_them():
    units = pytest.importorskip("astropy.units")
    with gimg.patch():
        assert type(ndi.median_filter(IMAGE * units.m, 3)) is np.ndarray


@pytest.mark.parametrize(
    "arguments", [{}, {"size": 3, "mode": "around"}, {"size": 3, "origin": 5}, {"sise": 3}]
)
def test_a_bad_call_raises_the_originals_error(arguments):
    with pytest.raises((TypeError, ValueError, RuntimeError)) as expected:
        ndi.median_filter(IMAGE, **arguments)
    with gimg.patch(), pytest.raises(expected.type) as actual:
        ndi.median_filter(IMAGE, **arguments)
    assert (str(actual.value), actual.value.__context__) == (str(expected.value), None)


@pytest.mark.parametrize("error", [MemoryError, gimg.CudaError, OSError, KeyboardInterrupt])
def test_a_failure_is_not_swallowed(monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(gimg.ndimage._rank_filters, "_rank_filter", fail)
    with gimg.patch(), pytest.raises(error):
        ndi.median_filter(IMAGE, 3)


@pytest.mark.parametrize("variable", ["GIMG_DEVICE", "GIMG_THREADS"])
def test_a_bad_setting_is_not_swallowed(monkeypatch, variable):
    monkeypatch.setenv(variable, "plenty")
    with gimg.patch(), pytest.raises(ValueError, match=variable):
        ndi.median_filter(IMAGE, 3)


def test_a_call_that_scipy_would_never_end_is_refused():
    with gimg.patch(), pytest.raises(ValueError, match="never stops"):
        ndi.binary_dilation([1, 0], [1, 0, 1], iterations=-1)


def test_functions_that_call_back_are_the_originals(handed_back):
    def fill(input, axis, output, mode, cval):  # as only SciPy allows
        ndi.correlate1d(input, [1, -2, 1], axis, output, mode, cval)

    with gimg.patch():
        assert_equal(ndi.generic_laplace(IMAGE[0], fill), ndi.laplace(IMAGE[0]))
        assert ndi.generic_filter is ORIGINALS["generic_filter"]
        assert_equal(
            gimg.ndimage.generic_filter(IMAGE, ndi.maximum, 3), ndi.maximum_filter(IMAGE, 3)
        )
    assert not handed_back()


def test_cupy_is_patched_if_it_is_imported(cupy_ndimage):
    before, image = dict(vars(cupy_ndimage)), mock_cupy.array(IMAGE)
    with gimg.patch():
        assert vars(cupy_ndimage).keys() == before.keys()
        assert is_gimgs(lambda values: cupy_ndimage.sobel(mock_cupy.array(values)))
        assert cupy_ndimage.sobel(mock_cupy.array(np.uint8([1, 0]))).dtype == np.uint8
        assert cupy_ndimage.median_filter(IMAGE, 3)[0] == "CuPy's"  # which refuses a host array
        assert cupy_ndimage.median_filter(image.reshape(5, 6, *[1] * 7), 3)[0] == "CuPy's"
        assert gimg.ndimage.generic_filter(image, "kernel", 3)[0] == "CuPy's"
        centers = cupy_ndimage.center_of_mass(image, LABELS, [1, 2])
        histograms = cupy_ndimage.histogram(image, 0, 5, 5, LABELS, [1, 2])
    assert vars(cupy_ndimage) == before
    assert [type(center) for center in centers] == [mock_cupy.ndarray] * 2
    np.testing.assert_allclose(centers, ndi.center_of_mass(IMAGE, LABELS, [1, 2]))
    assert type(histograms) is list
    assert_equal(histograms, list(ndi.histogram(IMAGE, 0, 5, 5, LABELS, [1, 2])))


def test_a_later_patch_takes_in_cupy_and_gives_it_up_again(request):
    with gimg.patch():
        cupy_ndimage = request.getfixturevalue("cupy_ndimage")
        original = cupy_ndimage.sobel
        with gimg.patch():
            assert cupy_ndimage.sobel is not original
        assert cupy_ndimage.sobel is original
        assert is_gimgs(ndi.sobel)
