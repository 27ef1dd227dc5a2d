"""The one way in which a Gymnasium environment is seeded, reset, stepped and checked."""

import inspect
import math
import random
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from bellmark.base.errors import ModelError
from bellmark.models.gymnasium import seeding
from bellmark.models.gymnasium.exporting import Info, ProblemEnv
from bellmark.models.gymnasium.numbering import ActionNumbers
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.problem import GOES_ON, TERMINATED, TRUNCATED, is_environment

_API = (
    "In Gymnasium, unlike the old Gym API, reset(seed=None, options=None) must return "
    "(observation, info), and step(action) (observation, reward, terminated, truncated, info)"
)
_UNPACKING = TypeError, ValueError, AssertionError  # What wrappers raise over the old API.


class Adapter:
    """An environment with discrete actions. Play it within `seeded`.

    Attributes:
        layers: The wrappers from the outside in, and last the `core`.
        actions: The numbers that `step` takes.
        exported: The problem behind an environment from `to_gymnasium`, or None.
    """

    def __init__(self, env: Any) -> None:
        _check_kind(env)
        self.env, self.layers = env, _layers(env)
        self.core = self.layers[-1]
        _check_interface(env, self.core)
        space = env.action_space
        self.actions = range(space.start, space.start + space.n)
        self.exported = self.core.problem if isinstance(self.core, ProblemEnv) else None
        self._seeds, self._first_seed = np.random.default_rng(0), 0
        self._resets, self._forgets_seed = 0, False

    @property
    def step_limit(self) -> int | None:
        """The tightest of the environment's time limits."""
        limits = [w._max_episode_steps for w in self.layers if isinstance(w, wrappers.TimeLimit)]
        if self.exported is not None:
            limits.append(self.core.step_limit)
        elif not limits and self.core.spec:
            limits.append(self.core.spec.max_episode_steps)
        return min(filter(None, limits), default=None)

    @property
    def is_plain(self) -> bool:
        """Whether the wrappers leave observations and actions as they are."""
        return (
            self.keeps_actions
            and self.env.observation_space == self.core.observation_space
            and not any(isinstance(w, gymnasium.ObservationWrapper) for w in self.layers)
        )

    @property
    def keeps_actions(self) -> bool:
        """Whether an action's number means to the wrappers what it means to the core."""
        return self.env.action_space == self.core.action_space and not any(
            isinstance(w, gymnasium.ActionWrapper) and not isinstance(w, wrappers.StickyAction)
            for w in self.layers
        )

    def action_labels(self) -> Labels:
        """The actions' numbers, which for an exported model remember what they stand for."""
        if isinstance(self.exported, MDP) and self.is_plain:
            return ActionNumbers(self.actions, self.exported.pairs)
        return Labels(self.actions)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Fix all that the environment may draw from: its generator, spaces and global streams."""
        self._seeds, self._resets = np.random.default_rng(seed), 0
        # Another's environment may hand its seed to something that takes only 32 bits.
        self._first_seed = seed if self.exported else seeding.draw_seed(self._seeds)
        others = np.random.default_rng([seed, 1])
        for space in self._spaces():
            space.seed(seeding.draw_seed(others))
        if isinstance(self.core._np_random, np.random.Generator | None):
            gymnasium.Env.reset(self.core, seed=seeding.draw_seed(others))  # Its own may forget.
        with seeding.global_streams(others):
            yield

    def example(self) -> tuple[Any, Info]:
        """A first observation, and its info."""
        with self.seeded(0):
            return self.reset()

    def reset(self) -> tuple[Any, Info]:
        """Only the first reset gets a seed, as is the custom, unless the next one loses it."""
        self._resets += 1
        if self._resets == 1:
            return self._reset(self._first_seed)
        if self._resets == 2:
            seeding.seed_global_streams(self._seeds)
            streams, outcome = self._streams(), self._reset(None)
            self._forgets_seed = streams != self._streams()  # As by np.random.seed(None).
            if not self._forgets_seed:
                return outcome
        return self._reset(seeding.draw_seed(self._seeds) if self._forgets_seed else None)

    def step(self, action: int) -> tuple[Any, float, int, Info]:
        """The observation, the reward, how the episode stands, and the info."""
        try:
            outcome = self.env.step(action)
        except _UNPACKING:
            self._check_core()
            raise
        try:
            observation, reward, terminated, truncated, info = outcome
            ending = TERMINATED if terminated else TRUNCATED if truncated else GOES_ON
            is_finite = math.isfinite(reward)
        except (TypeError, ValueError):
            raise _misfit("step", outcome) from None
        if not isinstance(info, dict):
            raise _misfit("step", outcome)
        if not is_finite:
            raise ModelError(f"the environment gave a reward that is NaN or infinite: {reward}")
        return observation, reward, ending, info

    def check_api(self) -> None:
        """Reset and step the core once, to refuse the old API before any work is done."""
        outcomes = []
        with self.seeded(0), suppress(Exception):  # Other faults are for real play to show.
            outcomes.append(self.core.reset(seed=0))
            outcomes.append(self.core.step(self.core.action_space.sample()))
        for method, size, outcome in zip(("reset", "step"), (2, 5), outcomes, strict=False):
            is_whole = isinstance(outcome, tuple | list) and len(outcome) == size
            if not (is_whole and isinstance(outcome[-1], dict)):
                raise _misfit(method, outcome) from None

    def _reset(self, seed: int | None) -> tuple[Any, Info]:
        try:
            outcome = self.env.reset(seed=seed)
        except _UNPACKING:
            self._check_core()
            raise
        match outcome:
            case observation, dict() as info:
                return observation, info
        raise _misfit("reset", outcome)

    def _check_core(self) -> None:
        """If a wrapper failed in the first episode, see whether the core's API is the cause."""
        if self.env is not self.core and self._resets <= 1:
            self.check_api()

    def _spaces(self) -> list[Any]:
        held = [
            part
            for layer in self.layers
            for part in (layer.action_space, layer.observation_space, *vars(layer).values())
        ]
        return list({id(part): part for part in held if isinstance(part, spaces.Space)}.values())

    def _streams(self) -> list[Any]:
        """What changes when a random stream is replaced or seeded afresh."""
        kinds = np.random.Generator | np.random.RandomState | random.Random
        held = [part for owner in self.layers + self._spaces() for part in vars(owner).values()]
        return [seeding.global_keys(), *(part for part in held if isinstance(part, kinds))]


def _misfit(method: str, outcome: Any) -> ModelError:
    return ModelError(f"the environment's {method} returned {reprlib.repr(outcome)}. {_API}")


def _layers(env: Any) -> list[Any]:
    return [env, *_layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _check_kind(env: Any) -> None:
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise ModelError(
            f"{type(env).__name__} is a vector environment; pass a single one, as from "
            "gymnasium.make, and use bm.sweep for many runs at once"
        )
    if isinstance(env, gymnasium.Env):
        return
    if is_environment(env):
        raise ModelError(
            f"{type(env).__name__} is not a gymnasium.Env; derive it from that class, and not "
            f"from the old gym package's. {_API}"
        )
    given = reprlib.repr(env)[:80]
    raise ModelError(f"expected an environment such as gymnasium.make('Taxi-v4'), not {given}")


def _check_interface(env: Any, core: Any) -> None:
    for name in "observation_space", "action_space":
        if not isinstance(space := getattr(env, name, None), spaces.Space):
            raise ModelError(f"the environment's {name} must be of gymnasium.spaces, not {space!r}")
    if not isinstance(env.action_space, spaces.Discrete):
        raise ModelError(
            f"an environment needs Discrete actions, not {env.action_space}; number the actions "
            "to choose from with gymnasium.wrappers.TransformAction"
        )
    keywords = ["seed"] if env is core else ["seed", "options"]  # Wrappers pass both.
    try:
        with suppress(ValueError):  # Compiled methods may not tell their signature.
            inspect.signature(core.reset).bind(**dict.fromkeys(keywords))
    except TypeError as error:
        raise ModelError(f"the environment's reset {error}. {_API}") from None
