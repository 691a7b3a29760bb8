"""Time specpr beside its peers: `python -m tests.benchmarks [words in a row's name]`."""

import importlib
import sys
import time
import tracemalloc
from pathlib import Path

from tests.benchmarks.harness import UnavailableError

BUDGET = 1.5  # seconds of repeats for each side


def best_time(call):
    """The result, and the least wall time of as many repeats as fit the budget."""
    times = []
    while (
        not times or (sum(times) < BUDGET and len(times) < 200) or (len(times) < 2 and times[0] < 5)
    ):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(row):
    try:
        contest = row.prepare()
    except (ImportError, UnavailableError) as reason:
        return f"skipped: {reason} | | | | |"
    (ours, our_time), (theirs, their_time) = best_time(contest.ours), best_time(contest.peer)
    ratio = their_time / our_time
    target = "" if row.target is None else f"{row.target:g}×" + " (short)" * (ratio < row.target)
    same = "yes" if contest.agree(ours, theirs) else "NO"
    memory = peak_megabytes(contest.ours)
    return f"{our_time:.3g} | {their_time:.3g} | {ratio:.3g}× | {target} | {same} | {memory:.0f}"


def main(words):
    print("| Work | Size | Peer | specpr, s | Peer, s | Ratio | Target | Same | Peak MB |")
    print("| --- " * 9 + "|")
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        for row in importlib.import_module(f"tests.benchmarks.{path.stem}").ROWS:
            if not words or any(
                word.lower() in f"{path.stem} {row.work}".lower() for word in words
            ):
                print(f"| {row.work} | {row.size} | {row.peer} | {measure(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
