"""The benchmark's tables, as lines of Markdown."""

import importlib
import os
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil
import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
import threadpoolctl

from tests.benchmarks.features import FEATURES, require_every_method
from tests.benchmarks.harness import UnavailableError
from tests.benchmarks.timing import measure

_FEATURE_BUDGET = 0.15  # seconds of repeats for each side
_PACKAGES = (
    "specpr numpy scipy xarray dask scikit-learn pybaselines mocca2 pymcr spectrochempy tensorly "
    "cowarp xeofs chemotools fastcluster ddsimca ikpls"
)


def hardware():
    """The machine, the BLAS kernel that runs, and the versions."""
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    kernels = {
        f"{pool['internal_api']} {pool['version']}, {pool.get('architecture', 'default')} kernel"
        + f", {pool['num_threads']} thread{'s' * (pool['num_threads'] > 1)}"
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    forced = " (forced by OPENBLAS_CORETYPE)" * ("OPENBLAS_CORETYPE" in os.environ)
    yield (
        f"- Machine: {names[0] if names else platform.processor()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}"
    )
    yield f"- BLAS: {'; '.join(sorted(kernels))}{forced}"
    yield f"- Python {platform.python_version()}, {', '.join(_versions())}"


def _versions():
    for name in _PACKAGES.split():
        try:
            yield f"{name} {version(name)}"
        except PackageNotFoundError:
            continue


def _line(*cells):
    return f"| {' | '.join(cells)} |"


def _heading(*cells):
    return [_line(*cells), _line(*["---"] * len(cells))]


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:.2g}"


def _milliseconds(side):
    return _figure(1000 * side.seconds) if side else ""


def _ratio(outcome):
    return f"{_figure(outcome.ratio)}×" if outcome.peer else ""


def _memory(outcome):
    sides = [side for side in (outcome.ours, outcome.peer) if side]
    return " / ".join("-" if s.megabytes is None else f"{s.megabytes:,.0f}" for s in sides)


def _same(*outcomes):
    checks = [outcome.same for outcome in outcomes if outcome.same is not None]
    return "" if not checks else "yes" if all(checks) else "NO"


def _chosen(name, words):
    return not words or any(word.lower() in name.lower() for word in words)


def beside_peers(words):
    """Each row of each `rows_*.py` whose file or work has one of the `words`."""
    yield from _heading(
        *("Work", "Size", "Peer", "specpr, ms", "Peer, ms", "Ratio", "Target", "Same"),
        *("Peak MB, specpr / peer", "Why short"),
    )
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        for row in importlib.import_module(f"tests.benchmarks.{path.stem}").ROWS:
            if _chosen(f"{path.stem} {row.work}", words):
                yield _line(row.work, row.size, row.peer, *_cells(row))


def _cells(row):
    try:
        contest = row.prepare()
    except (ImportError, UnavailableError) as reason:
        return [*[""] * 6, f"Not run: {reason}"]
    found = measure(contest, row.budget)
    target = f"{row.target:.2g}×" if row.target else ""
    short = bool(found.peer) and found.ratio < (row.target or 1)
    return (
        *(_milliseconds(found.ours), _milliseconds(found.peer), _ratio(found)),
        *(target and target + " (short)" * short, _same(found), _memory(found), row.why * short),
    )


def every_method(words):
    """Each feature whose name has one of the `words`, on a small and a large input."""
    require_every_method()
    yield from _heading(
        *("Call", "Input", "Beside", "Small, ms", "Ratio", "Large, ms", "Ratio", "Same"),
        *("Peak MB, specpr / other", "Why slower on the large input"),
    )
    for feature in FEATURES:
        if _chosen(f"features {feature.name}", words):
            small, large = (measure(feature.contest(size), _FEATURE_BUDGET) for size in (0, 1))
            yield _line(
                *(f"`{feature.name}`", feature.data.name, feature.beside),
                *(_milliseconds(small.ours), _ratio(small), _milliseconds(large.ours)),
                *(_ratio(large), _same(small, large), _memory(large)),
                feature.why * (bool(large.peer) and large.ratio < 1),
            )
