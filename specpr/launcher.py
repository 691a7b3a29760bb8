"""Start the command line without importing the package.

Importing `specpr` imports xarray, which `specpr --help` does not need. The wheel therefore installs
this file beside the package, where it can run `cli.py` as a script.
"""

import runpy
from importlib.machinery import PathFinder
from pathlib import Path


def main() -> None:
    """Run `specpr/cli.py`."""
    package = PathFinder.find_spec("specpr")
    if package is None or package.origin is None:
        raise SystemExit("specpr is not installed in this environment.")
    runpy.run_path(str(Path(package.origin).with_name("cli.py")))["main"]()
