"""Time specpr beside its peers. The method is in docs/speed.md."""

import argparse
import itertools
import os
import sys
import warnings
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
# The manual's rows, as (work, size, peer). The command prints all the others too.
HEADLINES = {
    ("Whole study, `analyze`", "26 runs of 2,400 × 241", "MOCCA2"),
    ("Baseline of a run", "6,000 × 200", "pybaselines arPLS"),
    ("Correlation-optimised warping", "6,000 points", "cowarp"),
    ("Read ChemStation CSV", "3,000 × 200", "MOCCA2"),
    ("Read Agilent .ch 181", "40,000", "rainbow, decoding only"),
    ("Read Bruker OPUS", "5,000", "brukeropus"),
    ("Read an .lcd cube", "3,000 × 200", ""),
    ("Read Galactic .spc", "100 × 300", ""),
    ("Read UVProbe .spc", "5,000", ""),
    ("Read OMNIC .spa", "5,000", ""),
    ("MCR-ALS, non-negative, unimodal", "1 × 600 × 200", "pyMCR, NNLS, 50 iterations"),
    ("Non-negative PARAFAC", "30 × 200 × 150", "TensorLy, HALS"),
    ("PCA, wide", "100 × 600,000", "scikit-learn, randomized"),
    ("PCA, tall", "12,000 × 200", "scikit-learn, covariance"),
    ("Euclidean distance", "3,000 × 500", "scipy pdist"),
    ("Hierarchical clustering, ward", "5,000 × 200", "fastcluster"),
    ("K-means, 10 starts", "5,000 × 200", "scikit-learn"),
    ("SNV", "5,000 × 1,000", "chemotools"),
    ("EMSC", "5,000 × 351", "chemotools"),
    ("Direct standardisation", "20, then 2,000 × 351", "chemotools"),
    ("Piecewise direct standardisation", "20, then 2,000 × 351", "chemotools"),
    ("Selection by VIP", "1,000 × 351", "chemotools"),
    ("Leave-one-out LDA", "600 × 50", "scikit-learn"),
    ("PLS, fit and predict", "4,000 × 500", "scikit-learn"),
    ("LDA, fit and predict", "4,000 × 500", "scikit-learn"),
    ("KNN, fit and predict", "4,000 × 500", "scikit-learn"),
    ("`import specpr`", "", "`import xarray`"),
    ("`specpr analyze`", "44 × 3,000 × 150", ""),
}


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


def short_table(table):
    """The `HEADLINES` of the table of peers, with the columns up to the ratio."""
    rows = [line.removeprefix("| ").split(" | ")[:6] for line in table.splitlines()]
    kept = rows[:2] + [cells for cells in rows[2:] if tuple(cells[:3]) in HEADLINES]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in kept)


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
        page = "scale.md"
        parts = {"scale": scale.table(options.scale), "growth": scale.growth_table()}
    else:
        page, words = "speed.md", options.words
        parts = {"peers": tables.beside_peers(words), "methods": tables.every_method(words)}
    parts = {"hardware": tables.hardware()} | parts
    sections = {name: "\n".join(shown(lines)) for name, lines in parts.items()}
    if options.write and options.scale:
        write(DOCS / page, sections)
    elif options.write:
        short = short_table(sections["peers"])
        write(DOCS / page, {"hardware": sections["hardware"], "peers": short})
    if any("| NO |" in section for section in sections.values()):
        sys.exit("Some answers differ: see the rows with NO.")


if __name__ == "__main__":
    main()
