"""Refuse a model that is too large to hold, as early as that can be seen."""

import math
import random
import reprlib
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.base.memory import total_memory
from bellmark.models.builders.compiled import CompiledWalk
from bellmark.models.builders.functions import Walk
from bellmark.models.builders.gathering import FIRST_TRIAL, Gathering
from bellmark.models.builders.scouting import plain_scout
from bellmark.models.builders.steps import Enumeration
from bellmark.models.labels import Label
from bellmark.models.transitions import MOST_OUTCOMES

FEWEST_STATES = 2_000_000  # The limit is at least this. It is also the most items from one call.
MEMORY_PER_STATE = 2_000  # Bytes, which leaves room for its pairs and for solving.
PYTHON_STATES = 4  # A state that Python holds counts as so many.
BYTES_PER_STATE = 500  # States that keep growing would fill the memory before they are too many.
MARGIN = 2  # By which a projection must exceed a limit.
SAMPLE = 64
FIRST_SCOUT = 2**24  # Outcomes.
CENSUS_AT = 2**19  # States.
MANY = 32  # Outcomes a state, or calls in Python. With fewer, a scout would slow the walk.
SWEEPS = 12  # A scout goes on while so many more like its last would pass the limit.


class Limits:
    def __init__(self, max_states: int | None, max_transitions: int | None) -> None:
        self._states = None if max_states is None else settings.whole("max_states", max_states, 1)
        self._transitions = max_transitions
        if max_transitions is not None:
            self._transitions = settings.whole("max_transitions", max_transitions, 1)
        self.longest = max(self._states or 0, FEWEST_STATES)
        self._next_sample, self._next_scout = FIRST_TRIAL, FIRST_SCOUT
        self._next_census: float = CENSUS_AT

    def most_states(self, *, in_python: bool) -> int:
        by_memory = total_memory() // MEMORY_PER_STATE // (PYTHON_STATES if in_python else 1)
        return self._states or max(by_memory, FEWEST_STATES)

    def check(self, states: Sequence[Label], gathered: Gathering, walk: Walk) -> None:
        """Given the states that have been found, of which the first have been expanded."""
        self._check_states(states, in_python=states is walk.states)
        most = self._most_outcomes(gathered)
        if gathered.outcomes > most or gathered.pairs > MOST_OUTCOMES:
            raise _refusal(f"found more than {most:,} transitions", states, "max_transitions", most)
        is_due = gathered.outcomes >= self._next_sample
        if is_due and gathered.outcomes * len(states) > MARGIN * most * gathered.states:
            self._next_sample = 2 * gathered.outcomes
            waiting = _outcomes_waiting(states, gathered.states, walk)
            _check_projection(gathered.outcomes + waiting, most, states)

    def look_ahead(self, compiled: CompiledWalk | None, gathered: Gathering, walk: Walk) -> None:
        """Once a model is large, check the states that a scout finds long before the walk would."""
        if gathered.outcomes < self._next_scout:
            return
        self._next_scout *= 16
        is_by_outcome = compiled or isinstance(walk.outcomes, Enumeration)
        work = gathered.outcomes if is_by_outcome else gathered.pairs
        if work < MANY * gathered.states or walk.is_closed:
            return
        most, most_states = self._most_outcomes(gathered), self.most_states(in_python=not compiled)
        sampled, swept = 0, 1
        for states, has_swept in compiled.scout() if compiled else plain_scout(walk):
            self._check_states(states, in_python=not compiled)
            if compiled and len(states) > self._next_census:
                self._next_census = math.inf
                for fewest in compiled.fewest_states():
                    if fewest > most_states:
                        excess = f"there are at least {fewest:.1e} states where the limit is"
                        raise _refusal(f"{excess} {most_states:,}", states, "max_states")
            is_likely = gathered.outcomes * len(states) > MARGIN / 4 * most * gathered.states
            if is_likely and len(states) > 1.3 * sampled:
                sampled = len(states)
                _check_projection(_outcomes_waiting(states, 0, walk), most, states)
            if has_swept:
                growth, swept = len(states) / swept, len(states)
                if swept * growth**SWEEPS <= most_states:
                    return

    def _check_states(self, states: Sequence[Label], *, in_python: bool) -> None:
        if len(states) > (most := self.most_states(in_python=in_python)):
            raise _refusal(f"found more than {most:,} states", states, "max_states", most)
        if len(states) * sys.getsizeof(states[-1]) > max(most, self.longest) * BYTES_PER_STATE:
            raise _refusal(f"found {len(states):,} very large states", states, "max_states")

    def _most_outcomes(self, gathered: Gathering) -> int:
        by_memory = total_memory() / 2 * gathered.outcomes / (gathered.nbytes + 1)
        most = self._transitions or int(by_memory)
        return most if gathered.is_shared else min(most, MOST_OUTCOMES)


def _check_projection(outcomes: float, most: int, states: Sequence[Label]) -> None:
    if outcomes > MARGIN * most:
        excess = f"found {len(states):,} states so far, with about {outcomes:.1e} transitions"
        raise _refusal(f"{excess} where the limit is {most:,}", states, "max_transitions")


def _outcomes_waiting(states: Sequence[Label], expanded: int, walk: Walk) -> float:
    """Estimate them from a sample, since the first states may be unlike the rest."""
    counts: list[int] = []
    rng, deadline = random.Random(0), time.perf_counter() + 1
    with suppress(Exception):  # A fault is for the walk to raise, in its turn.
        while len(counts) < SAMPLE and (len(counts) < SAMPLE / 4 or time.perf_counter() < deadline):
            legal = walk.legal(state := states[rng.randrange(expanded, len(states))])
            outcomes = walk.outcomes_of(state, rng.choice(legal)) if legal else ()
            counts.append(len(legal) * len(outcomes))
    counts = sorted(counts)[: -(len(counts) // 8) or None]  # One heavy state must not decide.
    return (len(states) - expanded) * sum(counts) / max(len(counts), SAMPLE / 8)


def _refusal(
    excess: str, states: Sequence[Label], limit: str, most: int | None = None
) -> ModelError:
    """It names no state beyond the `most`, since how far a batch overshoots depends on timing."""
    latest = [states[at] for at in range(len(states))[:most][-3:]]
    return ModelError(
        f"{excess}, and the latest states are {reprlib.repr(latest)}. If part of the state grows "
        f"for ever, cap it; if the model is just large, raise {limit}="
    )
