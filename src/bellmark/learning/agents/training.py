"""A run whose learner is an agent."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.compile.streams import Stream
from bellmark.learning.agents.answers import Menu
from bellmark.learning.agents.asking import AgentPolicy, CellLabeller, tabulated
from bellmark.learning.agents.hosting import Hosted, Relay, connected
from bellmark.learning.agents.memory import Memory
from bellmark.learning.engine import checkpoints
from bellmark.learning.engine.callbacks import Failures
from bellmark.learning.engine.checkpoints import Checkpoint, CheckpointBuffer
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Arrays, Moves, SavedState
from bellmark.learning.engine.training import NO_BUFFER, Training
from bellmark.learning.representations.grid import Grid
from bellmark.learning.representations.unchanged import Unchanged
from bellmark.models.labels import Label, Labels
from bellmark.models.policies.tabular import FixedPolicy, TabularPolicy

MOST_REMEMBERED = 2**18  # Rows whose labels are kept at hand.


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
        for cached in "_relay", "_seen_at":
            vars(self).pop(cached, None)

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
            self._table = steps, tabulated(self.memory, self.rows, self._seen_at, steps)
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
        return connected(self.rule, self.memory, self._seen_at, self._failures)

    @property
    def _actions(self) -> Labels:
        return getattr(self.task.problem, "action_names", self.rows.actions)

    @functools.cached_property
    def _seen_at(self) -> Callable[[int], tuple[Label, Menu]]:
        """From the row that the loop has just found, to what the agent is shown."""
        rows, actions, legal = self.rows, self._actions, self.agent.q.legal
        menus: dict[bytes, Menu] = {}

        def seen_at(row: int) -> tuple[Label, Menu]:
            own = slice(rows.first.item(row), rows.first.item(row + 1))
            if (
                menu := menus.get(key := rows.action[own].tobytes() + legal[own].tobytes())
            ) is None:
                if len(menus) == MOST_REMEMBERED:
                    menus.clear()
                places = np.flatnonzero(legal[own])
                allowed = zip(places.tolist(), rows.action[own][places].tolist(), strict=True)
                menu = menus[key] = Menu(actions, dict(allowed))
            return rows.states[row], menu

        is_masked = self.task.mask is not None
        if not isinstance(self.task.representation, Unchanged):
            return seen_at if is_masked else functools.lru_cache(MOST_REMEMBERED)(seen_at)
        observed, whole = self.task.observer(self.agent.representation.cells), seen_at(0)[1]
        return lambda row: (observed(), seen_at(row)[1] if is_masked else whole)
