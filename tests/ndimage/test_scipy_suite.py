"""Runs SciPy's own ndimage tests on gimg.ndimage, in a process where SciPy may be patched."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import scipy
from numpy.lib import NumpyVersion

import gimg

SCIPY = Path(scipy.__file__).parent
TESTS = SCIPY / "ndimage" / "tests"
FEWEST_CASES = 4200
RANK08 = "rank08_1" if NumpyVersion(scipy.__version__) >= "1.18.0" else "rank08"
# Patterns of cases, and the difference in docs/migrating.md that makes them fail.
EXPECTED_FAILURES = {
    rf"test_({RANK08}|m..imum_filter07)\[": "they expect a mode per axis to be refused",
    r"test_minmax_nonseparable_axes\[.*axes(6|9|10)]": "they expect `axes` to be sorted",
    r"test_white_tophat03\[": "it expects sums of bool and a structure to wrap as bytes",
    r"test_correlate_convolve_axes\[numpy-origin.-axes(6|9|10)-": "they expect `axes` to be sorted",
    r"test_(sobel02|prewitt02|generic_laplace01)\[numpy-uint": "they expect integers to wrap",
    r"test_gaussian_(laplace|gradient_magnitude)0[12]\[numpy-int32": "they truncate twice",
    r"test_uniform_filter1d_roundoff_errors": "it expects a mean of integers to be truncated",
    r"test_filter_axes_kwargs\[numpy-axes(0|1|3|4|6|9|12|13)-gaussian": "they skip a derivative",
    r"test_distance_transform_cdt05": "it expects a metric of floats to be misread as bytes",
    r"test_gaussian_filter_float16": "it expects float16 to be refused",
}


def modules_that_may_reach_gimg():
    return [
        path
        for path in sorted(TESTS.glob("test_*.py"))
        if any(name.encode() in path.read_bytes() for name in gimg.ndimage.__all__)
    ]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_scipy_suite(request, tmp_path, device):
    if device == "cuda":
        request.getfixturevalue("gpu")
    report, settings = tmp_path / "outcomes.json", tmp_path / "pytest.ini"
    settings.write_text("[pytest]\n")
    paths = [Path(gimg.__file__).parents[1], *sys.path]
    environment = os.environ | {
        "GIMG_DEVICE": device,
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "PYTEST_ADDOPTS": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "SCIPY_HYPOTHESIS_PROFILE": "deterministic",
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--capture=sys", "-c", settings]
    command += ["-p", "scipy_plugin", "-p", "no:cacheprovider", f"--outcomes={report}"]
    command += [f"--rootdir={TESTS}", f"--confcutdir={SCIPY}", *modules_that_may_reach_gimg()]
    run = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)

    outcomes = json.loads(report.read_text())
    print(f"{len(outcomes)} of SciPy {scipy.__version__}'s cases reached gimg")
    failures = {case for case, outcome in outcomes.items() if outcome.startswith("failed")}
    expected = [{case for case in outcomes if re.search(each, case)} for each in EXPECTED_FAILURES]
    assert all(expected)
    assert failures == set().union(*expected)
    assert list(outcomes.values()).count("passed") >= FEWEST_CASES
