"""Dyna-Q+ (Sutton, 1990): a recalled reward gains bonus * sqrt(steps since the pair was tried)."""

import copy
import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Moves, Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.learner import ValueLearner
from bellmark.learning.learners.q_learning import QLearningRule
from bellmark.learning.learners.traces import LastStep
from bellmark.learning.representations.representation import Representation
from bellmark.learning.schedules import Rate

_STEP = np.dtype(
    [("state", Index), ("pair", Index), ("next_state", Index), ("reward", float), ("at", np.int64)],
    align=True,
)
UNLISTED = -1


@dataclass(frozen=True, kw_only=True, repr=False)
class DynaQPlus(ValueLearner):
    """Dyna-Q for a problem that changes: it goes back to what it has not tried for a long time.

    It recalls each pair's latest outcome. An untried action of a known state is taken to stay
    there, for no reward. `run.q` and `run.policy` come from the same steps without their bonuses,
    which only guide exploration. To change the problem, see `Run.resume`.

    Args:
        planning_steps: How many remembered steps to learn from after each real one.
        bonus: Kappa, in the unit of the rewards. A recalled reward gains this times the square
            root of the steps since its pair was last taken.
        step_size: A number or a schedule. By default 0.5, since one that fell would stop following
            changes.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.shortcut_maze
        >>> run = bm.learn(maze(), bm.DynaQPlus(planning_steps=50), steps=3000, seed=0)
        >>> run.resume(problem=maze(changed=True), steps=3000).returns["length"].min()
        10.0
    """

    planning_steps: int = 10
    bonus: float = 1e-3

    needs_table: ClassVar[bool] = True
    plans_result: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.whole("planning_steps", self.planning_steps, 0, 100_000)
        settings.number("bonus", self.bonus, 0)

    def default_step_size(self, representation: Representation) -> Rate:
        return 0.5

    def rule(self, spec: TaskSpec, agent: AgentState) -> "LatestStepsRule":
        own = copy.deepcopy(agent.q)._replace(visits=agent.q.visits, legal=agent.q.legal)
        rule = latest_steps_rule(agent, self.planning_steps)
        return rule._replace(is_plus=True, bonus=float(self.bonus), plain=agent._replace(q=own))

    def learned(self, agent: AgentState, rule: Any) -> QTable:
        return rule.plain.q


@record
class LatestStepsRule(NamedTuple):
    q_learning: QLearningRule
    steps: Any  # The latest of each pair that is listed.
    size: Counts  # One number: how many are.
    place: Counts  # By pair: its position in `steps`, or UNLISTED.
    planning_steps: int
    is_plus: bool
    bonus: float
    plain: AgentState  # Of Dyna-Q+: it learns from tried pairs only, and without the bonus.

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        self.q_learning.update(agent, step)
        now = agent.clock.steps
        if self.is_plus:
            self.plain.q.scan(step.next_state)  # Its mask may have changed.
            self.q_learning.update(self.plain, step)
            if agent.q.visits[step.pair] == 0:
                self.imagine_untried(agent.q, step.state)
        self.remember(step.state, step.pair, step.reward, step.next_state, now)
        for _ in range(self.planning_steps):
            old = self.steps[agent.stream.below(self.size[0])]
            self.rehearse(agent, old, self.bonus * math.sqrt(now - old.at))
            if self.is_plus and agent.q.visits[old.pair]:
                self.rehearse(self.plain, old, 0.0)

    def rehearse(self, agent: AgentState, old: Any, bonus: float) -> None:
        step = Experience(old.state, old.pair, old.reward + bonus, old.next_state, old.pair, False)
        self.q_learning.update(agent, step)

    def imagine_untried(self, q: QTable, state: Index) -> None:
        for pair in q.row(state):
            if self.place[pair] == UNLISTED:
                self.remember(state, Index(pair), 0.0, state, 0)

    def remember(self, state: Index, pair: Index, reward: float, after: Index, at: int) -> None:
        if self.place[pair] == UNLISTED:
            self.place[pair] = self.size[0]
            self.size[0] += 1
        step = self.steps[self.place[pair]]
        step.state, step.pair, step.reward, step.next_state = state, pair, reward, after
        step.at = at

    def saved(self) -> Saved:
        s = self.steps
        outcome = {"reward": s.reward, "next_state": s.next_state, "at": s.at}
        steps = {"state": s.state, "pair": s.pair, **outcome}
        plain = self.plain.q if self.is_plus else None
        return {"steps": steps, "size": self.size, "place": self.place, "plain": plain}

    def take_over(self, old: "LatestStepsRule", moves: Moves) -> None:
        self.plain.q.take_over(old.plain.q, moves)
        size = self.size[0] = old.size[0]
        self.steps[:size] = old.steps[:size]
        steps = self.steps[:size]
        steps.state, steps.next_state = moves.states[steps.state], moves.states[steps.next_state]
        steps.pair, self.place[moves.pairs] = moves.pairs[steps.pair], old.place

    def is_sound(self, agent: AgentState) -> bool:
        listed = self.steps[: self.size[0]]
        return bool(
            len(listed) == self.size[0] == np.count_nonzero(self.place != UNLISTED)
            and self.plain.q.is_sound(agent)
            and agent.q.owns(listed.state, listed.pair)
            and np.array_equal(self.place[listed.pair], np.arange(len(listed)))
            and np.all((listed.next_state <= agent.q.end) & np.isfinite(listed.reward))
            and np.all((listed.at >= 0) & (listed.at <= agent.clock.steps))
        )


def latest_steps_rule(agent: AgentState, planning_steps: int) -> LatestStepsRule:
    q = agent.q
    return LatestStepsRule(
        QLearningRule(LastStep()),
        steps=np.zeros(len(q.values), _STEP).view(np.recarray),
        size=np.zeros(1, np.int64),
        place=np.full(len(q.values), UNLISTED),
        planning_steps=int(planning_steps),
        is_plus=False,
        bonus=0.0,
        plain=agent,
    )
