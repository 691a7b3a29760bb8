"""Run a command, and turn warnings and refusals into one line each."""

import atexit
import gc
import sys
import warnings

import typer

from ..core import SpecprError
from .arguments import app

# Error messages suggest Python arguments. On the command line they should suggest these options.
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
    if arguments is None:
        arguments = sys.argv[1:]
        # Searching the imported libraries for garbage, during the command and at its exit, would
        # take up to a quarter of its time.
        gc.freeze()
        atexit.register(gc.freeze)
    # Print `?` for a letter that the terminal lacks. An error here would lose the results.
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
            if isinstance(error, ValueError) and not isinstance(error, SpecprError):
                raise  # this is a bug, not a user's mistake, so its traceback is wanted
            print(f"Error: {_as_options(str(error))}", file=sys.stderr)
            status = 1
    if status:
        sys.exit(status)
