"""scikit-image under gimg.patch: a quick selection of calls, and on request its own tests."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skimage import data, feature, filters, measure, morphology, segmentation, transform

import gimg
from gimg import _substitutes

GREY = data.coins()[20:100, 20:130]
REAL, MASK = GREY / 255, GREY > 140
LABELS, DISC = measure.label(MASK), morphology.disk(2)
CALLS = {
    "gaussian": lambda: filters.gaussian(GREY, 2),
    "gaussian of colours": lambda: filters.gaussian(np.dstack([REAL] * 3), 1, channel_axis=-1),
    "median": lambda: filters.median(GREY, DISC),
    "sobel": lambda: filters.sobel(GREY, MASK),
    "gabor": lambda: filters.gabor(REAL, 0.4),
    "threshold_local": lambda: filters.threshold_local(GREY, 15, "mean"),
    "hysteresis": lambda: filters.apply_hysteresis_threshold(GREY, 120, 180),
    "sato": lambda: filters.sato(REAL, [2]),
    "opening": lambda: morphology.opening(GREY, np.ones((2, 4))),
    "white_tophat": lambda: morphology.white_tophat(GREY, DISC),
    "dilation of a mask": lambda: morphology.dilation(MASK, DISC),
    "isotropic_closing": lambda: morphology.isotropic_closing(MASK, 3),
    "label": lambda: measure.label(MASK, connectivity=1),
    "regionprops": lambda: [
        (*region.bbox, region.area_filled, region.perimeter, region.euler_number)
        for region in measure.regionprops(LABELS)
    ],
    "profile_line": lambda: measure.profile_line(REAL, (3, 4), (70, 99), 3),
    "resize": lambda: transform.resize(GREY, (33, 47)),
    "rescale of labels": lambda: transform.rescale(LABELS, 1.7, order=0),
    "warp": lambda: transform.swirl(REAL, strength=3, order=4),
    "find_boundaries": lambda: segmentation.find_boundaries(LABELS, mode="outer"),
    "expand_labels": lambda: segmentation.expand_labels(LABELS, 4),
    "expand_labels of none": lambda: segmentation.expand_labels(0 * LABELS, 4),
    "peak_local_max": lambda: feature.peak_local_max(REAL, 5, labels=LABELS),
}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", CALLS)
def test_a_call_reaches_gimg_and_keeps_its_result(request, monkeypatch, caplog, name, device):
    def note(name, result, *rest):
        served.append(name)
        return keep_types(name, result, *rest)

    if device == "cuda":
        request.getfixturevalue("gpu")
    expected, served, keep_types = np.asarray(CALLS[name]()), [], _substitutes._keep_types
    monkeypatch.setattr(_substitutes, "_keep_types", note)
    with gimg.patch(), gimg.options(device=device), caplog.at_level(logging.DEBUG, "gimg"):
        result = np.asarray(CALLS[name]())
    assert served
    assert not caplog.records
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-11)


def test_a_blank_image_has_no_ridges():
    with gimg.patch(), gimg.options(device="cpu"):
        for shape in (3, 3), (80, 90):
            assert not filters.meijering(np.full(shape, 255, np.uint8), black_ridges=False).any()


def outcomes_of_its_tests(package, folder, *options):
    report, settings = folder / "outcomes.json", folder / "pytest.ini"
    settings.write_text("[pytest]\n")
    paths = [package.parent, Path(gimg.__file__).parents[1], *sys.path]
    environment = os.environ | {
        "GIMG_DEVICE": "cpu",
        "MPLBACKEND": "agg",
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "PYTEST_ADDOPTS": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-Wignore", "-c", settings]
    command += ["-p", "skimage_plugin", "-p", "no:cacheprovider", f"--outcomes={report}", *options]
    command += [f"--rootdir={package}", f"--confcutdir={package}"]
    command += [package / name for name in ("filters", "morphology", "measure", "transform")]
    run = subprocess.run([*command, package / "segmentation"], env=environment, cwd=folder)
    assert run.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    return json.loads(report.read_text())


@pytest.mark.skipif("GIMG_SKIMAGE" not in os.environ, reason="`make test-skimage` runs this")
def test_its_own_tests_end_as_they_do_without_the_patch(tmp_path):
    package = Path(os.environ["GIMG_SKIMAGE"]).resolve()
    plain, _, _ = outcomes_of_its_tests(package, tmp_path)
    assert list(plain.values()).count("passed") > 6000
    patched, served, handed_back = outcomes_of_its_tests(package, tmp_path, "--patch")
    print(f"gimg served {sum(served.values())} calls, and handed back these: {handed_back}")
    assert patched == plain
    assert sum(served.values()) > 100 * sum(handed_back.values())
