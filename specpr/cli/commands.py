"""What each command does: read, call the library, show and write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any

import xarray as xr

import specpr

from ..chromatography.method import read_method
from ..core import FileError, Recipe, SpecprError, kind_of
from ..core.memory import total_memory
from ..core.parallel import n_cores
from ..datasets.files import write_study
from ..io.atomic import check_target
from ..io.batch import find_files
from ..io.export_workbook import is_edited
from ..io.lazy import Chunks, require_dask
from ..io.netcdf import is_saved, opened, replaced_by_save
from ..io.tables.options import Decimal
from . import terminal

_CONNECT_SECONDS = 10
_WORKER_BYTES = 500_000_000  # memory to allow for each worker process
# Files are large from this share of the memory, since compressed ones grow when they are read.
_LARGE_SHARE = 0.02


@dataclass(frozen=True)
class Source:
    """The files to read, and how."""

    paths: list[Path]
    sheet: Path | None = None
    signal: str | None = None
    time: tuple[float, float] | None = None
    wavelength: tuple[float, float] | None = None
    decimal: Decimal | None = None
    skip_bad: bool = False
    encoding: str | None = None

    def runs(self, chunks: Chunks | None = None) -> xr.DataArray:
        """The files as runs."""
        options = {name: value for name, value in vars(self).items() if name != "paths"}
        return specpr.read_runs(self.paths, chunks=chunks, **options)

    def is_large(self) -> bool:
        """Whether the files are worth reading in chunks, which reads each of them twice."""
        parts = (part for run in find_files(self.paths) for part in (run, *run.rglob("*")))
        totals = accumulate(part.stat().st_size for part in parts if part.is_file())
        limit = _LARGE_SHARE * total_memory()
        return any(total > limit for total in totals)

    def table(self) -> xr.DataArray:
        """The one file or folder, as a table or spectra."""
        if len(self.paths) > 1 or self.sheet or self.time:
            raise SpecprError(
                "This model takes one table or folder of spectra, without --sheet or --time."
            )
        return specpr.read(
            self.paths[0],
            self.signal,
            wavelength=self.wavelength,
            decimal=self.decimal,
            skip_bad=self.skip_bad,
            encoding=self.encoding,
        )


@dataclass(frozen=True)
class Outputs:
    """The files to write."""

    out: Path | None = None
    table: Path | None = None
    report: Path | None = None
    overwrite: bool = False
    method: Path | None = None

    def checked(self, *inputs: Path | None) -> "Outputs":
        """Refuse now what would fail after the work, or would replace an input."""
        taken = {path.resolve() for path in inputs if path}
        replaces = {self.out: replaced_by_save, self.table: lambda old: not is_edited(old)}
        for path in filter(None, (self.out, self.table, self.report, self.method)):
            target = check_target(path, None if self.overwrite else replaces.get(path))
            if target in taken:
                raise FileError(f"{path} is named twice, so writing it would lose what it holds.")
            taken.add(target)
        if self.table and self.table.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
            raise FileError(f"Cannot write {self.table}: its name must end in .csv, .tsv or .xlsx.")
        return self

    def write(self, result: xr.DataArray | xr.Dataset) -> None:
        """Write each, and say so."""
        writers = {
            "result": specpr.save,
            "table": specpr.export,
            "report": specpr.report,
            "method": specpr.save_method,
        }
        paths = self.out, self.table, self.report, self.method
        for (what, write), path in zip(writers.items(), paths, strict=True):
            if path:
                write(result, path, overwrite=self.overwrite)  # type: ignore[operator]
                terminal.say(f"The {what} is in {path}")


def retention_times(entries: list[str]) -> dict[str, float]:
    """`NAME=MINUTES` entries as a mapping."""
    try:
        return {name.strip(): float(time) for name, time in (e.rsplit("=", 1) for e in entries)}
    except ValueError:
        raise SpecprError(
            f"--retention takes NAME=MINUTES, such as caffeine=3.2, not {entries}."
        ) from None


@contextmanager
def cluster(workers: int | None, scheduler: str | None) -> Iterator[Chunks | None]:
    """A dask cluster if one is asked for, giving the `chunks` to read with."""
    if workers is None and scheduler is None:
        yield None
        return
    if workers and scheduler:
        raise SpecprError("Give --workers or --scheduler, not both.")
    if workers and workers > (most := max(n_cores(), total_memory() // _WORKER_BYTES)):
        raise SpecprError(f"--workers can be at most {most} with this machine's memory.")
    distributed = require_dask("distributed")
    if scheduler:
        try:
            client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise SpecprError(f"There is no dask scheduler at {scheduler}: {error}") from error
    else:
        client = distributed.Client(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # The scheduler serves HTTP even without a dashboard. Port 0 means any free one.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        )
    with client:
        yield "auto"


def analyze(
    source: Source,
    chunks: Chunks | None,
    targets: Path | None,
    library: Path | None,
    outputs: Outputs,
    **options: Any,
) -> None:
    """`specpr analyze`. The `options` are further arguments of `specpr.analyze`."""
    read_method(options.get("method"))  # report a mistake in it before the slow reading
    wanted, known = (
        specpr.read(path, library=True, encoding=source.encoding) if path else None
        for path in (targets, library)
    )
    study = specpr.analyze(source.runs(chunks), wanted, library=known, **options)
    terminal.show(study)
    outputs.write(study)


def predict(
    path: Path, source: Source, chunks: Chunks | None, outputs: Outputs, method: Path | None
) -> None:
    """`specpr predict`."""
    model = specpr.load(path)
    recipe = Recipe.parse(model.attrs)
    first = recipe.entries[0].grid if recipe.entries else recipe.grid
    takes_runs = first is not None and "time" in first.axes
    if method and kind_of(model) != "study":
        raise SpecprError(f"--method applies to a saved study, which {path} is not.")
    options: dict[str, Any] = {"method": method} if method else {}
    result = specpr.predict(model, source.runs(chunks) if takes_runs else source.table(), **options)
    terminal.show(result)
    outputs.write(result)


def info(path: Path) -> None:
    """`specpr info`. Of a result it gives the summary, not the variables."""
    print(specpr.describe(path, variables=False))
    if is_saved(path):
        with opened(path) as stored:
            if kind_of(stored):
                print(f"\n{specpr.summary(stored)}")


def report(path: Path, out: Path, validation: Path | None, overwrite: bool) -> None:
    """`specpr report`."""
    Outputs(report=out).checked(path, validation)
    specpr.report(
        specpr.load(path),
        out,
        validation=specpr.load(validation) if validation else None,
        overwrite=overwrite,
    )
    terminal.say(f"The report is in {out}")


def convert(source: Source, outputs: Outputs) -> None:
    """`specpr convert`. With dask installed, a large study is never all in memory."""
    outputs.write(source.runs("auto" if source.is_large() and find_spec("dask") else None))


def demo(folder: Path) -> None:
    """`specpr demo`."""
    simulated = specpr.datasets.simulate_study(n_samples=9)
    runs, sheet = write_study(simulated, folder)
    terminal.say(f"This data is simulated. Its files are in {folder}, and this is the same as:")
    terminal.say(f"  specpr analyze {terminal.quoted(runs)} --sheet {terminal.quoted(sheet)}\n")
    study = specpr.analyze(
        Source([runs], sheet).runs().assign_attrs(source=simulated.attrs["source"])
    )
    terminal.show(study, specpr.datasets.true_concentration(simulated))
    Outputs(folder / "study.nc", folder / "study.csv", folder / "report.html").write(study)
