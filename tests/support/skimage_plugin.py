"""A pytest plugin for scikit-image's tests.

It writes to --outcomes what became of each test, and how many calls gimg served or handed back.
"""

import json
import logging
import sys
from collections import Counter
from pathlib import Path

import gimg
from gimg import _substitutes

# With no pooch, scikit-image skips the tests whose data it would have to download.
sys.modules["pooch"] = None
outcomes, served, handed_back = {}, Counter(), Counter()
keep_types = _substitutes._keep_types


def count_served(name, *rest):
    served[name] += 1
    return keep_types(name, *rest)


def count_handed_back(record):
    handed_back[record.getMessage()] += 1


def pytest_addoption(parser):
    parser.addoption("--outcomes", type=Path)
    parser.addoption("--patch", action="store_true")


def pytest_collection_finish(session):
    # After the imports, so that the names that they copied from SciPy are patched too.
    if session.config.getoption("--patch"):
        _substitutes._keep_types = count_served
        logging.getLogger("gimg").setLevel(logging.DEBUG)
        logging.getLogger("gimg").addFilter(count_handed_back)
        gimg.patch()


def pytest_collectreport(report):
    if not report.passed:
        outcomes[report.nodeid] = report.outcome


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        outcomes[report.nodeid] = report.outcome


def pytest_sessionfinish(session):
    session.config.getoption("--outcomes").write_text(json.dumps([outcomes, served, handed_back]))
