"""Estimate what a policy earns by playing. One loop serves, compiled where it can be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.interrupts import deferred_interrupt
from bellmark.base.progress import Progress
from bellmark.compile.jit import lean_kernel, wrapping
from bellmark.evaluation import estimates
from bellmark.evaluation.performance import Rollouts
from bellmark.models.problem import TERMINATED, Sampler

EPISODES, MOST_EPISODES = 1000, 1_000_000  # By default, and if only the steps are given.
COMPILED_STEPS, PYTHON_STEPS = 10_000_000, 200_000
FEWEST_GAMES = 10  # By default, no game takes more than this share of the steps.
LATE = 0.1  # Past this share of the step limit, a game's death rate is taken to be steady.


@dataclass(frozen=True)
class Effort:
    """How much to play. No game is begun once `episodes` or `steps` are reached."""

    episodes: int | None = None
    steps: int | None = None
    step_limit: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", settings.whole("seed", self.seed))
        for name in "episodes", "steps", "step_limit":
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, settings.whole(name, given, 1, 2**62))

    @property
    def is_given(self) -> bool:
        return bool(self.episodes or self.steps or self.step_limit)


class Game(NamedTuple):
    """A game so far."""

    length: int = 0
    value: float = 0.0
    total: float = 0.0
    weight: float = 1.0  # The discount to the power of the length.
    early_score: float = 0.0  # The score when the game became late.


class Scoring(NamedTuple):
    discount: float
    step_limit: int
    late: int


def roll_out(sampler: Sampler, discount: float, effort: Effort) -> Rollouts:
    usual_steps = COMPILED_STEPS if sampler.is_compiled else PYTHON_STEPS
    steps = effort.steps or (math.inf if effort.episodes else usual_steps)
    episodes = effort.episodes or (MOST_EPISODES if effort.steps else EPISODES)
    longest = max(effort.steps or 0, usual_steps) // FEWEST_GAMES
    limit = effort.step_limit or min(sampler.step_limit or longest, longest)
    limit = min(limit, sampler.hard_limit or limit)
    scoring = Scoring(discount, limit, max(int(LATE * limit), 1))

    with sampler.seeded(effort.seed):
        games = _play_games(sampler, scoring, episodes, steps, effort.seed)
    length, value, total, score, early_score, ending = games.T
    cut_off, late = ending != TERMINATED, length > scoring.late
    if sampler.has_score():
        late_score, late_deaths = (score - early_score)[late].sum(), int((late & ~cut_off).sum())
        interval = estimates.whole_game_score(score, cut_off, late_score, late_deaths)
    else:
        interval = estimates.mean_with_interval(value)
    return_interval = estimates.mean_with_interval(total)
    return Rollouts(
        value=interval.value,
        mean_score=interval.value if sampler.has_score() else None,
        interval=interval,
        mean_return=return_interval.value,
        return_interval=return_interval,
        discount=discount,
        episodes=len(games),
        cut_off=int(cut_off.sum()),
        step_limit=int(length[cut_off].max(initial=0)) or limit,
        steps=int(length.sum()),
        note=sampler.note,
        games=np.c_[length, value, total, score, cut_off],
        discounted_return=float(value.mean()),
    )


def _play_games(
    sampler: Sampler, scoring: Scoring, episodes: int, steps: float, seed: int
) -> Floats:
    """A row for each game. Play goes in short stretches, so that Ctrl-C is heard."""
    play: Callable[..., Any] = _play if sampler.is_compiled else getattr(_play, "py_func", _play)
    stretch = 50_000 if sampler.is_compiled else 100
    rng, rows = np.random.default_rng(seed), np.empty((stretch, 6))
    with np.errstate(over="ignore"):  # As random streams do.
        state, game = sampler.dynamics.reset(rng), Game()
    finished, count, spent = [], 0, 0
    play(sampler.dynamics, sampler.controller, scoring, rng, state, game, rows, 0)  # Only compiles.
    # Numba crashes if Ctrl-C is raised while it hands a named tuple back to Python.
    with Progress("Playing") as progress, deferred_interrupt() as interrupt, wrapping():
        while count < episodes and (spent < steps or game.length) and not interrupt.is_set():
            wanted = min(episodes - count, stretch) if spent < steps else 1
            allowed = min(steps - spent, stretch) if spent < steps else stretch
            state, game, done, taken = play(
                sampler.dynamics,
                sampler.controller,
                scoring,
                rng,
                state,
                game,
                rows[:wanted],
                allowed,
            )
            finished.append(rows[:done].copy())
            count, spent = count + done, spent + taken
            progress.update(min(max(count / episodes, spent / steps), 1), f"{count:,} games")
    if interrupt.is_set():
        raise KeyboardInterrupt
    return np.concatenate(finished)


@lean_kernel
def _play(
    world: Any,
    player: Any,
    scoring: Scoring,
    rng: Any,
    state: Any,
    game: Game,
    rows: Floats,
    steps: int,
) -> tuple[Any, Game, int, int]:
    """Play on until the rows are full or the steps are spent."""
    length, value, total, weight, early_score = game
    done = taken = 0
    while taken < steps and done < len(rows):
        state, reward, ending = world.step(state, player.act(world.observe(state)), rng)
        value, total = value + weight * reward, total + reward
        weight = weight * scoring.discount if weight > 1e-100 else 0.0  # Subnormals are slow.
        length, taken = length + 1, taken + 1
        if length == scoring.late:
            early_score = world.score(state)
        if ending or length == scoring.step_limit:
            row = float(length), value, total, world.score(state), early_score, 1.0 * ending
            for column in range(len(row)):
                rows[done, column] = row[column]
            state, done = world.reset(rng), done + 1
            length, value, total, weight, early_score = 0, 0.0, 0.0, 1.0, 0.0
    return state, Game(length, value, total, weight, early_score), done, taken
