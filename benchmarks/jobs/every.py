"""The jobs, the imports that each side runs them with, and their comparison."""

from typing import Any

import gimg
from benchmarks.jobs import nuclei, sky, slide, tomography
from benchmarks.jobs.common import Imports, Job, on_host
from benchmarks.jobs.own_tomo import OwnTomo

JOBS = {"nuclei": nuclei.JOB, "sky": sky.JOB, "tomography": tomography.JOB, "slide": slide.JOB}


def with_gimg(xp: Any) -> Imports:
    return Imports(xp, gimg.ndimage, gimg, gimg.tomo)


def without_gimg(xp: Any, ndimage: Any) -> Imports:
    return Imports(xp, ndimage, xp, OwnTomo(xp, ndimage))


def compare(job: Job, *results: dict[str, Any]) -> None:
    """Checks gimg's result against the peer's."""
    job.check(*({name: on_host(value) for name, value in each.items()} for each in results))
