"""The sum that can be guaranteed, when an adversary picks among each action's outcomes.

Once either player's strategy is fixed, the other faces an ordinary deterministic model. So the
two best replies bracket the value of the game, and that is the proof.
"""

import math
from collections.abc import Iterator

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.answer import Answer, Bounds, EndlessError, Request, Snapshot
from bellmark.exact.objectives.base import Stage, Sum
from bellmark.exact.structure.components import components
from bellmark.exact.system import (
    EPSILON,
    System,
    deterministic,
    first_best,
    magnitude,
    signed,
    span,
)
from bellmark.exact.total import optimum
from bellmark.exact.total.methods import policy_iteration
from bellmark.exact.total.search import Search
from bellmark.exact.total.sweeping import Sweeper
from bellmark.models.pairs import NO_PAIR

# Strategies that are best at a discount this near 1 are, as a rule, best at 1 (Blackwell, 1962).
NEARLY_ONE = [1 - 2.0**-33, 1 - 2.0**-42, 1 - 2.0**-50]
NOISE = 1e-13  # A gain of less than this share of a value may be only rounding.
SWEEPS = 8  # Between two evaluations.


class WorstCase(Sum):
    name = "worst-case"
    quantity = "worst-case return"
    promise = "guarantees {}"
    methods = ("auto", "policy-iteration")

    def __str__(self) -> str:
        return "worst-case reward"

    def optimise(self, system: System, request: Request) -> Answer:
        system = system._replace(outcome_reward=system.payments())
        misses = []
        for discount in [system.discount] if system.discount < 1 else NEARLY_ONE:
            answer = _play_out(system, discount, request)
            is_wide = answer.error_bound > request.tolerance_for(np.abs(answer.values))
            if not (count := np.count_nonzero(is_wide)):
                return answer
            misses.append((count, np.max(answer.error_bound), answer))
        return min(misses, key=lambda miss: miss[:2])[-1]

    def nudged(self, system: System, share: float) -> System:
        paid = system.payments()
        return system._replace(outcome_reward=paid + share * np.abs(paid))

    def back_up(self, system: System, values: Floats) -> Floats:
        return _worst_outcomes(system, values)[0]

    def stages(self, system: System, final: Floats) -> Iterator[Stage]:
        system, values = system._replace(outcome_reward=system.payments()), final
        states, policy = np.arange(system.size, dtype=np.uint32), system.best_pairs(system.reward)
        precision, cancellation = system.precision(1), system.cancellation()
        while True:
            later, values, policy = values, np.empty(system.size), policy.copy()
            _sweep(system, states, later, values, policy, 0.0)
            size = magnitude(later) + magnitude(values) + cancellation
            yield Stage(values, policy, precision * size)

    def realised(self, chain: System, values: Floats | None = None) -> System:
        if values is not None:
            return _against(chain, _worst_outcomes(chain, values)[1])
        # Undiscounted values cannot tell the adversary's progress from its going round in circles.
        guide = chain._replace(discount=NEARLY_ONE[0]) if chain.discount == 1 else chain
        return _against(chain, _worst_outcomes(guide, _guaranteed(guide))[1])

    def regret(self, chain: System, best: Floats, later: Floats) -> Floats:
        """Negative where the adversary gives up something now, to reach a later mistake."""
        q = chain.by_state(self.back_up(chain, later))
        return np.subtract(best, q, out=np.zeros(len(q)), where=np.isfinite(best))


def _play_out(system: System, discount: float, request: Request) -> Answer:
    """Find both players' strategies at this discount, and judge them at the system's own."""
    guide, history = system._replace(discount=discount), []
    for count, last in enumerate(_strategies(guide), 1):
        history += [last] * request.history
        if count == request.max_iterations:
            break
    values, bound = _bracket(system, last.policy, _worst_outcomes(guide, last.values)[1])
    return Answer(values, last.policy, bound, "strategy iteration", count, tuple(history))


def _strategies(system: System) -> Iterator[Snapshot]:
    """Hoffman and Karp's method: improve the policy against the adversary's best reply."""
    order, values = components(system).order, np.zeros(system.size)
    policy = system.best_pairs(system.reward)
    _sweep(system, order, values, values, policy, NOISE)
    seen = set()  # Rounding could otherwise send it round in circles.
    while (key := hash(policy.tobytes())) not in seen:
        seen.add(key)
        values = _guaranteed(system.following(policy))
        swept, better = values.copy(), policy.copy()
        for _ in range(SWEEPS):
            if not _sweep(system, order, swept, swept, better, NOISE):
                break
        yield Snapshot(values, policy, magnitude(swept - values), math.inf)
        policy = better


def _guaranteed(chain: System) -> Floats:
    """A discounted chain's worst-case values, each as exact as its own size allows."""
    search = Search(_adversary(chain))
    for _ in policy_iteration(search, Sweeper(search)):
        search.improve()
        size = np.abs(search.values) + chain.by_state(np.abs(chain.reward))
        if (search.backed_up - search.values <= NOISE * size).all():
            break
    return -search.values


def _bracket(system: System, policy: Counts, outcomes: Counts) -> tuple[Floats, Bounds]:
    """What the policy guarantees, and how far that may be from the value of the game."""
    upper = optimum.optimise(_against(system, outcomes), Request(tolerance=0.0))
    doomed = upper.values == -np.inf
    chain = system.following(np.where(doomed, NO_PAIR, policy))
    try:
        lower = optimum.optimise(_adversary(chain), Request(tolerance=0.0))
    except EndlessError as error:
        if not error.unbounded:
            raise
        return upper.values, math.inf
    if doomed[chain.next_state].any():
        return upper.values, math.inf
    width = np.abs(upper.values + lower.values) + upper.error_bound + lower.error_bound
    bound = np.where(doomed, 0, width * (1 + 4 * EPSILON))
    return np.where(doomed, -np.inf, 0 - lower.values), bound


def _adversary(chain: System) -> System:
    """The model in which each of a chain's outcomes is an action, and rewards are costs."""
    first_pair = chain.first_outcome[chain.first_pair]
    return deterministic(first_pair, chain.next_state, -chain.payments(), chain.discount)


def _against(system: System, outcomes: Counts) -> System:
    """The model in which each pair has only the given outcome."""
    rows = system.next_state[outcomes], system.payments()[outcomes]
    return deterministic(system.first_pair, *rows, system.discount)


def _worst_outcomes(system: System, values: Floats) -> tuple[Floats, Counts]:
    """Each pair's least backup, and the outcome that gives it."""
    worth = system.payments() + system.discount * values[system.next_state]
    outcomes = first_best(system.first_outcome, -worth)
    return worth[outcomes], outcomes


@lean_kernel
def _sweep(
    system: System, order: Indices, values: Floats, updated: Floats, policy: Counts, noise: float
) -> bool:
    """Back up states in order, and say whether the policy changed."""
    has_changed = False
    for state in order:
        best = _worst(system, policy[state], values) if policy[state] != NO_PAIR else 0.0
        for pair in span(system.first_pair, state):
            value = _worst(system, signed(pair), values)
            if value > best + noise * abs(best):
                best, policy[state], has_changed = value, pair, True
        updated[state] = best
    return has_changed


@inlined
def _worst(system: System, pair: int, values: Floats) -> float:
    least = np.inf
    for outcome in span(system.first_outcome, pair):
        onward = system.discount * values[system.next_state[outcome]]
        least = min(least, system.outcome_reward[outcome] + onward)
    return least
