"""REINFORCE (Williams, 1992): the target is the return that followed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bellmark.base import settings
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learners.policy_gradient import Gradient, PolicyGradient
from bellmark.learning.learners.trajectory import LONGEST, Trajectory, new_trajectory

HORIZONS = 5  # Times 1 / (1 - discount) steps, beyond which rewards hardly count.


@dataclass(frozen=True, kw_only=True, repr=False)
class Reinforce(PolicyGradient):
    """Learn a random policy from whole episodes: make likelier what did better than expected.

    An episode that is cut off, or outlasts the discount, takes the value reached as the rest of
    its return. `run.q` holds the actions' preferences, and `run.values` the baseline.

    Args:
        baseline: Judge a return against its state's learned value. False judges it against 0.
        step_size: For the preferences: a number or a schedule. The default suits the
            representation, and does not depend on the rewards' unit.
        value_step_size: The same for the baseline.
        initial_policy: ``{action: probability}`` to start from in every state of a table or a
            Grid. By default, all are as likely.
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.Reinforce(), episodes=300, seed=0)
        >>> round(run.value), round(sum(run.policy[0, 0].values()), 9)
        (-4, 1.0)
    """

    baseline: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.one_of("baseline", self.baseline, (True, False))

    def reach(self, spec: TaskSpec) -> int:
        horizon = HORIZONS / (1 - spec.discount) if spec.discount < 1 else LONGEST
        return min(spec.step_limit, math.ceil(horizon), LONGEST)

    def rule(self, spec: TaskSpec, agent: AgentState) -> "ReinforceRule":
        gradient = self.gradient(spec, agent, bool(self.baseline))
        return ReinforceRule(gradient, new_trajectory(self.reach(spec)))


@record
class ReinforceRule(NamedTuple):
    gradient: Gradient
    episode: Trajectory

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        episode = self.episode
        episode.append(agent, step)
        if not (step.is_last or episode.is_full()):
            return
        episode.sum_returns(agent.discount, self.gradient.values.values[step.next_state])
        while episode.size():
            entry = episode.entries[episode.slot(0)]
            self.gradient.ascend(agent, entry.state, entry.pair, entry.reward)
            episode.drop_oldest()

    def saved(self) -> Saved:
        return {"gradient": self.gradient, "episode": self.episode}
