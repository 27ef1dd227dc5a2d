"""n-step SARSA: the target is n discounted rewards, and then the discounted Q value reached."""

from dataclasses import dataclass
from typing import NamedTuple

from bellmark.base import settings
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learner import ValueLearner
from bellmark.learning.learners.trajectory import LONGEST, Trajectory, new_trajectory


@dataclass(frozen=True, kw_only=True, repr=False)
class NStepSarsa(ValueLearner):
    """SARSA that waits `n` steps, or until the episode ends, before it bootstraps.

    Args:
        n: How many rewards a target adds up. With 1, this is `Sarsa`.
        step_size: A number or a schedule; above 1 is legal. By default ``Power(0.6)`` for a table
            or a Grid, 0.1 for Tiles, and 0.001 for a Network.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.NStepSarsa(n=3), episodes=300, seed=0)
        >>> round(run.value)
        -4
    """

    n: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.whole("n", self.n, 1, LONGEST)

    def reach(self, spec: TaskSpec) -> int:
        return int(self.n)

    def rule(self, spec: TaskSpec, agent: AgentState) -> "NStepSarsaRule":
        return NStepSarsaRule(new_trajectory(int(self.n)))


@record
class NStepSarsaRule(NamedTuple):
    recent: Trajectory

    def looks_ahead(self) -> bool:
        return True

    def update(self, agent: AgentState, step: Experience) -> None:
        recent = self.recent
        recent.append(agent, step)
        while recent.is_full() or (step.is_last and recent.size()):
            target = agent.q.values[step.next_pair]
            for age in range(recent.size() - 1, -1, -1):
                target = recent.entries[recent.slot(age)].reward + agent.discount * target
            recent.update_oldest(agent, target, recent.entries[recent.slot(0)].visits)
            recent.drop_oldest()

    def saved(self) -> Saved:
        return {"recent": self.recent}
