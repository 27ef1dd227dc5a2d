"""One learner with one choice of settings, and the problem that each of its runs gets."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from bellmark.learning.agents.agent import Agent
from bellmark.learning.engine.training import Training, checked_lengths
from bellmark.learning.learn import learn, prepare
from bellmark.learning.learner import Learner
from bellmark.learning.representations.representation import Representation
from bellmark.learning.run import Run
from bellmark.models.labels import Label
from bellmark.models.problem import Source
from bellmark.studies.running.copying import Copies

LENGTHS = ("steps", "episodes")
OPENING = 100  # steps

Keywords = dict[str, Any]
Measures = Mapping[str, Callable[[Run], float]]
ProblemOrMaker: TypeAlias = "Source | Callable[..., Source]"
Contender = Learner | Agent | Mapping[str, object]  # Or the keywords of `learn`, with a learner.


class LearnKeywords(TypedDict, total=False):
    """Those that a study hands on to `learn`."""

    representation: Representation | None
    action_mask: Callable[..., Sequence[bool]] | bool | None
    discount: float | None
    start: Label | Mapping[Label, float]
    step_limit: int | None


class Totals(NamedTuple):
    """Where a run stands after some steps. Other code or constants would seldom give the same."""

    seed: int
    steps: int
    episodes: int
    returns: float
    rewards: float


@dataclass(frozen=True, eq=False)
class Variant:
    """One learner with one choice of settings, to be run on every seed.

    Attributes:
        name: Such as ``"sarsa, step_size=0.1"``.
        labels: The learner's name and the grid's settings, as the study's table shows them.
        problem: A model, a simulator, or a function that makes a new environment.
        keywords: The rest of what `learn` is given.
        measures: The study's own, by name.
    """

    name: str
    labels: dict[str, str | float]
    problem: ProblemOrMaker
    keywords: Keywords
    measures: Measures = dataclasses.field(default_factory=dict)

    def learn(self, seed: int, **more: object) -> Run:
        problem, keywords, _ = self._new()
        return learn(problem, seed=seed, **{**keywords, **more})

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, Keywords, Measures]]:
        """A run's own problem, keywords and measures. An environment is closed afterwards."""
        made = self._new()
        try:
            yield made
        finally:
            if callable(self.problem) and not isinstance(self.problem, Lent):
                close(made[0])

    @contextmanager
    def prepared(self, seed: int) -> Iterator[tuple[Training, Measures]]:
        with self.opened() as (problem, keywords, measures):
            keywords = {key: value for key, value in keywords.items() if key not in LENGTHS}
            yield prepare(problem, seed=seed, **keywords), measures

    def totals(self, seed: int, steps: int) -> Totals:
        with self.prepared(seed) as (training, _):
            training.train(steps, None, 1, False, Event())
            return Totals(seed, *training.checkpoints[-1][:4])

    def opening(self) -> Totals | None:
        """The totals after a few steps, unless they differ from one go to the next."""
        with suppress(Exception):
            totals = self.totals(0, min(filter(None, (OPENING, *self.lengths()))))
            return None if self.departure(totals) else totals
        return None

    def departure(self, expected: Totals) -> str | None:
        """How a run departs from these totals, if it does."""
        try:
            got = self.totals(expected.seed, expected.steps)
        except Exception as fault:
            return f"it raises {type(fault).__name__}: {fault}"
        if np.allclose(got[1:], expected[1:], rtol=1e-12, atol=0, equal_nan=True):
            return None
        return (
            f"on seed {got.seed}, {got.steps:,} steps end {got.episodes:,} episodes and earn "
            f"{got.rewards:.12g}, not {expected.episodes:,} and {expected.rewards:.12g}"
        )

    def _new(self) -> tuple[Any, Keywords, Measures]:
        if isinstance(self.problem, Copies):
            env, companions = self.problem.with_companions()
            return env, *(companions or (self.keywords, self.measures))
        problem = self.problem() if callable(self.problem) else self.problem
        return problem, self.keywords, self.measures

    def lengths(self) -> tuple[int | None, int | None]:
        """The steps and the episodes to learn for."""
        return checked_lengths(*map(self.keywords.get, LENGTHS))


class Lent(functools.partial[Any]):
    """A function that gives the same environment every time, which is the user's to close."""


def close(env: Any) -> None:
    with suppress(Exception):  # The run is done, whatever becomes of its environment.
        env.close()
