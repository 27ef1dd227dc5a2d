"""The exact distribution, where runs can have few enough totals to list them all."""

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.exact.chains.moves import Moves
from bellmark.exact.risk.distribution import Distribution, tallied
from bellmark.exact.risk.process import Process

BUDGET, STEP_COST = 4_000_000, 400  # In totals that are carried on by one step.
SAME = 1e-13  # Totals that differ by this share differ only by rounding.


def listed(process: Process) -> Distribution | None:
    """Follow all runs, and merge those that are in one state with one total."""
    steps, shift, missing = process.cut(SAME)
    if steps * STEP_COST > BUDGET:
        return None
    state = np.flatnonzero(process.start)
    total, chance, live = np.zeros(len(state)), process.start[state], process.chain.live
    ended, left, weight, before = [], BUDGET, 1.0, None
    for step in range(int(steps)):
        if not (goes_on := live[state]).all():
            ended.append(((total + process.final[state])[~goes_on], chance[~goes_on]))
            state, total, chance = state[goes_on], total[goes_on], chance[goes_on]
        if (chain := process.chain_at(step)) is not before:
            before, moves, paid = chain, Moves.of(chain), chain.payments()
        first = moves.first[state].astype(np.int64)
        ways = moves.first[state + 1] - first
        left -= (count := int(ways.sum())) + STEP_COST
        if left < count * (steps - step - 1) * process.wanders:
            return None
        source = np.repeat(np.arange(len(state)), ways)
        move = np.arange(count) + (first - (np.cumsum(ways) - ways))[source]
        state, total, chance = _merged(
            moves.next_state[move].astype(np.int64),
            total[source] + weight * paid[move],
            chance[source] * moves.probability[move],
        )
        weight *= chain.discount
    worth = np.where(live[state], weight * process.final[state], process.final[state])
    ended.append((total + worth, chance * ~(live[state] & (missing > 0))))
    values, chances = map(np.concatenate, zip(*ended, strict=True))
    _, values, chances = _merged(np.zeros(len(values), np.int64), values, chances)
    return Distribution(*tallied(values, chances), "enumeration", shift, missing=missing)


def _merged(state: Counts, total: Floats, chance: Floats) -> tuple[Counts, Floats, Floats]:
    order = np.lexsort((total, state))
    state, total, is_new = state[order], total[order], np.ones(len(order), np.bool_)
    is_new[1:] = (state[1:] != state[:-1]) | (np.diff(total) > SAME * np.abs(total[1:]))
    return state[is_new], total[is_new], np.add.reduceat(chance[order], np.flatnonzero(is_new))
