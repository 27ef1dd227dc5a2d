"""Set a policy against a simulator or an environment, in the fastest form that both allow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError, ModelError
from bellmark.models.dynamics import dynamics, plain_dynamics
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.gymnasium.numbering import in_terms_of
from bellmark.models.gymnasium.seeding import global_streams
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs
from bellmark.models.policies.controller import (
    Controller,
    FunctionController,
    Learned,
    action_chooser,
    action_codes,
    controller,
    state_chooser,
)
from bellmark.models.policies.plan import Plan
from bellmark.models.simulator import Simulator

if TYPE_CHECKING:
    from bellmark.models.gymnasium.adapter import Adapter


def _seeded(seed: int) -> AbstractContextManager[None]:
    """For a policy that chooses at random."""
    return global_streams(np.random.default_rng([seed, 1]))


class Match(NamedTuple):
    world: Any  # With the methods of `Dynamics`.
    player: Controller
    is_compiled: bool
    has_score: Callable[[], bool]  # An environment shows this only in play.
    step_limit: int | None
    hard_limit: int | None = None  # One that cannot be raised.
    note: str = ""
    seeded: Callable[[int], AbstractContextManager[None]] = _seeded  # The context to play in.


def simulator_match(simulator: Simulator, policy: Any, labels: bool | None = None) -> Match:
    plain, note = plain_dynamics(simulator), ""
    shared = lambda: simulator.score is not None, simulator.step_limit
    if simulator.compiled:
        example = plain.observe(plain.reset(np.random.default_rng(0)))
        try:
            player = controller(policy, simulator.action_names, example, labels)
        except CompileError as refusal:
            note = f"played in plain Python. {refusal}"
        else:
            return Match(dynamics(simulator), player, True, *shared)
    player = FunctionController(action_chooser(policy, simulator.action_names, labels))
    return Match(plain, player, False, *shared, note=note)


Moment = tuple[
    Any, dict[str, Any], int
]  # An observation, its info, and the episode's steps so far.


def environment_match(adapter: "Adapter", policy: Any, labels: bool | None, note: str) -> Match:
    """`labels` says whether the policy speaks in the labels of an exported problem."""
    limit = adapter.step_limit
    if isinstance(policy, Plan):  # A plan is judged over its own horizon.
        limit = min(limit or policy.horizon, policy.horizon)
        stages: dict[int, Callable[[Moment], int]] = {}

        def choose(moment: Moment) -> int:
            *_, step = moment
            if (stage := id(policy.choices[step])) not in stages:
                stages[stage] = _chooser(adapter, policy.at(step), labels)
            return stages[stage](moment)

        player = FunctionController(choose)
    else:
        player = FunctionController(_chooser(adapter, policy, labels))
    world = EnvironmentDynamics(adapter)
    return Match(world, player, False, lambda: world.saw_score, limit, limit, note, adapter.seeded)


def _chooser(adapter: "Adapter", policy: Any, labels: bool | None) -> Callable[[Moment], int]:
    problem: Any = adapter.exported
    codes = {number: number for number in adapter.actions}
    if labels and not adapter.keeps_actions:
        raise ModelError("a wrapper changes the actions, so their labels no longer name them")
    if isinstance(problem, Simulator) and adapter.keeps_actions:
        codes = action_codes(policy, problem.action_names, labels, prefers_labels=False)
    elif labels:
        by_label = _labelled_chooser(problem.pairs, in_terms_of(problem.pairs, policy))
        return lambda moment: by_label(adapter.core.position)
    choose = state_chooser(policy, codes, Labeller.of(adapter.env.observation_space))
    if isinstance(policy, Learned):
        return lambda moment: choose(*moment[:2])
    return lambda moment: choose(moment[0])


def _labelled_chooser(pairs: Pairs, policy: Any) -> Callable[[int], int]:
    """From a state's position to an action's, with the checks that the model itself would make."""
    actions = pairs.actions
    choose = state_chooser(policy, {action: at for at, action in enumerate(actions)}, lambda s: s)

    def by_label(position: int) -> int:
        if pairs.terminal[position]:  # An episode may begin there.
            return 0
        number = choose(state := pairs.states[position])
        if pairs.find(position, actions[number]) is None:
            raise ModelError(
                f"the policy takes action {actions[number]!r} in state {state!r}, where the legal "
                f"actions are {Labels(pairs.actions_at(position))!r}"
            )
        return number

    return by_label


class EnvironmentDynamics:
    """An environment with the methods of `Dynamics`. Its states are moments, seen whole."""

    def __init__(self, adapter: "Adapter") -> None:
        self._adapter, self.saw_score = adapter, False

    def reset(self, rng: np.random.Generator) -> Moment:
        return *self._adapter.reset(), 0

    def step(
        self, state: Moment, action: int, rng: np.random.Generator
    ) -> tuple[Moment, float, int]:
        observation, reward, ending, info = self._adapter.step(action)
        return (observation, info, state[2] + 1), float(reward), ending

    def observe(self, state: Moment) -> Moment:
        seen, _, _ = state
        if isinstance(seen, np.ndarray) and (seen != seen).any():
            raise ModelError(f"the environment gave an observation that holds NaN: {seen}")
        return state

    def score(self, state: Moment) -> float:
        _, info, _ = state
        self.saw_score |= "score" in info
        return float(info.get("score", 0))
