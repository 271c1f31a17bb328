"""Runs an example from the manual or from a docstring."""

import doctest
import re

import pytest

GPU_LIBRARIES = ("cupy", "torch", "jax", "numba")
OPTIONAL_LIBRARIES = (*GPU_LIBRARIES, "dask", "dask_cuda", "distributed", "zarr")


def names_any(source, libraries):
    return [name for name in libraries if re.search(rf"\b{name}x?\b", re.sub("#.*", "", source))]


def run(source, namespace, where):
    """Runs a script, or a `>>>` session, whose printed results must match."""
    for library in names_any(source, OPTIONAL_LIBRARIES):
        pytest.importorskip(library)
    if ">>> " in source:
        session = doctest.DocTestParser().get_doctest(source, namespace, where, None, 0)
        assert not doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed
        namespace |= session.globs
    else:
        exec(compile(source, where, "exec"), namespace)
