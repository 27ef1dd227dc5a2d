"""See how many states a model has long before the walk through it would, by random walks."""

import contextlib
import copy
import dataclasses
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bellmark.compile.partial.expansion import Source, Walks
from bellmark.compile.partial.explorer import Explorer, Stopped
from bellmark.models.builders.draws import Choices
from bellmark.models.builders.functions import Walk
from bellmark.models.builders.steps import Enumeration
from bellmark.models.labels import Label

# The states found so far, time and again, and whether a sweep through them has just ended.
Scout = Iterator[tuple[Sequence[Label], bool]]

TRIES = 2
CENSUS = Walks(2**17, 32)
SEEDS = 1000  # A scout starts from so many of the latest states.
IN_PYTHON = 3.0  # Seconds after which a compiled scout no longer turns to Python.


def compiled_scout(source: Source, states: Sequence[Label], threads: Executor) -> Scout:
    """Follow only a couple of outcomes from each state, so that most of them are new."""
    found = _explorer(source, Walks(TRIES, 1), _quantiles, threads)
    with contextlib.suppress(Stopped):  # The walk will come to that in its turn.
        found.begin([states[at] for at in range(len(states))[-SEEDS:]])
        while True:
            for _ in found.expand(0):
                yield found, False
            yield found, True


def fewest_states(source: Source, state: Label, threads: Executor) -> Iterator[float]:
    """Lower bounds, from how seldom long walks end in the same state (Chao, 1984).

    Any way of walking gives one. Chance may keep to a few states, as when demand empties the
    shelves, so one way holds each distribution at its first value.
    """
    for choose in (_first, _quantiles) if source.draws else (_quantiles,):
        ends = _explorer(source, CENSUS, choose, threads)
        with contextlib.suppress(Stopped):
            ends.begin([state])
            rows = ends.expand_first()
            counts = np.bincount(rows.successor, rows.probability)
            once, twice = (np.count_nonzero(counts == count) for count in (1, 2))
            yield once**2 / (2 * (twice + 5 * math.sqrt(twice) + 15))  # With room for chance.


def _explorer(
    source: Source, walks: Walks, choose: Callable[[Choices], Choices], threads: Executor
) -> Explorer:
    """Its machine picks evenly among what is chosen from each distribution."""
    if draws := source.draws:
        read = copy.copy(draws.read)
        draws = draws._replace(read=lambda distribution: (choose(read(distribution)[0]), 0.0))
    source = dataclasses.replace(source, draws=draws, walks=walks)
    explorer = Explorer(source, lambda _: 0, threads, lambda _: None, is_closed=False)
    explorer.deadline, explorer.pace = time.thread_time() + IN_PYTHON, 1e-7
    return explorer


def _first(choices: Choices) -> Choices:
    return choices[:1]


def _quantiles(choices: Choices) -> Choices:
    """Each value once, and again in step with its chance, and the first yet more."""
    count = len(choices)
    ends = np.cumsum([chance for _, chance in choices[:-1]]) * 4 * count
    likely = [choices[at] for at in ends.searchsorted(np.arange(4 * count) + 0.5).tolist()]
    return choices + likely + choices[:1] * 3 * count


def plain_scout(walk: Walk) -> Scout:
    """The same as `compiled_scout`, in Python."""
    rng, found = random.Random(0), walk.states[-SEEDS:]
    seen, steps = set(found), walk.outcomes if isinstance(walk.outcomes, Enumeration) else None
    read: Any = steps and copy.copy(steps.read)

    def draw(distribution: Any) -> Any:
        values, chances = zip(*read(distribution)[0], strict=True)
        return rng.choices(values, chances)[0]

    def successor(state: Label, action: Label) -> Label:
        if steps:
            return steps.step(state, action, draw)[0]
        return rng.choice(walk.outcomes_of(state, action))[1]

    with contextlib.suppress(Exception):  # A fault is for the walk to raise, in its turn.
        while True:
            for count, state in enumerate(found):
                legal = walk.legal(state)
                for action in rng.choices(legal, k=TRIES) if legal else ():
                    if (after := successor(state, action)) not in seen:
                        seen.add(after)
                        found.append(after)
                if count % 128 == 0:
                    yield found, False
            yield found, True
