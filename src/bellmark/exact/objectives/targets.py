"""What the criteria with a target share: runs stop there, and the graph settles many states."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Bounds, EndlessError, Snapshot
from bellmark.exact.objectives.base import Criterion, Goal, Play, leeway
from bellmark.exact.system import NONE, System, offsets
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy, TabularPolicy

Standing = TypeVar("Standing", Answer, Snapshot)


class PostponedError(EndlessError):
    """No policy is best, because it always pays to go round these states once more first."""


class Targeted(Criterion):
    goal: Goal

    def __init__(self, goal: Goal) -> None:
        self.goal, self.stops = goal, goal.target | goal.avoid

    def running(self, system: System) -> Flags:
        """The pairs of the states where a run goes on."""
        return np.repeat(~self.stops, np.diff(system.first_pair))

    def stopped(self, play: Play) -> Play:
        kept, old = self.running(play.system), play.steps[0].pairs
        system = play.system.keeping(kept)
        pairs = Pairs(old.states, old.actions, system.first_pair, old.action[kept])
        number = np.append(np.where(kept, np.cumsum(kept) - 1, NO_PAIR), NO_PAIR)

        def cut(policy: TabularPolicy) -> TabularPolicy:
            if isinstance(policy, FixedPolicy):
                return FixedPolicy(pairs, number[policy.array])
            return RandomPolicy(pairs, policy.chances[kept])

        distinct = {id(step): step for step in play.steps}
        cuts = {key: cut(step) for key, step in distinct.items()}
        return Play(system, play.start, [cuts[id(step)] for step in play.steps])

    def visits(self, play: Play) -> Floats:
        return super().visits(self.stopped(play))

    def paid(self, system: System) -> System:
        """The system with the rewards and the discount that count."""
        return system

    def following(self, best: Answer) -> tuple[Floats, Bounds]:
        """The values that follow the first step, and their bounds."""
        return best.values, best.error_bound

    def back_up(self, system: System, values: Floats) -> Floats:
        """What each pair is worth. No discount or small chance softens a missed target."""
        paid, is_missed = self.paid(system), values == -np.inf
        q = backups.action_values(paid, np.where(is_missed, 0, values))
        return np.where(backups.expected(paid, is_missed.astype(float)) > 0, -np.inf, q)

    def action_values(self, system: System, best: Answer) -> Floats:
        q = self.back_up(system, self.following(best)[0])
        return np.where(self.running(system), q, best.values[system.owners()])

    def optimal_pairs(self, system: System, best: Answer) -> Flags:
        (onward, bound), precision, sign = self.following(best), system.precision(), self.sign
        most = sign * self.back_up(system, onward + sign * leeway(onward, bound, precision))
        least = sign * best.values - 2 * leeway(best.values, best.error_bound, precision)
        return (most >= least[system.owners()]) | ~self.running(system)


class Settled(NamedTuple):
    """What graph search has decided."""

    values: Floats  # Where states are not open.
    policy: Counts  # The same, with NO_PAIR where any pair will do.
    open: Flags  # The states that are left to solve.
    pairs: Flags  # Those of their pairs that are worth trying.

    def remainder(self, system: System, ends: Counts, count: int) -> System:
        """The open states, then `count` terminal ones. `ends` says which of those each other is."""
        size, pairs = np.count_nonzero(self.open), np.flatnonzero(self.pairs)
        first = offsets(self.pairs)[system.first_pair[:-1][self.open]]
        rest = system.regrouped(pairs, np.append(first, np.full(count + 1, len(pairs), np.uint32)))
        place = np.where(self.open, offsets(self.open)[:-1], size + ends).astype(np.uint32)
        return rest._replace(next_state=place.take(rest.next_state))

    def completed(self, system: System, solve: Callable[[], Answer], sign: int) -> Answer:
        """Fill in the open states from the remainder's answer, whose values have this sign."""
        states, pairs = np.flatnonzero(self.open), np.flatnonzero(self.pairs)
        any_pair = system.first_choices
        policy = np.where(self.policy == NO_PAIR, any_pair, self.policy)
        if not len(states):
            return Answer(self.values, policy, 0.0, "graph search")
        try:
            found = solve()
        except EndlessError as error:
            raise PostponedError(states[error.states], unbounded=error.unbounded) from None

        def spread(amounts: Any, others: NDArray[Any] | None = None) -> NDArray[Any]:
            whole = np.zeros(system.size) if others is None else others.copy()
            whole[states] = amounts[: len(states)] if np.ndim(amounts) else amounts
            return whole

        def restored(part: Standing) -> Standing:
            return part._replace(
                values=spread(sign * part.values + 0.0, self.values),
                policy=spread(pairs[part.policy[: len(states)]], policy),
                error_bound=spread(part.error_bound),
            )

        return restored(found)._replace(
            method=f"graph search, then {found.method}",
            history=tuple(map(restored, found.history)),
            stakes=spread(found.stakes) if len(found.stakes) else NONE,
        )
