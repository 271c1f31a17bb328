"""`name?` is enough to use anything public: a summary, each parameter, and an example that runs."""

import importlib
import importlib.util
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gimg

from examples import GPU_LIBRARIES, names_any, run
from support import EMULATED

pytestmark = pytest.mark.skipif(EMULATED, reason="the examples are sized for real hardware")

MODULES = ["gimg", "gimg.ndimage", "gimg.tomo"]
MODULES += ["gimg.dask"] if importlib.util.find_spec("dask") else []

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
    if callable(getattr(module, name))
}
METHODS = {
    f"{name}.{attribute}": method
    for name, cls in PUBLIC.items()
    if inspect.isclass(cls)
    for attribute, method in vars(cls).items()
    if inspect.ismethoddescriptor(method) and re.match("[^_]|__call__", attribute)
}
DOCUMENTED = PUBLIC | METHODS
NEVER_CALLED = ("gimg.CudaError", "gimg.DeviceArray")
KEYWORDS = {"gimg.pad": {"end_values", "stat_length", "reflect_type"}}  # behind its **kwargs


def paragraphs_of(name):
    """Those ahead of the example."""
    return inspect.getdoc(DOCUMENTED[name]).partition(">>>")[0].strip().split("\n\n")


def described_in(paragraph):
    """The names that stand on a line of their own, with indented text below."""
    headings = re.findall(r"^(\w+(?:, \w+)*)\n    \S", paragraph, re.M)
    return [name for heading in headings for name in heading.split(", ")]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_it_starts_by_saying_what_it_does(name):
    summary = paragraphs_of(name)[0]
    assert re.fullmatch(r"[A-Z].{15,}[.:]", summary, re.S)
    assert not re.match(r"See |Like |As |The same as ", summary)


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if name not in NEVER_CALLED])
def test_it_describes_each_parameter_and_no_other(name):
    signature = inspect.signature(DOCUMENTED[name])
    assert "*args" not in str(signature)
    expected = signature.parameters.keys() - {"self"} | KEYWORDS.get(name, set())
    assert sorted(described_in(paragraphs_of(name)[-1])) == sorted(expected)


@pytest.mark.parametrize("name", DOCUMENTED)
def test_its_example_uses_it_and_prints_what_it_shows(request, name):
    _, prompt, rest = inspect.getdoc(DOCUMENTED[name]).partition(">>>")
    example = prompt + rest
    used = f".{name.rpartition('.')[2]}(" if name in METHODS else name
    assert used in example or name.endswith(("__call__", "DeviceArray"))  # which no code names
    assert not name.startswith("gimg.dask") or "da.from_array(" in example
    assert re.search(r"^(?!>>>|\.\.\.).", example, re.M), "the example shows no result"
    if names_any(example, GPU_LIBRARIES):
        request.getfixturevalue("gpu")
    run(example, {"gimg": gimg, "np": np}, name)


def test_the_package_works_without_docstrings():
    script = (
        f"import {', '.join(MODULES)}\n"
        "print(gimg.ndimage.median_filter.__doc__, gimg.ndimage.median_filter([1, 9, 2], 3))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-B", "-OO", "-c", script], cwd=Path(gimg.__file__).parents[1], text=True
    )
    assert printed == "None [1 2 2]\n"


@pytest.mark.parametrize("instance", [gimg.MedianFilter((3, 3)), gimg.Padding((3, 3), 1)])
def test_an_instance_has_the_signature_of_its_call(instance):
    assert str(inspect.signature(instance)) == "(image, output=None)"


@pytest.mark.parametrize(
    "name",
    [name for name in PUBLIC if name not in NEVER_CALLED and inspect.isbuiltin(PUBLIC[name])]
    + ["gimg.MedianFilter", "gimg.Padding"],
)
def test_the_parser_takes_each_keyword_of_the_signature(name):
    keywords = dict.fromkeys(inspect.signature(PUBLIC[name]).parameters, object())
    with pytest.raises((TypeError, ValueError)) as raised:
        PUBLIC[name](**keywords)
    assert not re.search("keyword|missing required|takes at most", str(raised.value))
