"""One-step actor-critic (Barto, Sutton and Anderson, 1983): target = r + discount * V(s')."""

from dataclasses import dataclass
from typing import NamedTuple

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learners.policy_gradient import Gradient, PolicyGradient


@dataclass(frozen=True, kw_only=True, repr=False)
class ActorCritic(PolicyGradient):
    """Learn a random policy at every step, from the errors of a critic that learns its values.

    `run.q` holds the actions' preferences, and `run.values` the critic's values. The critic must
    be able to tell states apart; where they look alike, use `Reinforce`.

    Args:
        step_size: For the preferences: a number or a schedule. The default suits the
            representation, and does not depend on the rewards' unit.
        value_step_size: The same for the critic.
        initial_policy: ``{action: probability}`` to start from in every state of a table or a
            Grid. By default, all are as likely.
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.ActorCritic(), episodes=300, seed=0)
        >>> round(run.value), round(run.values[0, 0])
        (-4, -4)
    """

    def rule(self, spec: TaskSpec, agent: AgentState) -> "ActorCriticRule":
        return ActorCriticRule(self.gradient(spec, agent))


@record
class ActorCriticRule(NamedTuple):
    gradient: Gradient

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        target = step.reward + agent.discount * self.gradient.values.values[step.next_state]
        self.gradient.ascend(agent, step.state, step.pair, target)

    def saved(self) -> Saved:
        return {"gradient": self.gradient}
