"""Find what a given policy is worth."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.base.arrays import Flags
from bellmark.base.errors import ModelError
from bellmark.base.summary import Summarised
from bellmark.evaluation import calls
from bellmark.evaluation.played import dispatch
from bellmark.exact.answer import Bounds, Request, by_state, largest
from bellmark.exact.behaviour import read_steps, silent_states
from bellmark.exact.chains import flow
from bellmark.exact.objectives.base import Criterion, Play
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import System
from bellmark.models.mdp import MDP
from bellmark.models.policies.plan import Plan
from bellmark.models.values import StateValues


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Summarised):
    """What a policy is worth.

    Attributes:
        value: What can be expected from the start distribution.
        values: The same from each state; NaN from where the policy may be left without an action.
    """

    mdp: MDP
    value: float
    values: StateValues
    criterion: str
    horizon: int | None
    _criterion: Criterion
    _play: Play
    _bound: Bounds | None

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

    @functools.cached_property
    def visits(self) -> StateValues:
        """How often an episode is expected to be in each state, without discounting."""
        with np.errstate(all="ignore"):
            return StateValues(self.mdp.pairs, self._criterion.visits(self._play))

    @functools.cached_property
    def episode_length(self) -> float:
        """The expected number of steps; infinite if the policy may never end."""
        return float(self.visits.array[~self.mdp.pairs.terminal].sum())

    def _facts(self) -> dict[str, Any]:
        return {
            "value": f"{self.value:.9g} ({self._criterion.describe(self.mdp.discount)})",
            "values": self.values,
        }


@dispatch.also_played(dispatch.evaluate)
def evaluate(
    mdp: MDP, policy: Any, *, horizon: int | None = None, criterion: str = "total"
) -> Evaluation:
    """Find a policy's exact value from every state.

    Args:
        mdp: The model. A simulator or an environment that cannot be graded exactly is played, and
            takes the keywords `episodes`, `steps`, `step_limit`, `seed`, `discount` and `labels`.
        policy: A `Policy`, a dict or a function that gives each state's action or
            ``{action: probability}``, a list of actions in the order of ``mdp.states``, or a
            states-by-actions matrix. It may leave out states that it never reaches. With a
            horizon, it may also be a list of dicts or functions, one for each step.
        horizon: Count only this many steps.
        criterion: As for `solve`.

    Raises:
        ModelError: If the policy is faulty, or its total is unbounded above or has no limit.
    """
    calls.require_model("evaluate", mdp)
    aim = calls.read_criterion(criterion, horizon_of(policy, horizon))
    calls.check_doubt(mdp, aim)
    play = Play(System.of(mdp), mdp.start, read_steps(mdp.pairs, policy, aim.horizon))
    unknown = _unknown_states(mdp, play)
    with calls.in_users_words(mdp, "the policy's"):
        values, bound = aim.quick_values(play), None
        if values is None:
            values, _, bound, *_ = answer = aim.assess(play)
            calls.accuracy(mdp, Request(), aim, answer, lambda: play).warn()
    if unknown is not None:
        values[unknown] = np.nan
    value, by_state = calls.from_start(mdp, values), StateValues(mdp.pairs, values)
    return Evaluation(mdp, value, by_state, aim.name, aim.horizon, aim, play, bound)


def horizon_of(policy: Any, horizon: int | None) -> int | None:
    """A plan is judged over its own horizon, unless another is given."""
    return policy.horizon if horizon is None and isinstance(policy, Plan) else horizon


def _unknown_states(mdp: MDP, play: Play) -> Flags | None:
    """The states from which the policy may reach one that it has no action for."""
    if len(play.steps) > 1:
        for step, each in {id(each): (at, each) for at, each in enumerate(play.steps)}.values():
            if (silent := silent_states(mdp.pairs, each.chain(play.system))) is not None:
                state = mdp.states[int(np.argmax(silent))]
                raise ModelError(f"the policy has no action for state {state!r} at step {step}")
    chain = play.chain
    if (silent := silent_states(mdp.pairs, chain)) is None:
        return None
    if mdp.start[unknown := Graph(chain).reaching(silent)].any():
        state = mdp.states[int(np.argmax(silent * flow(chain, mdp.start).arrivals))]
        raise ModelError(f"the policy has no action for state {state!r}, which it reaches")
    return unknown
