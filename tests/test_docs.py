"""The manual's examples run, and its reference explains every parameter and returned variable."""

import doctest
import importlib
import inspect
import re
from fnmatch import fnmatch
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import xarray as xr

import specpr
from specpr.core import METHODS
from tests.contract.test_contract import CASES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    assert "```python" not in text, "write examples as ```pycon blocks, which run"
    text = re.sub(r"^```.*$", "", text, flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    failed = runner.run(examples).failed
    plt.close("all")
    assert not failed


FUNCTIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (specpr, specpr.plot, specpr.datasets)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}


def sections(function):
    """The sections of a numpydoc docstring, by their headings."""
    parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(function), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def returned_names(function):
    """The names under Returns, with those of a function to which it refers for the rest."""
    text = sections(function).get("Returns", "")
    names = set(re.findall(r"`([\w*]+)`", text))
    for other in re.findall(r"(?:[Aa]ll\s+that|As)\s+`(\w+)`", text):
        names |= returned_names(getattr(specpr, other))
    return names


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_explained(name):
    function = FUNCTIONS[name]
    found, signature = sections(function), inspect.signature(function)
    entries = re.findall(r"^(\S[^:\n]*).*\n {4}\S", found.get("Parameters", ""), flags=re.MULTILINE)
    explained = [one.strip(" *") for entry in entries for one in entry.split(",")]
    assert sorted(explained) == sorted(signature.parameters)
    assert "Returns" in found or signature.return_annotation in (None, "None")
    assert ">>>" in found["Examples"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.method)
def test_every_returned_variable_is_explained(case):
    result = case.call(case.data())
    # A case may go on from a step to a model, which is then the one to explain the variables.
    function = FUNCTIONS.get(f"specpr.{result.attrs.get('specpr_kind')}")
    own = getattr(specpr, case.method)
    is_step = sections(own).get("Returns", "").startswith("xarray.DataArray")
    checks = [(result, returned_names(function if is_step and function else own))]
    if case.predicts:
        names = returned_names(specpr.predict) | checks[0][1]
        checks.append((result.pr.predict(case.data()), names))
    for found, patterns in checks:
        variables = found.data_vars if isinstance(found, xr.Dataset) else ()
        assert [v for v in variables if not any(fnmatch(v, p) for p in patterns)] == []


def test_the_reference_lists_every_function_once(monkeypatch):
    pytest.importorskip("sphinx")
    monkeypatch.syspath_prepend(ROOT / "docs" / "_ext")
    reference = importlib.import_module("reference")
    monkeypatch.setitem(reference.TASKS, "Find factors", "pca")  # the others need no entry
    listed = [name for items in reference.public().values() for name in items]
    assert len(listed) == len(set(listed))
    assert {*FUNCTIONS, *(f"specpr.{name}" for name in METHODS)} <= set(listed)
