"""The command line's arguments. The work is in `commands`, which is imported only to do some."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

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
        Literal["1/x2", "1/x", "none"] | None, Option(help="Of the calibration; by default 1/x2.")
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
    from specpr import commands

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
    from specpr import commands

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
    from specpr import commands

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
    from specpr import commands

    source = commands.Source(runs, sheet, signal, time, wavelength, decimal, skip_bad, encoding)
    commands.convert(source, commands.Outputs(out, overwrite=overwrite).checked(*runs, sheet))


@app.command()
def info(path: Annotated[Path, Argument(help="A file, a run's folder or a saved result.")]) -> None:
    """Say what a file holds."""
    from specpr import commands

    commands.info(path)


@app.command()
def demo(
    folder: Annotated[Path, Argument(help="Where to write it.")] = Path("specpr-demo"),
) -> None:
    """Analyse a simulated study, and show found beside true values."""
    from specpr import commands

    commands.demo(folder)


# Messages name the way out as Python spells it.
_AS_OPTIONS = {
    "skip_bad=True": "--skip-bad",
    "time=(start, end)": "--time START END",
    "wavelength=(low, high)": "--wavelength LOW HIGH",
    "decimal='.' or decimal=','": "--decimal . or --decimal ,",
    "retention_times={name: minutes}": "--retention NAME=MINUTES",
    "chunks='auto'": "--workers",
    "internal_standard must": "--internal-standard must",
    "overwrite=True": "--overwrite",
    "encoding=...": "--encoding",
}


def _as_options(message: str) -> str:
    for argument, option in _AS_OPTIONS.items():
        message = message.replace(argument, option)
    return message or "There is not enough memory."  # a MemoryError has no message


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends it with its message and a status of 1 or 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # A name that the terminal cannot show must not lose the results.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
        try:
            status = app(arguments or ["--help"], prog_name="specpr", standalone_mode=False)
        except typer.TyperException as error:
            print(f"Error: {error.format_message()} See specpr --help.", file=sys.stderr)
            status = 2
        except (ValueError, OSError, MemoryError) as error:
            from specpr import SpecprError

            if isinstance(error, ValueError) and not isinstance(error, SpecprError):
                raise
            print(f"Error: {_as_options(str(error))}", file=sys.stderr)
            status = 1
    if status:
        sys.exit(status)
