"""A model of a simulator or an environment, checked against the real thing."""

import copy
import warnings
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats, Index, Indices
from bellmark.base.errors import SettingError
from bellmark.estimation.model import Estimate, worst_value
from bellmark.estimation.sampling import Explorer, Samples
from bellmark.evaluation.evaluating import evaluate
from bellmark.evaluation.performance import Rollouts
from bellmark.evaluation.rollouts import Effort, roll_out
from bellmark.evaluation.solving import solve
from bellmark.learning.engine.table import QTable
from bellmark.learning.engine.training import Training
from bellmark.learning.learn import prepare
from bellmark.learning.policies import EnvironmentPolicy, GreedyPolicy, ObservationPolicy
from bellmark.learning.representations.grid import Grid
from bellmark.learning.representations.representation import Numbered
from bellmark.models.builders.outcome_rows import end_label
from bellmark.models.gymnasium.numbering import ActionNumbers, source_of
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs
from bellmark.models.policies.policy import Policy
from bellmark.models.policies.reading import PolicyLike, tabulate
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy
from bellmark.models.problem import Problem, is_environment
from bellmark.models.summary import Summarised
from bellmark.models.terms import Terms

COMPILED_STEPS, PYTHON_STEPS = 5_000_000, 1_000_000
# Steps played to try each candidate model and to check the winner, as shares of those sampled.
TRIAL_SHARE, CHECK_SHARE = 0.03, 0.1
LEEWAY = 0.2  # No grid is exact, so only a larger share of disagreement is reported.


@dataclass(frozen=True, repr=False)
class Check(Summarised):
    """What the model says its best policy earns, beside what that policy really earned.

    Attributes:
        predicted: The policy's value in the model; undiscounted, if the simulator has a score.
        measured: The same, from playing it.
        agrees: Whether they differ by no more than sampling error and 20%.
        rollouts: The episodes that were played.
    """

    predicted: float
    measured: float
    agrees: bool
    rollouts: Rollouts

    def _facts(self) -> dict[str, Any]:
        verdict = "agrees" if self.agrees else "DISAGREES"
        return {
            "predicted": f"{self.predicted:.6g}",
            "measured": f"{self.measured:.6g} in {self.rollouts.episodes:,} episodes ({verdict})",
            "mean return": f"{self.rollouts.mean_return:.6g}, undiscounted",
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampledEstimate(Estimate):
    """A model of a simulator or an environment. Through a grid, its states are cells.

    Attributes:
        policy: The model's best policy, as a function of observations.
        check: How that policy did in the simulator.
        rows: Each state's place in the grid.

    Examples:
        >>> import gymnasium
        >>> lake = gymnasium.make("FrozenLake-v1", desc=["SF", "HG"], is_slippery=False)
        >>> model = bm.estimate(lake, discount=0.9, steps=500)
        >>> round(model.check.measured, 3), model.check.agrees
        (0.9, True)
    """

    policy: Policy
    check: Check
    rows: Indices

    def on_observations(self, policy: PolicyLike) -> PolicyLike:
        """Turn a policy of this model's states into one that can play the simulator.

        Args:
            policy: One action for each of this model's states, in any form.

        Returns:
            A policy on observations. In a cell that was never acted in, it takes the action of the
            nearest one that was.
        """
        if isinstance(self.policy, EnvironmentPolicy) and self.policy.mask:
            return self.policy.preferring(*_choices(self, self.rows, policy))
        if not isinstance(self.policy, ObservationPolicy):
            return policy  # Without a grid, the states are the observations.
        greedy = _following(self.policy.greedy, self, self.rows, policy)
        return replace(self.policy, greedy=greedy)

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.check!r}"


def from_simulator(
    problem: Problem, grid: Grid | None, steps: int | None, seed: int, unseen_value: float | None
) -> SampledEstimate:
    grid = problem.recommended.get("representation") if grid is None else grid
    is_discrete, has_mask = _survey(problem, grid)
    needs_grid = grid is not None or not is_discrete
    if needs_grid and not isinstance(grid, Grid):
        raise SettingError(f"cut the observations into cells with grid=bm.Grid(...), not {grid!r}")
    usual = COMPILED_STEPS if problem.is_compiled else PYTHON_STEPS
    steps = usual if steps is None else settings.whole("steps", steps, 1, 2**50)

    explorer = Explorer(steps=steps)
    options: Any = {"representation": grid, "action_mask": has_mask, "discount": problem.discount}
    training = prepare(problem, explorer, seed=seed, **options)
    training.train(steps, None, 1, progress=True)
    if training.interrupted:
        raise KeyboardInterrupt

    def played(candidate: _Candidate, share: float, seed: int) -> Rollouts:
        effort = Effort(steps=max(int(share * steps), 1), seed=seed)
        return roll_out(problem.sampler(candidate.policy), problem.discount, effort)

    # A grid hides part of the state, so more samples do not always make a better model.
    rounds = reversed(explorer.samples) if grid else [explorer.samples[-1]]
    candidates = [_candidate(training, each, problem.terms, unseen_value) for each in rounds]
    if len(candidates) > 1:
        candidates.sort(key=lambda candidate: -played(candidate, TRIAL_SHARE, seed + 1).value)
    model, rows, best, policy = candidates[0]
    if len(rows) == 1:
        advice = "narrow the grid's bounds" if grid else "sample more steps"
        warnings.warn(f"every observation fell in {model.states[0]!r}; {advice}", stacklevel=3)
    check = _check(model, best, played(candidates[0], CHECK_SHARE, seed + 2))
    parts = {field.name: getattr(model, field.name) for field in fields(model)}
    return SampledEstimate(**parts, policy=policy, check=check, rows=rows)


def _survey(problem: Problem, grid: Grid | None) -> tuple[bool, bool]:
    """Whether the observations are discrete, and whether actions are masked."""
    if not is_environment(env := problem.source):
        return False, False
    from bellmark.models.gymnasium import bounds, observed_states
    from bellmark.models.gymnasium.adapter import Adapter

    _, info = Adapter(env).example()
    is_discrete = observed_states.count(env.observation_space) > 0
    if grid is None and not is_discrete:
        bounds.require_numbers(env.observation_space)
    return is_discrete, "action_mask" in info


class _Candidate(NamedTuple):
    model: Estimate
    rows: Indices
    best: FixedPolicy
    policy: Policy  # The same, on observations.


def _candidate(
    training: Training, samples: Samples, words: Terms, unseen_value: float | None
) -> _Candidate:
    task, agent = training.task, training.agent
    if unseen_value is None:
        unseen_value = worst_value(samples.reward_range[0], task.discount, task.step_limit)
    named = task.labelled(training.rows)
    model, rows = _labelled(samples, agent.q, named, unseen_value)
    parts = model.terms.state if task.representation.features else words.state
    terms = replace(model.terms, state=parts, action=words.action)
    model = replace(model, step_limit=task.step_limit, terms=terms)
    if (source := source_of(named)) is not None:
        actions = ActionNumbers(model.pairs.actions[:], source)
        model = replace(model, pairs=replace(model.pairs, actions=actions))
    best = solve(model)
    ranked = GreedyPolicy(agent.representation, _ranked(agent.q, model, rows, best.q.array), True)
    greedy = _following(ranked, model, rows, best.policy)
    return _Candidate(model, rows, best.policy, task.policy(training.rows, greedy))


def _labelled(
    samples: Samples, q: QTable, named: Pairs, unseen_value: float
) -> tuple[Estimate, Indices]:
    """The model of the table's rows that were seen, and which rows those are."""
    model = samples.model
    seen: Any = np.flatnonzero(np.bincount(np.r_[model.owner, model.next_state, q.end]))
    names = Labels(named.states.take(seen[:-1]))
    states, start = Labels([*names, end_label(names)]), samples.starts[seen] / samples.starts.sum()
    place = np.searchsorted(seen, np.arange(model.states)).astype(Index)
    return Estimate.counted(
        model._replace(owner=place[model.owner], next_state=place[model.next_state]),
        model.pairs - q.first[model.owner],
        states,
        named.actions,
        terminal=seen == q.end,
        reward_range=samples.reward_range,
        unseen_value=unseen_value,
        start={states[at]: start[at] for at in np.flatnonzero(start).tolist()},
    ), seen[:-1]


def _ranked(q: QTable, model: Estimate, rows: Indices, worth: Floats) -> QTable:
    """A table whose values, from 0 to 1, say what to fall back on when an action is masked."""
    tried, values = model.evidence.counts > 0, np.zeros_like(q.values)
    pairs = q.first[rows[model.pairs.state[tried]]] + model.pairs.action[tried]
    values[pairs[worth[tried].argsort()]] = np.linspace(0.5, 1, len(pairs))
    return q._replace(values=values)


def _choices(model: Estimate, rows: Indices, policy: PolicyLike) -> tuple[Indices, Indices]:
    """The rows where a policy takes an action that was tried, and those actions."""
    if not isinstance(behaviour := tabulate(model.pairs, policy), FixedPolicy):
        raise SettingError("to play a simulator, a policy needs one action for each state")
    chosen = behaviour.array[: len(rows)]
    acts = (chosen != NO_PAIR) & (model.evidence.counts[chosen] > 0)
    return rows[acts], model.pairs.action[chosen[acts]]


def _following(
    greedy: GreedyPolicy, model: Estimate, rows: Indices, policy: PolicyLike
) -> GreedyPolicy:
    """Make it follow a policy. A cell with no action copies the nearest that has one."""
    action = np.full(greedy.q.end, -1)
    np.put(action, *_choices(model, rows, policy))
    if not isinstance(cells := greedy.representation.cells, Numbered):
        action = _nearest(action.reshape(cells.shape)).ravel()

    q: QTable = copy.deepcopy(greedy.q)
    q.values[:] /= 2
    q.values[q.first[: q.end] + np.maximum(action, 0)] = 1
    return greedy._replace(q=q)


def _nearest(action: Counts) -> Counts:
    from scipy.ndimage import distance_transform_cdt

    return action[tuple(distance_transform_cdt(action < 0, "taxicab", False, True))]


def _check(model: Estimate, policy: FixedPolicy, rollouts: Rollouts) -> Check:
    measured, (low, high) = rollouts.value, rollouts.interval
    if rollouts.mean_score is not None:  # Its value is then a score, which the model lacks.
        model = replace(model, discount=1)
        measured, (low, high) = rollouts.mean_return, rollouts.return_interval
    is_cut = rollouts.cut_off and model.discount**rollouts.step_limit > 1e-3
    predicted = evaluate(model, policy, horizon=rollouts.step_limit if is_cut else None).value
    leeway = LEEWAY * max(abs(predicted), abs(measured))
    agrees = bool(low - leeway <= predicted <= high + leeway)
    if not agrees:
        warnings.warn(
            f"the model expects its best policy to earn {predicted:.4g}, but in the simulator it "
            f"earned {measured:.4g}; use a finer grid or more steps",
            stacklevel=4,
        )
    return Check(predicted, measured, agrees, rollouts)
