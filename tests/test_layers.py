import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import specpr

ROOT = Path(specpr.__file__).parent
LAYERS = [
    {"__init__", "__main__", "accessor", "cli", "conftest"},
    {"plot", "report"},
    {"chromatography", "datasets"},
    {"factor", "cluster", "supervised"},
    {"preprocess", "io"},
    {"core"},
    {"numerics"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    package = ("specpr", *path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = (*base, *(node.module.split(".") if node.module else ()))
            yield from ((*module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((*alias.name.split("."), "__init__") for alias in node.names)


@pytest.mark.parametrize("part", sorted(DEPTH))
def test_imports_point_down(part):
    upward = [
        (path.name, module)
        for path in [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]
        for module in imported_parts(path)
        if module[0] == "specpr" and DEPTH.get(module[1], 0) < DEPTH[part]
    ]
    assert not upward


def test_every_part_has_a_layer():
    parts = {path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")}
    assert parts <= set(DEPTH)


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in ROOT.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_heavy_modules_wait_for_first_use():
    code = (
        "import sys, xarray; old = set(sys.modules); import specpr; print(*set(sys.modules) - old)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT.parent, capture_output=True, text=True
    )
    loaded = set(done.stdout.split())
    heavy = {"matplotlib", "sklearn", "dask", "rainbow", "pybaselines", "netCDF4", "jinja2", "rich"}
    heavy |= {"brukeropus", "chardet", "olefile", "openpyxl", "psutil", "typer"}
    heavy |= {f"scipy.{name}" for name in ("signal", "linalg", "stats", "special", "sparse")}
    assert "specpr" in loaded
    assert not loaded & heavy
