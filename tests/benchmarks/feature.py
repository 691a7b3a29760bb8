"""How a public method presents itself to the benchmark. `features.py` lists them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tests.benchmarks.harness import Contest
from tests.benchmarks.inputs import Input

BOOKKEEPING = "One pass over memory, plus the check for bad values and the recipe"


def close(ours, theirs):
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    return np.allclose(ours, theirs, 1e-5, 1e-6 * np.abs(theirs).max())


def on(variable, agree=close):
    """Compare one variable of our result."""
    return lambda ours, theirs: agree(ours[variable].values, theirs)


@dataclass(frozen=True)
class Feature:
    """`ours(*given(x))` is timed beside `peer(*given(x))`. `name` starts with the method's."""

    name: str
    data: Input
    ours: Callable
    beside: str = ""
    peer: Callable | None = None
    agree: Callable = close
    given: Callable = lambda x: (x,)
    why: str = BOOKKEEPING

    def contest(self, size):
        arguments = self.given(self.data(size))
        if self.peer is None:
            return Contest(partial(self.ours, *arguments))
        return Contest(partial(self.ours, *arguments), partial(self.peer, *arguments), self.agree)
