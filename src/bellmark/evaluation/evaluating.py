"""Find what a given policy is worth."""

import functools
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Flags
from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation import calls
from bellmark.evaluation.amounts import PairAmounts, StateAmounts, paying
from bellmark.evaluation.performance import Performance
from bellmark.evaluation.rollouts import Effort, roll_out
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.answer import Bounds, Request, by_state, largest
from bellmark.exact.chains import flow
from bellmark.exact.objectives.base import Criterion, Play
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import System
from bellmark.models.mdp import MDP
from bellmark.models.policies.memory import is_plain
from bellmark.models.policies.reading import PolicyLike, horizon_of, read_steps
from bellmark.models.policies.tabular import TabularPolicy
from bellmark.models.problem import Problem, Source, as_problem
from bellmark.models.sets import States
from bellmark.models.values import StateValues


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(TableResult):
    """What a policy is worth on a model.

    Attributes:
        value: What can be expected from the start distribution: the discounted return, unless
            `quantity` says otherwise.
        values: The same from each state; NaN from where the policy may be left without an action.
        error_bounds: How far each of those may be from the truth. `error_bound` is the largest.
        visits: How often an episode is expected to be in each state.
        episode_length: The expected number of steps.
        stationary: Each state's share of all time. `occupancy` gives where runs are at one step.
        std: The standard deviation of the return. See also `quantile` and `tail_mean`.
        bias: With the average criterion, how much more than that each state earns in all.

    Examples:
        >>> played = bm.evaluate(bm.problems.egg_drop(floors=10), lambda state: 1)
        >>> round(played.episode_length, 6), round(played.visits[2, 5], 6)
        (5.5, 0.5)
        >>> round(played.std, 4), played.quantile(0.05), round(played.occupancy(3)[2, 7], 6)
        (2.7276, -9.0, 0.7)
    """

    mdp: MDP
    value: float
    values: StateValues
    criterion: str
    horizon: int | None
    _criterion: Criterion
    _play: Play = field()  # Given, where other results derive it.
    _bound: Bounds | None

    @property
    def policy(self) -> TabularPolicy:
        """The policy as a table. If it depends on the step, that of the first."""
        return self._play.steps[0]

    @functools.cached_property
    def error_bounds(self) -> StateValues:
        """How far each state's value may be from the truth."""
        values, bound = self.values.array, self._bound
        if bound is None:
            with calls.in_users_words(self.mdp, "the policy's"):
                proven = self._criterion.assess(self._play)
                bound = proven.error_bound + np.abs(proven.values - values)
        is_inexact = np.isfinite(values) & ~self.mdp.pairs.terminal
        return StateValues(self.mdp.pairs, by_state(bound, is_inexact))

    @property
    def error_bound(self) -> float:
        """The largest of the `error_bounds`."""
        return largest(self.error_bounds.array)

    def _facts(self) -> dict[str, Any]:
        return {
            "value": f"{self.value:.9g} ({self._criterion.describe(self.mdp.discount)})",
            "values": self.values,
        }


@overload
def evaluate(
    mdp: MDP,
    policy: PolicyLike,
    *,
    horizon: int | None = ...,
    criterion: str = ...,
    target: States | None = ...,
    avoid: States | None = ...,
    minimise: bool = ...,
    terminal_values: StateAmounts | None = ...,
    reward: PairAmounts | None = ...,
    discount: float | None = ...,
) -> Evaluation: ...
@overload
def evaluate(
    mdp: "Source | Problem",
    policy: PolicyLike,
    *,
    horizon: int | None = ...,
    criterion: str = ...,
    target: States | None = ...,
    avoid: States | None = ...,
    minimise: bool = ...,
    terminal_values: StateAmounts | None = ...,
    reward: PairAmounts | None = ...,
    discount: float | None = ...,
    episodes: int | None = ...,
    steps: int | None = ...,
    step_limit: int | None = ...,
    seed: int = ...,
    labels: bool | None = ...,
) -> Evaluation | Performance: ...
def evaluate(
    mdp: "Source | Problem",
    policy: PolicyLike,
    *,
    horizon: int | None = None,
    criterion: str = "total",
    target: States | None = None,
    avoid: States | None = None,
    minimise: bool = False,
    terminal_values: StateAmounts | None = None,
    reward: PairAmounts | None = None,
    discount: float | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    step_limit: int | None = None,
    seed: int = 0,
    labels: bool | None = None,
) -> Evaluation | Performance:
    """Find what a policy is worth: exactly where that is possible, and otherwise by playing it.

    Args:
        mdp: A model, a simulator or a Gymnasium environment.
        policy: A `Policy`, a dict or a function that gives each state's action or
            ``{action: probability}``, a list of actions in the order of ``mdp.states``, or a
            states-by-actions matrix. It may leave out states that it never reaches. With a
            horizon, it may also be a list of dicts or functions, one for each step.
        horizon: Count only this many steps. It needs a table.
        criterion: As for `solve`. Any but "total" needs a table.
        target: As for `solve`: states where a run stops. It needs a table.
        avoid: States where a run stops, having missed the target.
        minimise: As for `solve`. It does not change what a policy is worth.
        terminal_values: As for `solve`: with a horizon, the reward for where a run is at its end.
        reward: Another quantity to add up in place of the rewards, such as years of life: a
            function of state and action, a ``{(state, action): amount}`` dict whose other pairs
            get 0, or a states-by-actions matrix. It needs a table.
        discount: In place of the problem's own. An environment has none, and gets 0.99.
        episodes: Play this many games, even where the value could be computed. By default 1,000.
        steps: Play, and begin no game after this many steps in all.
        step_limit: Play, and cut games off here. By default, at the problem's own limit.
        seed: Fixes the games.
        labels: Whether the policy gives actions' names (True) or numbers (False), for a simulator
            or an exported environment where it could mean either.

    Returns:
        An `Evaluation` with each state's value, if there is a table and no amount of play was
        asked for. Otherwise a `Performance`.

    Raises:
        ModelError: If the policy is faulty, or its total is unbounded above or has no limit.

    Examples:
        >>> eggs = bm.problems.egg_drop(floors=10)
        >>> round(bm.evaluate(eggs, lambda state: 1).value, 6)
        -5.4
        >>> bm.evaluate(eggs, lambda state: 1, episodes=100).episodes
        100
        >>> round(bm.evaluate(eggs, lambda state: 1, criterion="reach", target={(2, 5)}).value, 6)
        0.5
    """
    problem, effort = as_problem(mdp, discount), Effort(episodes, steps, step_limit, seed)
    settings.one_of("labels", labels, (None, True, False))
    if reward is not None:
        if str(criterion).lower() == "reach":
            raise SettingError("reward= does not apply to the criterion 'reach', which ignores it")
        problem = as_problem(paying(problem.model(policy, labels), reward))
    note = ""
    if problem.has_table and not effort.is_given:
        try:
            model = problem.model(policy, labels)
        except ModelError as refusal:  # If the fault is the policy's, playing will show it too.
            note = f"not exact, since {getattr(refusal, 'reason', refusal)}"
        else:
            goal = calls.goal_for(model, target, avoid, minimise)
            horizon = horizon_of(policy, horizon)
            aim = calls.criterion_for(model, criterion, horizon, goal, terminal_values)
            return _from_table(model, policy, aim)
    usual: dict[str, tuple[object, object]]
    usual = {"horizon": (horizon, None), "criterion": (criterion, "total")}
    usual |= {"target": (target, None), "avoid": (avoid, None), "minimise": (minimise, False)}
    usual["terminal_values"] = terminal_values, None
    calls.refuse_unless_usual("play, or to a problem that has no table", **usual)
    sampler = problem.sampler(policy, labels)
    if problem.solver and sampler.is_compiled and is_plain(policy) and not effort.is_given:
        score = "the exact score of a game; to play, pass episodes= too"
        calls.refuse_unless_usual(score, discount=(problem.discount, problem.own_discount))
        return calls.named(problem.solver.evaluate(sampler.controller), problem)
    played = roll_out(sampler._replace(note=sampler.note or note), problem.discount, effort)
    return calls.named(played, problem)


def _from_table(mdp: MDP, policy: PolicyLike, aim: Criterion) -> Evaluation:
    play = Play(aim.system(mdp), mdp.start, read_steps(mdp, policy, aim.horizon))
    unknown = _unknown_states(mdp, aim.stopped(play))
    with calls.in_users_words(mdp, "the policy's"):
        values, bound = aim.quick_values(play), None
        if values is None:
            values, _, bound, *_ = answer = aim.assess(play)
            calls.accuracy(mdp, Request(), aim, answer, lambda: play).warn()
    if unknown is not None:
        values[unknown] = np.nan
    value, labelled = calls.from_start(mdp, values), calls.labelled_values(mdp, aim, values)
    return Evaluation(mdp, value, labelled, aim.name, aim.horizon, aim, play, bound)


def _silent_states(system: System, chain: System) -> Flags | None:
    """The states where a policy should act and does not, if there are any."""
    live = system.live
    return None if len(chain.reward) == np.count_nonzero(live) else live & ~chain.live


def _unknown_states(mdp: MDP, play: Play) -> Flags | None:
    """The states from which the policy may reach one that it has no action for."""
    if len(play.steps) > 1:
        for step, each in {id(each): (at, each) for at, each in enumerate(play.steps)}.values():
            if (silent := _silent_states(play.system, play.system.under(each))) is not None:
                state = mdp.states[int(np.argmax(silent))]
                raise ModelError(f"the policy has no action for state {state!r} at step {step}")
    chain = play.chain
    if (silent := _silent_states(play.system, chain)) is None:
        return None
    if mdp.start[unknown := Graph(chain).reaching(silent)].any():
        state = mdp.states[int(np.argmax(silent * flow(chain, mdp.start).arrivals))]
        raise ModelError(f"the policy has no action for state {state!r}, which it reaches")
    return unknown
