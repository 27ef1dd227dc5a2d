"""A user's own update rule."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.compile.borrowing import borrowed
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.compile.user_code import compile_function
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.learner import ValueLearner
from bellmark.models.pairs import Pairs


class Transition(NamedTuple):
    """What a user's rule is told of a step. States and pairs are numbered from 0."""

    state: np.int64
    pair: np.int64
    reward: float
    next_state: np.int64
    next_pair: np.int64  # The one that will be taken; only for an on-policy rule.
    best_next_value: float  # Over the next state's legal actions.
    terminated: bool  # If so, the next pair and the best next value are worth 0.
    is_last: bool  # The episode terminated or was cut off.
    discount: float
    step_size: float
    visits: int  # Of the pair, before this one.
    parameters: Any


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule(ValueLearner):
    """A learner with your own update, which is compiled into the loop.

    Args:
        update: ``update(q, step, memory)`` may change any entry of `q`, an array with a value for
            each state-action pair. `step` has the numbers `state`, `pair`, `reward`,
            `next_state`, `next_pair`, `best_next_value`, `terminated`, `is_last`, `discount`,
            `step_size`, `visits` and `parameters`.
        on_policy: Choose the next action before the update, and give it as `step.next_pair`.
        memory: How many rows `memory` has. Each is as long as `q`, starts at 0, and is yours.
        parameters: A number, or a tuple of them, to find in `step.parameters`. Changing them needs
            no new compilation.
        step_size: A number or a schedule; above 1 is legal. By default ``Power(0.6)``.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> def update(q, step, memory):
        ...     target = step.reward + step.discount * step.best_next_value
        ...     q[step.pair] += step.step_size * (target - q[step.pair])
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> round(bm.learn(maze, bm.Rule(update), episodes=300, seed=0).value)
        -4
    """

    update: Callable[[Floats, Transition, Floats], None] = field(kw_only=False)
    on_policy: bool = False
    memory: int = 0
    parameters: Any = ()

    needs_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.whole("memory", self.memory, 0, 1000)
        settings.one_of("on_policy", self.on_policy, (True, False))

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        agent = super().agent(spec, pairs, stream)
        return agent._replace(exploration=Rescanning(agent.exploration))

    def rule(self, spec: TaskSpec, agent: AgentState) -> "CustomRule":
        memory = np.zeros((int(self.memory), len(agent.q.values)))
        at = np.int64(0)
        example = Transition(at, at, 0.0, at, at, 0.0, False, False, 1.0, 0.1, 0, self.parameters)
        update = compile_function(
            self.update,
            agent.q.values.copy(),
            example,
            memory.copy(),
            role="the update rule",
            remedy="To run it as plain Python, which is much slower, set NUMBA_DISABLE_JIT=1.",
        )
        return CustomRule(update, memory, self.parameters, bool(self.on_policy))


@record
class CustomRule(NamedTuple):
    function: Callable[[Floats, Transition, Floats], None]
    memory: Floats
    parameters: Any
    on_policy: bool

    def looks_ahead(self) -> bool:
        return self.on_policy

    def update(self, agent: AgentState, step: Experience) -> None:
        q, visits = agent.q, agent.q.visits[step.pair]
        q.scan(step.next_state)
        transition = Transition(
            np.int64(step.state),
            np.int64(step.pair),
            step.reward,
            np.int64(step.next_state),
            np.int64(step.next_pair),
            q.best_value(step.next_state),
            step.next_state == q.end,
            step.is_last,
            agent.discount,
            agent.step_size.now(agent.clock, q, step.state, visits),
            visits,
            self.parameters,
        )
        self.function(borrowed(q.values), transition, borrowed(self.memory))
        q.values[q.first[q.end]] = 0.0  # Whatever the rule wrote, an ending is worth nothing.

    def saved(self) -> Saved:
        return {"memory": self.memory}


@record
class Rescanning(NamedTuple):
    """Explores a table that may have been written to anywhere."""

    exploration: Any

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        q.scan(state)
        return self.exploration.choose(q, state, clock, stream)
