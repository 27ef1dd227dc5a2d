"""An agent's policy: a table of its answers where there is a model, and else the agent itself."""

import collections
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.base.errors import SettingError
from bellmark.learning.agents.agent import Agent
from bellmark.learning.agents.answers import Menu
from bellmark.learning.agents.memory import Memory
from bellmark.learning.agents.showing import Show
from bellmark.learning.engine.state import Arrays
from bellmark.learning.policies import legal_positions
from bellmark.learning.representations.feature_map import FeatureMap, Info, InfoMask, Mask
from bellmark.learning.representations.grid import CellLabels, EdgedCells, EvenCells
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy, TabularPolicy

# An agent with no `policy` is asked to act in each state this many times, at least and at most.
FEWEST_ASKS, MOST_ASKS = 4, 1000


def tabulated(memory: Memory, rows: Pairs, show: Show, steps: int) -> TabularPolicy:
    """Ask a copy of the agent about every state that has a choice."""
    copy, first = memory.copy(), rows.first.tolist()
    agent, who = copy.agent, f"{type(copy.agent).__name__}.policy"
    open_states = np.flatnonzero(np.diff(rows.first) > 1).tolist()
    ask, times = agent.policy, 1
    if getattr(ask, "__func__", None) is Agent.policy:
        ask, who = agent.act, f"{type(agent).__name__}.act"
        times = max(MOST_ASKS, steps // 10) // max(len(open_states), 1)
        times = min(max(times, FEWEST_ASKS), MOST_ASKS)
    chosen = np.where(rows.terminal, NO_PAIR, first[:-1]).tolist()
    mixtures: dict[int, float] = {}
    with copy.awake():
        for row in open_states:
            state, menu = show(row)
            try:
                answer = ask(state, menu.actions)
                if times > 1 and not isinstance(answer, dict):
                    answers = [answer, *(ask(state, menu.actions) for _ in range(times - 1))]
                    answer = _shares(answers, menu, who, state)
            except Exception as fault:
                fault.add_note(f"This came up in {who}, asked about state {state!r} for grading.")
                raise
            try:
                chosen[row] += menu.places[answer]
            except (KeyError, TypeError):
                chances = menu.chances(answer, who, state)
                mixture = {first[row] + menu.places[action]: p for action, p in chances.items()}
                chosen[row] = next(iter(mixture))
                mixtures |= mixture if len(mixture) > 1 else {}
    fixed = FixedPolicy(rows, np.array(chosen))
    if not mixtures:
        return fixed
    weights = fixed.chances
    weights[list(mixtures)] = list(mixtures.values())
    return RandomPolicy(rows, weights)


def _shares(answers: Sequence[Any], menu: Menu, who: str, state: Label) -> dict[Label, float]:
    try:
        totals: Any = collections.Counter(answers)
    except TypeError:  # Some are arrays or probabilities.
        totals = collections.Counter()
        for answer in answers:
            totals.update(menu.chances(answer, who, state))
    return {action: total / len(answers) for action, total in totals.items()}


@dataclass(frozen=True)
class CellLabeller:
    """From an observation to its cell of a Grid."""

    feature_map: FeatureMap
    cells: EvenCells | EdgedCells

    def __call__(self, observation: Any) -> Label:
        cell = self.cells.cell(self.feature_map.see(observation))
        return CellLabels(tuple(self.cells.shape.tolist()))[cell]


class AgentPolicy(ObservingPolicy):
    """Call it with an observation, and it asks a copy of the agent. Do not share it by threads."""

    is_random = True  # For all that is known.

    def __init__(
        self,
        memory: Memory | Arrays,
        given: Agent | None,
        label: Labeller | CellLabeller | None,
        mask: Mask,
        actions: Labels,
        first_action: int,
    ) -> None:
        """Without the agent as it was `given`, the `memory` is still as it was saved."""
        self._memory, self._given = memory, given
        self.label, self.mask, self.actions, self.first_action = label, mask, actions, first_action

    @property
    def reads_info(self) -> bool:
        return isinstance(self.mask, InfoMask)

    @property
    def saved_memory(self) -> Arrays:
        memory: Any = self._memory
        return memory if self._given is None else memory.saved(self._given)

    def take_code_from(self, given: Agent) -> None:
        self._memory, self._given = Memory.restored(self.saved_memory, given), given

    def seed(self, seed: int) -> None:
        vars(self).pop("_copy", None)
        stream = self._copy.rng.bit_generator
        stream.state = type(stream)([seed, 1]).state

    def __call__(self, observation: Any, info: Info | None = None) -> Label:
        agent, menu = self._copy.agent, self._whole_menu
        if self.mask is not None:
            legal = legal_positions(self.mask, observation, info, len(self.actions))
            menu = Menu(self.actions, {at: at for at in legal})
        state = self.label(observation) if self.label else observation
        answer = agent.policy(state, menu.actions)
        try:
            return self.first_action + menu.places[answer]
        except (KeyError, TypeError):
            chances = menu.chances(answer, f"{type(agent).__name__}.policy", state)
        numbered = {self.first_action + menu.places[action]: p for action, p in chances.items()}
        return numbered if isinstance(answer, dict) else next(iter(numbered))

    def __getitem__(self, observation: Any) -> Label:
        return self(observation)

    __iter__ = None  # Or else `__getitem__` would make it look like an endless list.

    @functools.cached_property
    def _copy(self) -> Memory:
        if not isinstance(self._memory, Memory):
            raise SettingError(
                "code is never saved; to use this policy, pass its agent again: "
                "bm.load(path, learner=...)"
            )
        return self._memory.copy()

    @functools.cached_property
    def _whole_menu(self) -> Menu:
        return Menu(self.actions, {at: at for at in range(len(self.actions))})

    def __repr__(self) -> str:
        return f"AgentPolicy({'<not loaded>' if self._given is None else repr(self._given)})"
