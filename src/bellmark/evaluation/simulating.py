"""Play a policy, and keep every step. One loop serves, compiled where it can be."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bellmark.base import settings
from bellmark.base.errors import SettingError, keyword
from bellmark.base.interrupts import deferred_interrupt
from bellmark.base.progress import Progress
from bellmark.compile.jit import lean_kernel, record, wrapping
from bellmark.evaluation.rollouts import MOST_EPISODES, Effort
from bellmark.formats.writing import logs
from bellmark.formats.writing.logs import LogRows
from bellmark.models.labels import Label
from bellmark.models.policies.reading import PolicyLike
from bellmark.models.problem import TERMINATED, Problem, Sampler, Source, as_problem

MAX_STEPS = 50_000_000  # At about 50 bytes each.
FIRST_PIECE, COMPILED_PIECE, TABLE_PIECE = 500, 100_000, 2_000_000  # Steps.


def simulate(
    problem: "Source | Problem",
    policy: PolicyLike,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    step_limit: int | None = None,
    seed: int = 0,
    labels: bool | None = None,
) -> pl.DataFrame:
    """Sample paths of a policy, as a log with a row for each step. `estimate` reads it.

    Args:
        problem: A model, a simulator or a Gymnasium environment.
        policy: In any form that `evaluate` takes.
        episodes: How many to play. By default one, or as many as `steps` allow.
        steps: Stop after this many in all.
        step_limit: Cut episodes off here. By default at the problem's own limit or a plan's
            horizon, or else where a model's discount has left 1e-10 of a reward.
        seed: Fixes the paths.
        labels: Whether the policy gives actions' names (True) or numbers (False), for a simulator
            or an exported environment where it could mean either.

    Returns:
        A Polars frame of ``episode``, ``step`` (both from 0), ``state``, ``action``, ``reward``,
        ``next_state``, ``terminated`` and ``truncated``. A model that was read from a table of
        costs has ``cost`` in place of ``reward``.

    Examples:
        >>> log = bm.simulate(bm.problems.gridworld("S.G"), lambda cell: "right", episodes=5)
        >>> len(log), log.row(1)
        (10, (0, 1, [0, 1], 'right', -1.0, [0, 2], True, False))
    """
    problem, effort = as_problem(problem), Effort(episodes, steps, step_limit, seed)
    settings.one_of("labels", labels, (None, True, False))
    settings.whole("steps", effort.steps or 1, 1, MAX_STEPS)
    settings.whole("episodes", effort.episodes or 1, 1, MAX_STEPS)
    sampler, model = problem.sampler(policy, labels), problem.own_model
    with sampler.seeded(effort.seed):
        pieces = _pieces(sampler, effort, is_table=model is not None)
        if model is None:
            return logs.of_observations(pieces, sampler.actions)
        return logs.of_model(pieces, model, model.pairs.action[sampler.pairs])


@record
class _Numbers(NamedTuple):
    """Notes an observation's first numbers. A table's first is its state's position."""

    width: int

    def note(self, cells: Any, row: int, observation: Any) -> None:
        for part in range(self.width):
            cells[row, part] = observation[part]


class _Labelled(NamedTuple):
    """Notes an environment's at once, since its next step may change it."""

    label: Callable[[Any], Label]

    def note(self, cells: Any, row: int, observation: Any) -> None:
        cells[row, 0] = self.label(observation)


def _pieces(sampler: Sampler, effort: Effort, is_table: bool) -> Iterator[LogRows]:
    """The log in pieces that grow, but only so far that Ctrl-C is heard."""
    play: Callable[..., Any] = _play if sampler.is_compiled else getattr(_play, "py_func", _play)
    longest = TABLE_PIECE if is_table else COMPILED_PIECE if sampler.is_compiled else FIRST_PIECE
    episodes = effort.episodes or (max(effort.steps, MOST_EPISODES) if effort.steps else 1)
    steps, limit = effort.steps or MAX_STEPS, effort.step_limit or sampler.step_limit or MAX_STEPS
    limit = min(limit, sampler.hard_limit or limit)
    rng, world, at, spent = np.random.default_rng(effort.seed), sampler.dynamics, (0, 0), 0
    with np.errstate(over="ignore"):  # As random streams do.
        state = world.reset(rng)
    width = 1 if is_table or sampler.label else len(world.observe(state))
    kind = np.uint32 if is_table else object if sampler.label else float
    parts = (
        world,
        sampler.controller,
        _Labelled(sampler.label) if sampler.label else _Numbers(width),
    )
    play(*parts, rng, state, at, (0, 0), LogRows.empty(0, width, kind))  # Only compiles.
    with Progress("Playing") as progress, deferred_interrupt() as interrupt, wrapping():
        while at[0] < episodes and spent < steps and not interrupt.is_set():
            rows = LogRows.empty(min(FIRST_PIECE + 15 * spent, longest, steps - spent), width, kind)
            state, at, count = play(*parts, rng, state, at, (episodes, limit), rows)
            rows, spent = rows.taking(slice(count)), spent + count
            rows.truncated[-1] |= spent == steps and not rows.terminated[-1]
            is_too_long = spent == steps or spent > steps * max(2 * (at[0] + 1) / episodes, 0.05)
            if is_too_long and not effort.steps:
                advice = f"pass {keyword('step_limit')} or {keyword('steps')}"
                raise SettingError(f"the log would reach {MAX_STEPS:,} steps; {advice}")
            yield rows
            progress.update(max(at[0] / episodes, spent / steps), f"{spent:,} steps")
    if interrupt.is_set():
        raise KeyboardInterrupt


@lean_kernel
def _play(
    world: Any,
    player: Any,
    recorder: Any,
    rng: Any,
    state: Any,
    at: tuple[int, int],
    limits: tuple[int, int],
    rows: LogRows,
) -> tuple[Any, tuple[int, int], int]:
    """Play on from an episode and a step. Gives where that leads, and how many rows it fills."""
    (episode, step), (episodes, step_limit), row = at, limits, 0
    observation = world.observe(state)
    while row < len(rows.reward) and episode < episodes:
        recorder.note(rows.state, row, observation)
        action = player.act(observation)
        state, reward, ending = world.step(state, action, rng)
        observation = world.observe(state)
        recorder.note(rows.next_state, row, observation)
        rows.episode[row], rows.step[row] = episode, step
        rows.action[row], rows.reward[row] = action, reward
        is_over = bool(ending) or step + 1 == step_limit
        rows.terminated[row] = ending == TERMINATED
        rows.truncated[row] = is_over and ending != TERMINATED
        row, step = row + 1, step + 1
        if is_over:
            state, episode, step = world.reset(rng), episode + 1, 0
            observation = world.observe(state)
    return state, (episode, step), row
