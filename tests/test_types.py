"""A type checker accepts the documented calls, and refuses a misspelt option."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import specpr
from specpr.cluster._kernels.linkage import LINKAGES, LinkageName
from specpr.factor._kernels.common_factors import ROTATIONS, Rotation
from specpr.factor.decomposition import RULES, Rule
from specpr.preprocess.baseline import BaselineMethod

ROOT = Path(__file__).parent.parent
PROGRAM = """
from typing import Any, assert_type
import xarray as xr
from matplotlib.axes import Axes
import specpr

anything: Any = None
x = specpr.datasets.hair()
model = specpr.pca(specpr.autoscale(x), "kaiser")
assert_type(model, xr.Dataset)
assert_type(specpr.plot(x), Axes)
assert_type(specpr.plot.biplot(model), Axes)
assert_type(specpr.load("model.nc"), xr.DataArray | xr.Dataset)
specpr.predict(specpr.load("model.nc"), specpr.load("new.nc"))
specpr.report(specpr.load("model.nc"), "model.html")

# Strict mypy fails on each of these comments unless the error is really there.
specpr.hca(x, "wardd")  # type: ignore[arg-type]
specpr.distance(x, "manhattan")  # type: ignore[arg-type]
specpr.pca(x, "keiser")  # type: ignore[arg-type]
specpr.baseline(x, "arPLS")  # type: ignore[arg-type]
specpr.align(x, "dtw")  # type: ignore[arg-type]
specpr.cross_validate(x, anything, folds="lo")  # type: ignore[arg-type]
specpr.plot.biplott(model)  # type: ignore[attr-defined]
"""


def examples():
    """The code of every example that is not meant to fail, in the manual and the docstrings."""
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("specpr/**/*.py")]:
        text = re.sub(r'^ *(```.*|""")$', "", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for example in doctest.DocTestParser().get_examples(text):
            if example.exc_msg is None:
                yield example.source


def written_out(argument):
    """An argument as it is if it is a literal. Any other has its type from an earlier line."""
    try:
        ast.literal_eval(argument)
    except ValueError:
        return "anything"
    return ast.unparse(argument)


def free_call(call):
    """A call of specpr as one of a free function, since type checkers see `.pr` as Any."""
    found = re.fullmatch(r"(specpr|.*\.pr)\.([\w.]+)", ast.unparse(call.func))
    if not found:
        return None
    arguments = ["anything"] * (found[1] != "specpr") + [*map(written_out, call.args)]
    arguments += [f"{k.arg}={written_out(k.value)}" for k in call.keywords if k.arg]
    return f"specpr.{found[2]}({', '.join(arguments)})"


def test_the_documented_calls_pass_mypy(tmp_path):
    pytest.importorskip("mypy")
    nodes = (node for source in examples() for node in ast.walk(ast.parse(source)))
    calls = {free_call(node) for node in nodes if isinstance(node, ast.Call)} - {None}
    assert len(calls) > 100
    views = [f"specpr.plot.{name}" for name in specpr.plot.__all__]
    program = tmp_path / "documented.py"
    program.write_text("\n".join([PROGRAM, *views, *sorted(calls)]), encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--pretty", "--follow-imports=silent", program]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("names", "table"), [(LinkageName, LINKAGES), (Rotation, ROTATIONS), (Rule, RULES)]
)
def test_a_literal_lists_the_options_that_exist(names, table):
    assert set(get_args(names)) == set(table)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", get_args(BaselineMethod))
def test_each_named_baseline_runs_with_its_defaults(name):
    x = specpr.datasets.simulate_nir(n_samples=1)
    assert x.pr.baseline(name).notnull().all()


def test_an_option_with_a_word_as_its_default_is_a_literal():
    plain = [
        (name, parameter.name)
        for name in specpr.__all__
        if inspect.isfunction(function := getattr(specpr, name))
        for parameter in inspect.signature(function).parameters.values()
        if isinstance(parameter.default, str) and parameter.annotation in (str, "str")
    ]
    assert {option for _, option in plain} <= {"by"}, plain
