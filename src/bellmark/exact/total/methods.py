"""The methods. Each moves a search's values and yields, and is resumed after an improvement."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from bellmark.exact import backups
from bellmark.exact.total.programming import optimal_values
from bellmark.exact.total.search import Search
from bellmark.exact.total.sweeping import Sweeper

Rounds = Iterator[str]  # Each round says what it did.

SMALL = 30_000  # Below this many transitions, elimination costs less than finding out if it pays.
POLICY_SWEEPS = 20  # The most in one round of modified policy iteration.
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
        sweeper.sweep(1)
        yield "Gauss-Seidel"


def policy_iteration(search: Search) -> Rounds:
    evaluated = None
    while evaluated is None or not np.array_equal(evaluated, search.policy):
        search.evaluate()
        evaluated = search.policy.copy()
        yield "policy iteration"


def modified_policy_iteration(search: Search) -> Rounds:
    _start_low_if_needed(search)
    while True:
        _step(search)
        _follow_policy(search, POLICY_SWEEPS)
        yield "modified policy iteration"


def linear_programming(search: Search) -> Rounds:
    if (values := optimal_values(search.system)) is not None:
        search.values = values
        yield "linear programming"
    yield from policy_iteration(search)  # HiGHS works to about 1e-7, and proves nothing.


def auto(search: Search) -> Rounds:
    """Try the cheapest way first, and move on whenever progress is slow."""
    if search.system.discount < 1 and len(search.system.next_state) > SMALL:
        yield from _while_mixing_quickly(search)
    for _ in range(12):
        if not search.evaluate_cheaply():
            break
        yield "policy iteration by elimination"
    sweeper = Sweeper(search)
    sweeper.start_low()
    for round_ in itertools.count():
        before = search.residual
        sweeper.sweep(16)
        yield "Gauss-Seidel"
        if round_ >= 8 and search.residual > before / 2:
            break
    for _ in policy_iteration(search):
        yield "policy iteration"
        sweeper.sweep(4)
        search.improve()


METHODS: dict[str, Callable[[Search], Rounds]] = {
    "auto": auto,
    "value-iteration": value_iteration,
    "gauss-seidel": gauss_seidel,
    "policy-iteration": policy_iteration,
    "modified-policy-iteration": modified_policy_iteration,
    "linear-programming": linear_programming,
}


def _while_mixing_quickly(search: Search) -> Rounds:
    for _ in range(20):
        search.accept()
        if not _follow_policy(search, 8):
            return
        yield "modified policy iteration"


def _follow_policy(search: Search, most: int) -> bool:
    """Sweep the policy until the changes have evened out, and say whether they did."""
    aim = SHRINKAGE * (search.high - search.low)
    return any(search.follow() <= aim for _ in range(most))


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
