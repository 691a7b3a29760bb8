"""Time specpr beside its peers. The method is in docs/speed.md."""

import argparse
import itertools
import os
import sys
import warnings
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def limit_threads(count):
    """Hold both sides and their child processes to `count` cores, before BLAS is loaded."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])


def shown(lines):
    for line in itertools.chain(lines, [""]):
        print(line, flush=True)
        yield line


def write(page, sections):
    """Replace what stands between `<!-- name -->` and `<!-- end -->` in the page."""
    text = page.read_text(encoding="utf-8")
    for name, section in sections.items():
        before, rest = text.split(f"<!-- {name} -->\n")
        text = f"{before}<!-- {name} -->\n\n{section}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="run only the rows with one of these in their name")
    add("--threads", type=int, help="cores for each side; by default 1, and all with --scale")
    add("--scale", type=int, nargs="?", const=1000, metavar="RUNS", help="run the large study")
    add("--write", action="store_true", help="put the tables in the manual")
    options = parser.parse_args()
    if options.write and options.words:
        parser.error("--write needs a full run")
    warnings.filterwarnings("ignore", module="mocca2|sklearn|spectrochempy|tensorly|xeofs")
    if options.threads or not options.scale:
        limit_threads(options.threads or 1)
    from tests.benchmarks import scale, tables

    if options.scale:
        page, parts = "scale.md", {"scale": scale.table(options.scale)}
    else:
        page, words = "speed.md", options.words
        parts = {"peers": tables.beside_peers(words), "methods": tables.every_method(words)}
    parts = {"hardware": tables.hardware()} | parts
    sections = {name: "\n".join(shown(lines)) for name, lines in parts.items()}
    if options.write:
        write(DOCS / page, sections)
    if any("| NO |" in section for section in sections.values()):
        sys.exit("Some answers differ: see the rows with NO.")


if __name__ == "__main__":
    main()
