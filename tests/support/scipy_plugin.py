"""A pytest plugin that puts gimg's functions in scipy.ndimage, and keeps the tests that call them.

It writes what became of each case that reached gimg to the file given by --outcomes.
"""

import functools
import inspect
import json
from pathlib import Path

import pytest
from scipy import ndimage
from scipy._lib._array_api import xp_capabilities_table

import gimg
from gimg.ndimage._forwarded import FORWARDED

NAMES = [name for name in gimg.ndimage.__all__ if name not in FORWARDED]
calls = []
outcomes = {}


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path)


def recorded(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        calls.append(function)
        return function(*args, **kwargs)

    return wrapper


def pytest_configure():
    for name in NAMES:
        replacement = recorded(getattr(gimg.ndimage, name))
        # SciPy's decorators look each tested function up in this table.
        xp_capabilities_table[replacement] = xp_capabilities_table[getattr(ndimage, name)]
        setattr(ndimage, name, replacement)


@functools.cache
def mentions_gimg(function):
    return any(name in inspect.getsource(function) for name in NAMES)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(name, obj):
    # Skipped here, the other tests never expand into their thousands of cases.
    if name.startswith("test") and inspect.isfunction(obj) and not mentions_gimg(obj):
        return []
    return None


def takes_another_function(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = {each.__name__ for each in parameters if inspect.isfunction(each)}
    return names and names.isdisjoint(NAMES)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not takes_another_function(item)]


def pytest_runtest_logreport(report):
    if report.when == "call" and calls:
        outcomes[report.nodeid] = report.outcome
    elif report.failed:
        outcomes[report.nodeid] = "failed outside gimg"
    calls.clear()


def pytest_sessionfinish(session):
    session.config.getoption("--outcomes").write_text(json.dumps(outcomes))
