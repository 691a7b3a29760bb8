"""Times and peak memory of both sides of a contest."""

import math
import time
import tracemalloc
from dataclasses import dataclass

_MOST_REPEATS = 100
_SLOW = 4  # seconds from which one call is enough, and is not repeated to trace its memory


@dataclass
class Side:
    """The least wall time of a call, and the most memory that it allocates."""

    call: object
    seconds: float = math.inf
    spent: float = 0.0
    repeats: int = 0
    result: object = None
    megabytes: float | None = None

    def wants_more(self, budget):
        if self.repeats < 2:
            return self.spent < _SLOW
        return self.spent < budget and self.repeats < _MOST_REPEATS

    def run(self):
        self.result = None
        start = time.perf_counter()
        self.result = self.call()
        elapsed = time.perf_counter() - start
        self.spent += elapsed if self.repeats or elapsed > _SLOW else 0  # the first may import
        self.seconds, self.repeats = min(self.seconds, elapsed), self.repeats + 1

    def weigh(self):
        if hasattr(self.call, "peak_bytes"):  # it runs in another process
            self.megabytes = self.call.peak_bytes() / 1e6
        elif self.seconds < _SLOW:
            tracemalloc.start()
            self.call()
            self.megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()


@dataclass(frozen=True)
class Outcome:
    ours: Side
    peer: Side | None
    same: bool | None

    @property
    def ratio(self):
        return self.peer and self.peer.seconds / self.ours.seconds


def measure(contest, budget):
    """The sides take turns, for about `budget` seconds each, so a busy moment hits both."""
    ours, peer = Side(contest.ours), contest.peer and Side(contest.peer)
    sides = [side for side in (ours, peer) if side]
    while waiting := [side for side in sides if side.wants_more(budget)]:
        min(waiting, key=lambda side: side.spent).run()
    same = bool(contest.agree(ours.result, peer and peer.result)) if contest.agree else None
    for side in sides:
        side.weigh()
    return Outcome(ours, peer, same)
