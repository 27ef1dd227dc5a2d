"""The methods. Each moves a search's values and yields, and is resumed after an improvement."""

import itertools
from collections.abc import Callable, Generator, Iterator

import numpy as np

from bellmark.base.arrays import Counts
from bellmark.exact import backups
from bellmark.exact.system import System
from bellmark.exact.total.programming import optimal_values
from bellmark.exact.total.search import NOISE, Search
from bellmark.exact.total.sweeping import Sweeper

Rounds = Iterator[str]  # Each round says what it did.

SMALL = 30_000  # Below this many transitions, elimination costs less than finding out if it pays.
DEEP = 30  # From this many steps across, ordered sweeps may succeed where plain ones failed.
PATIENCE = 100  # The most rounds that `auto` gives one strategy.
POLICY_SWEEPS = 20  # Between two improvements.
ROUND = 70  # About how many passes over a chain it takes to evaluate it.
FEW_SWEEPS = 4  # Enough to pass on the changes to a policy that has settled.
SETTLED = 0.05  # A policy that changes in less than this share of states needs no full sweeps.
ROUGH, FINE = 0.03, 1e-10  # The most and least of the residual that a rough evaluation leaves.
SHRINKAGE = 0.03  # Sweeping a policy further than this is wasted if the policy then changes.


def value_iteration(search: Search) -> Rounds:
    _start_low_if_needed(search)
    while True:
        _step(search)
        yield "value iteration"


def gauss_seidel(search: Search) -> Rounds:
    _start_low_if_needed(search)
    sweeper = Sweeper(search)
    while True:
        sweeper.sweep()
        yield "Gauss-Seidel"


def policy_iteration(search: Search, sweeper: Sweeper | None = None) -> Rounds:
    solver, evaluated = search.sparse_solver, search.policy
    earned = np.full(search.system.size, -np.inf)
    while True:
        search.evaluate()
        # In exact arithmetic some value rises and none falls. If not, rounding has taken over.
        rise = search.values - earned
        if rise.max() <= 0 or rise.min() < -1e-6 * search.scale:
            search.policy = evaluated
            return
        earned, evaluated = search.values.copy(), search.policy.copy()
        yield f"policy iteration by {solver}"
        if np.array_equal(evaluated, search.policy):
            return
        if sweeper:
            sweeps = _sweeps_in_a_round(search.system) if solver.is_used else 1
            sweeper.sweep(min(sweeps, FEW_SWEEPS) if _has_settled(search, evaluated) else sweeps)


def modified_policy_iteration(search: Search) -> Rounds:
    _start_low_if_needed(search)
    while True:
        _step(search)
        for _ in range(POLICY_SWEEPS):
            search.follow()
        yield "modified policy iteration"


def linear_programming(search: Search) -> Rounds:
    if (values := optimal_values(search.system)) is not None:
        search.values = values
        yield "linear programming"
    yield from policy_iteration(search)  # HiGHS works to about 1e-7, and proves nothing.


def auto(search: Search) -> Rounds:
    """Try the cheapest way first, and move on whenever progress is slow."""
    sweeper, is_discounted = Sweeper(search), search.system.discount < 1
    if not search.sparse_solver.is_used:  # Otherwise these have failed on a like system.
        if is_discounted and len(search.system.next_state) + len(search.system.row) > SMALL:
            search.pack_policy()
            yield from follow_while_quick(search, slowest=0.75, grace=1)
        is_low = yield from _eliminate_while_cheap(search, sweeper)
        if is_discounted:
            yield from follow_while_quick(search)
            search.unpack_policy()
        if sweeper.has_goal and (sweeper.depth >= DEEP or not is_discounted):
            if not is_low:
                sweeper.start_low()
            yield from _sweep_while_quick(search, sweeper)
            yield from _eliminate_while_cheap(search, sweeper)  # Sweeps often undo the cycles.
    if is_discounted or search.system.is_chain or _costs_to_go_on(search.system):
        yield from _evaluate_roughly(search, sweeper)
    yield from policy_iteration(search, sweeper)


METHODS: dict[str, Callable[[Search], Rounds]] = {
    "auto": auto,
    "value-iteration": value_iteration,
    "gauss-seidel": gauss_seidel,
    "policy-iteration": policy_iteration,
    "modified-policy-iteration": modified_policy_iteration,
    "linear-programming": linear_programming,
}


def follow_while_quick(search: Search, slowest: float = 0.93, grace: int = 8) -> Rounds:
    """For models that soon forget where they started.

    Args:
        slowest: The most of the spread that a sweep may leave, on average.
        grace: How many sweeps may go by before it shrinks at all, as with a lead time.
    """
    for _ in range(PATIENCE):
        if search.high - search.low < search.rounding:  # The largest values hide all progress.
            return
        search.accept()
        if not _follow_policy(search, slowest, grace):
            return
        yield "modified policy iteration"


def _eliminate_while_cheap(search: Search, sweeper: Sweeper) -> Generator[str, None, bool]:
    """For policies that are acyclic, banded or in small components. Says if there were any.

    Policy iteration may advance by only one state a round. Once the rounds have cost as much as
    studying the graph would, each is helped along by sweeps.
    """
    choices = len(search.system.reward) / search.system.size
    before = np.empty(0, np.int64)
    for round_ in range(PATIENCE):
        if not search.evaluate_cheaply():
            return round_ > 0
        evaluated = search.policy.copy()
        yield "policy iteration by elimination"
        if np.array_equal(evaluated, before):
            break
        before = evaluated
        if round_ >= int(choices**0.5) - 1 and not sweeper.spread() and round_ >= 3:
            sweeper.sweep()
    return True


def _sweep_while_quick(search: Search, sweeper: Sweeper) -> Rounds:
    """For deep models with a drift.

    The residual need not fall until values have propagated from the goal to every state.
    """
    is_slow = has_settled = False
    for round_ in itertools.count():
        residual, policy = search.residual, search.policy.copy()
        if has_settled:
            sweeper.spread()
        else:
            sweeper.sweep()
        if has_settled and is_slow:
            sweeper.settle_pockets()
        sweeper.follow(POLICY_SWEEPS)
        yield "Gauss-Seidel outward from the goal"
        has_settled = _has_settled(search, policy)
        is_slow = not search.residual < residual / 2
        if is_slow and round_ > 4 + sweeper.depth / POLICY_SWEEPS:
            return


def _evaluate_roughly(search: Search, sweeper: Sweeper) -> Rounds:
    """Inexact policy iteration: a policy that is about to change is not worth evaluating well.

    That can diverge, so whenever the residual fails to fall, evaluation becomes more exact. And
    sweeps then carry the improvements further than one step a round.
    """
    system, share, stalls = search.system, ROUGH, 0
    evaluated = search.policy if system.is_chain else np.empty(0, np.int64)
    for round_ in range(PATIENCE):
        if (before := search.high - search.low) <= NOISE * search.rounding:
            return
        sweeper.release()
        is_settled = np.array_equal(evaluated, evaluated := search.policy.copy())
        needed = max(search.aim / before / 4, FINE)
        if stalls and not system.live.all():
            # What is left counts as a reward at every step, and so could outweigh ever ending.
            paid = np.abs(system.reward[search.policy[system.live]]).mean()
            share = max(min(share, paid / before), FINE)
        level = search.values.mean()
        search.evaluate_roughly(min(share, needed) if is_settled else share)
        yield f"policy iteration by {search.sparse_solver}"
        fall = (search.high - search.low) / before
        if fall < 0.5 or round_ == 0:
            share = min(10 * share, ROUGH)
            continue
        if fall > 1:  # Exact policy iteration does that too, but it never lowers the values.
            share = max(share / (2 if search.values.mean() > level else 30), FINE)
        if (stalls := stalls + 1) > 2:
            sweeper.sweep(_sweeps_in_a_round(system))


def _sweeps_in_a_round(system: System) -> int:
    """As many as cost about what one policy's evaluation does."""
    return min(POLICY_SWEEPS, 1 + ROUND * system.size // len(system.reward))


def _has_settled(search: Search, earlier: Counts) -> bool:
    return int(np.count_nonzero(earlier != search.policy)) < SETTLED * len(earlier)


def _costs_to_go_on(system: System) -> bool:
    """If not, the least error in the values can lead to a tied policy that all but never ends."""
    goes_on = backups.expected(system, system.live.astype(float)) > 0
    return bool(np.all(system.reward[goes_on] < 0))


def _follow_policy(search: Search, slowest: float, grace: int) -> bool:
    """Sweep the policy until the changes have evened out; give up if they shrink too slowly."""
    spreads, enough = [search.high - search.low], max(search.aim, search.rounding)
    while True:
        spreads.append(spread := search.follow())
        rate = spread / spreads[-2] if spread < spreads[-2] else 1.0
        # The improvement that comes next is one more sweep, so it can take the last step.
        if spread * rate <= enough:
            return True
        is_near = spread * rate**4 <= enough
        if spread < SHRINKAGE * spreads[0] and not is_near:
            return True
        window = grace + 1
        if len(spreads) > window + 1 and not spread < slowest**window * spreads[-1 - window]:
            return False


def _step(search: Search) -> None:
    """Back up every state once. Undiscounted, a self-loop may last too long to be iterated."""
    if search.system.discount == 1:
        states = np.arange(search.system.size, dtype=np.uint32)
        backups.sweep(search.system, states, search.values, search.backed_up, search.policy.copy())
    search.accept()


def _start_low_if_needed(search: Search) -> None:
    """Undiscounted values that start too high fall only by a cycle's cost, which may be tiny."""
    if search.system.discount == 1 and search.low < 0:
        search.evaluate()
        search.improve()
