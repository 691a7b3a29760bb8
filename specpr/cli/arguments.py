"""The commands with their arguments and help texts. The work is in `commands`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..chromatography._kernels.curves import Weighting

app = typer.Typer(
    help="Identify and quantify compounds in HPLC-DAD runs, and apply saved models.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Option, Argument = typer.Option, typer.Argument
Runs = Annotated[list[Path], Argument(help="A folder of runs, several files, or converted runs.")]
Sheet = Annotated[Path | None, Option(help="The sample sheet: CSV, TSV or xlsx.")]
Out = Annotated[Path | None, Option(help="Save the result as netCDF.")]
TableFile = Annotated[Path | None, Option(help="Export the result: .csv, .tsv or .xlsx.")]
Report = Annotated[Path | None, Option(help="Write an HTML report.")]
MethodFile = Annotated[Path | None, Option(help="A method file: names, corrections and limits.")]
SaveMethod = Annotated[Path | None, Option(help="Write the method to a file, ready to edit.")]
Signal = Annotated[str | None, Option(help="The signal to read, among those that `info` lists.")]
Time = Annotated[tuple[float, float] | None, Option(metavar="FROM TO", help="Minutes to keep.")]
Wavelength = Annotated[tuple[float, float] | None, Option(metavar="FROM TO", help="nm to keep.")]
Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark, where a table leaves it open.")
]
Encoding = Annotated[str | None, Option(help="Of text whose letters come out wrong, such as gbk.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that hold something else.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out files that cannot be read.")]
Workers = Annotated[int | None, Option(min=1, help="Work on a local dask cluster of this size.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this dask cluster.")]


@app.command()
def analyze(
    runs: Runs,
    sheet: Sheet = None,
    targets: Annotated[Path | None, Option(help="Spectra of compounds to look for.")] = None,
    library: Annotated[Path | None, Option(help="Spectra to compare unknowns with.")] = None,
    internal_standard: Annotated[
        str | None, Option(metavar="NAME", help="A compound of the sheet.")
    ] = None,
    retention: Annotated[
        list[str] | None,
        Option(metavar="NAME=MINUTES", help="Which peak a compound is. May be repeated."),
    ] = None,
    weighting: Annotated[
        Weighting | None, Option(help="Of the calibration; by default 1/x2.")
    ] = None,
    method: MethodFile = None,
    save_method: SaveMethod = None,
    out: Out = None,
    table: TableFile = None,
    report: Report = None,
    signal: Signal = None,
    time: Time = None,
    wavelength: Wavelength = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Identify and quantify the compounds in a study."""
    from specpr.cli import commands

    source = commands.Source(runs, sheet, signal, time, wavelength, decimal, skip_bad, encoding)
    outputs = commands.Outputs(out, table, report, overwrite, save_method).checked(
        *runs, sheet, targets, library, method
    )
    options = {"method": method, "weighting": weighting, "internal_standard": internal_standard}
    times = commands.retention_times(retention or [])
    with commands.cluster(workers, scheduler) as chunks:
        commands.analyze(
            source, chunks, targets, library, outputs, retention_times=times, **options
        )


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A saved study or model.")],
    data: Annotated[list[Path], Argument(help="New runs, spectra or a table, as measured.")],
    sheet: Sheet = None,
    method: MethodFile = None,
    out: Out = None,
    table: TableFile = None,
    report: Report = None,
    signal: Signal = None,
    time: Time = None,
    wavelength: Wavelength = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Apply a saved study or model to new data."""
    from specpr.cli import commands

    source = commands.Source(data, sheet, signal, time, wavelength, decimal, skip_bad, encoding)
    outputs = commands.Outputs(out, table, report, overwrite).checked(model, *data, sheet, method)
    with commands.cluster(workers, scheduler) as chunks:
        commands.predict(model, source, chunks, outputs, method)


@app.command(name="report")
def write_report(
    result: Annotated[Path, Argument(help="A saved result.")],
    out: Annotated[Path | None, Option(help="The report; by default beside the result.")] = None,
    validation: Annotated[Path | None, Option(help="A model's saved cross-validation.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a saved result as one HTML file."""
    from specpr.cli import commands

    commands.report(result, out or result.with_suffix(".html"), validation, overwrite)


@app.command()
def convert(
    runs: Runs,
    out: Annotated[Path, Option(help="The netCDF file to write.")],
    sheet: Sheet = None,
    signal: Signal = None,
    time: Time = None,
    wavelength: Wavelength = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
) -> None:
    """Write runs, with their sample sheet, to one netCDF file."""
    from specpr.cli import commands

    source = commands.Source(runs, sheet, signal, time, wavelength, decimal, skip_bad, encoding)
    commands.convert(source, commands.Outputs(out, overwrite=overwrite).checked(*runs, sheet))


@app.command()
def info(path: Annotated[Path, Argument(help="A file, a run's folder or a saved result.")]) -> None:
    """Say what a file holds."""
    from specpr.cli import commands

    commands.info(path)


@app.command()
def demo(
    folder: Annotated[Path, Argument(help="Where to write it.")] = Path("specpr-demo"),
) -> None:
    """Analyse a simulated study, and show found beside true values."""
    from specpr.cli import commands

    commands.demo(folder)
