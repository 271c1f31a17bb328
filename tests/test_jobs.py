"""The benchmarks' whole jobs, on small data, against SciPy and NumPy."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from support import EMULATED

pytestmark = pytest.mark.skipif(EMULATED, reason="the jobs are sized for real hardware")


@pytest.mark.parametrize("name", ["nuclei", "sky", "tomography", "slide"])
def test_a_job_agrees_with_scipy_and_its_check_can_fail(monkeypatch, name):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    every = importlib.import_module("benchmarks.jobs.every")
    job = every.JOBS[name]
    data = job.make(16)
    ours = job.run(every.with_gimg(np), **data)
    theirs = job.run(every.without_gimg(np, ndimage), **data)
    every.compare(job, ours, theirs)
    for key, value in ours.items():
        with pytest.raises(AssertionError):
            every.compare(job, ours | {key: 1.05 * np.asarray(value)}, theirs)
