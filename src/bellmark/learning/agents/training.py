"""A run whose learner is an agent."""

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.compile.streams import Stream
from bellmark.learning.agents.asking import AgentPolicy, CellLabeller, tabulated
from bellmark.learning.agents.hosting import Hosted, Relay, connected
from bellmark.learning.agents.memory import Memory
from bellmark.learning.agents.showing import Show, showing
from bellmark.learning.engine import checkpoints
from bellmark.learning.engine.callbacks import Failures
from bellmark.learning.engine.checkpoints import Checkpoint, CheckpointBuffer
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Arrays, Moves, SavedState
from bellmark.learning.engine.training import NO_BUFFER, Training
from bellmark.learning.representations.grid import Grid
from bellmark.learning.representations.unchanged import Unchanged
from bellmark.models.labels import Labels
from bellmark.models.policies.tabular import FixedPolicy, TabularPolicy

CONNECTIONS = "_relay", "_show"  # They hold one run's own arrays, so are made again for a copy.


class AgentTraining(Training):
    learner: Hosted
    memory: Memory
    has_values = is_compiled = False

    @property
    def has_table(self) -> bool:
        return self.task.may_have_model

    def _begin_learning(self, stream: Stream, clock: Clock = None) -> None:
        super()._begin_learning(stream, clock)
        self._use(Memory.begun(self.learner.given, np.random.default_rng(stream.words)))

    def _use(self, memory: Memory) -> None:
        self.memory, self._failures = memory, Failures()
        self._table: tuple[int, TabularPolicy] | None = None  # At this step.
        for name in CONNECTIONS:
            vars(self).pop(name, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name not in CONNECTIONS}

    def copy(self) -> Self:
        twin = super().copy()
        twin._use(self.memory.copy())
        return twin

    @property
    def state(self) -> SavedState:
        state = super().state
        return state._replace(arrays={**state.arrays, **self.memory.saved(self.learner.given)})

    def restore(self, state: SavedState, checkpoints: list[Checkpoint], policy: Any) -> None:
        super().restore(state, checkpoints, policy)
        self._use(Memory.restored(state.arrays, self.learner.given))

    def go_on_from(self, old: Self, own: Arrays, policy: Any) -> None:
        super().go_on_from(old, own, policy)
        self._use(old.memory)

    def take_over(self, old: Self, moves: Moves) -> None:
        super().take_over(old, moves)
        self._use(old.memory)

    def table(self) -> TabularPolicy:
        """The policy by row. Asking for it is costly, so the latest is kept."""
        steps = int(self.agent.clock["steps"])
        if self._table is None or self._table[0] != steps:
            self._table = steps, tabulated(self.memory, self.rows, self._show, steps)
        return self._table[1]

    def policy(self) -> Any:
        task = self.task
        if self.has_table:
            return task.answering(self.table())
        label, mask, first_action = task.label, task.mask, task.first_action
        if isinstance(task.representation, Grid):
            label = CellLabeller(task.feature_map, self.agent.representation.cells)
        given, memory = self.learner.given, self.memory
        return AgentPolicy(memory, given, label, mask, self._actions, first_action)

    def _choices_and_values(self) -> tuple[NDArray[Any], NDArray[Any]]:
        choices = (table := self.table()).array
        if isinstance(table, FixedPolicy):
            choices = checkpoints.choices(self.rows, choices)
        return choices, checkpoints.NOTHING

    def _players(self) -> tuple[Any, Any]:
        return self.agent._replace(exploration=self._relay), self._relay

    def _advance(
        self, last_step: int, last_episode: int, buffer: CheckpointBuffer = NO_BUFFER
    ) -> None:
        with self.memory.awake(), self._failures.raised():
            super()._advance(last_step, last_episode, buffer)

    @functools.cached_property
    def _relay(self) -> Relay:
        return connected(self.rule, self.memory, self._show, self._failures)

    @property
    def _actions(self) -> Labels:
        return getattr(self.task.problem, "action_names", self.rows.actions)

    @functools.cached_property
    def _show(self) -> Show:
        task, agent = self.task, self.agent
        is_unchanged = isinstance(task.representation, Unchanged)
        observed = task.observer(agent.representation.cells) if is_unchanged else None
        legal = None if task.mask is None else agent.q.legal
        return showing(self.rows, self._actions, legal, observed)
