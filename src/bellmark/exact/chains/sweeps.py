"""Stationary weights of a chain that soon forgets its start, by Gauss-Seidel.

Small changes from sweep to sweep would prove nothing, as a chain may change regime seldom. So
two unlike starts are swept side by side, until they agree in every state.
"""

import math

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.compile.jit import lean_kernel, summing
from bellmark.exact.chains.moves import Moves
from bellmark.exact.system import TINY, span, unsigned

AGREEMENT = 1e-10  # The share by which they may still differ.
FEWEST_SWEEPS, MOST_SWEEPS = 10, 400
LONG_ROW = 16  # From this many moves to states in a run, vector instructions repay their set-up.


def swept_weights(moves: Moves, states: Indices, label: Indices) -> tuple[Floats, bool]:
    """The weights so far, and whether they have settled. It stops early if they will not."""
    pending, leaving, weights = np.zeros((moves.size, 2)), *np.zeros((2, moves.size))
    # The second start lies mostly on a few states, so as to differ in every slow way.
    own, lots = label[states], 1 / (1 - np.random.default_rng(0).random(len(states))) ** 2
    pending[states, 0] = np.bincount(own, lots)[own] / np.bincount(own)[own]
    pending[states, 1] = lots
    is_run = np.zeros(moves.size, np.bool_)
    _survey(moves, states, leaving, is_run)
    gaps: list[float] = []
    while (gap := _sweep(moves, states, leaving, is_run, pending.ravel(), weights)) > AGREEMENT:
        gaps.append(gap)
        recent = gaps[-1 - max(len(gaps) // 4, 3) :]
        pace = math.log(recent[0] / gap) / len(recent)
        is_hopeful = pace * (MOST_SWEEPS - len(gaps)) > math.log(gap / AGREEMENT)
        if len(gaps) >= FEWEST_SWEEPS and not is_hopeful:
            break
    return weights, gap <= AGREEMENT


@lean_kernel
def _survey(moves: Moves, states: Indices, leaving: Floats, is_run: Flags) -> None:
    for state in states:
        begin, end = moves.first[state], moves.first[state + 1]
        total, strays = _survey_row(moves, state)
        leaving[state], is_run[state] = total, end - begin >= LONG_ROW and not strays


@summing
def _survey_row(moves: Moves, state: int) -> tuple[float, bool]:
    """The chance of leaving a state, and whether its successors are anything but a run."""
    total, strays, begin = 0.0, False, moves.first[state]
    for move in span(moves.first, state):
        total += moves.probability[move] * (moves.next_state[move] != state)
        strays |= moves.next_state[move] != moves.next_state[begin] + (move - begin)
    return total, strays


@lean_kernel
def _sweep(
    moves: Moves, states: Indices, leaving: Floats, is_run: Flags, pending: Floats, weights: Floats
) -> float:
    """Pass on what has flowed into each state. Gives the largest share by which the two differ."""
    gap, one, two = 0.0, unsigned(1), unsigned(2)
    for state in states:
        if leaving[state] == 0:  # It is a class of its own.
            weights[state] = 1
            continue
        here, begin, stays = two * state, unsigned(moves.first[state]), 1 / leaving[state]
        even, odd = pending[here] * stays, pending[here + one] * stays
        if is_run[state]:
            at = two * moves.next_state[begin]
            for step in range(unsigned(moves.first[state + 1]) - begin):
                _pass_on(pending, at + two * step, moves.probability[begin + step], even, odd)
        else:
            for move in span(moves.first, state):
                _pass_on(pending, two * moves.next_state[move], moves.probability[move], even, odd)
        pending[here] = pending[here + one] = 0
        weights[state], gap = even, max(gap, abs(even - odd) / (min(even, odd) + TINY))
    return min(gap, 1 / TINY)


@summing
def _pass_on(pending: Floats, at: int, chance: float, even: float, odd: float) -> None:
    first, second = pending[at], pending[at + unsigned(1)]
    pending[at], pending[at + unsigned(1)] = first + chance * even, second + chance * odd
