"""Play a policy that remembers observations, or has a random stream of its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from bellmark.base.arrays import Flags
from bellmark.compile.jit import record
from bellmark.models.policies.policy import ObservingPolicy

Seeded = Callable[[int], AbstractContextManager[None]]


@record
class Announcing(NamedTuple):
    """Dynamics that tell a policy when an episode begins."""

    inner: Any
    fresh_flag: Flags

    def reset(self, rng: Any) -> Any:
        self.fresh_flag[0] = True
        return self.inner.reset(rng)

    def step(self, state: Any, action: int, rng: Any) -> Any:
        return self.inner.step(state, action, rng)

    def observe(self, state: Any) -> Any:
        return self.inner.observe(state)

    def score(self, state: Any) -> Any:
        return self.inner.score(state)


def remembers(policy: object) -> bool:
    return getattr(policy, "fresh_flag", None) is not None


def is_plain(policy: object) -> bool:
    """Whether its action follows from the observation alone."""
    return not (remembers(policy) or getattr(policy, "is_random", False))


def seeding(seeded: Seeded, policy: object) -> Seeded:
    def both(seed: int) -> AbstractContextManager[None]:
        if isinstance(policy, ObservingPolicy):
            policy.seed(seed)
        return seeded(seed)

    return both


def announcing(dynamics: Any, policy: Any) -> Any:
    return Announcing(dynamics, policy.fresh_flag) if remembers(policy) else dynamics
