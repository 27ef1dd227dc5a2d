"""Backward induction of an expected sum, many steps to a call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats
from bellmark.base.progress import Progress
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact import backups
from bellmark.exact.answer import Answer
from bellmark.exact.system import System, span, unsigned, widened

CHUNK = 30_000_000  # Transitions in one call of the kernel, so that Ctrl-C is answered.
DRIFT, SCALE, BOUND, EARLIER_BOUND = range(4)


class Induction(NamedTuple):
    """No action gains on another by more than the drift: the sum of each step's range of changes.

    So a state's other actions are left alone until the drift has used up its best one's lead.
    """

    choice: NDArray[Any]  # Each state's pair, by its place among the state's own.
    safe_until: Floats  # For each state, a drift.
    totals: Floats  # By the names above.
    precision: float
    cancellation: float


def induce(system: System, final: Floats, horizon: int) -> Answer:
    narrow = np.min_scalar_type(np.diff(system.first_pair).max())
    precision = system.precision() + backups.tie(system.discount)
    totals = np.array([0, np.abs(final).max(), 0, 0])
    choice, safe_until = np.zeros(system.size, narrow), np.zeros(system.size)
    state = Induction(choice, safe_until, totals, precision, system.cancellation())
    stride = min(horizon, max(1, CHUNK // (len(system.next_state) + system.size)))
    rows, row_at = np.empty((stride, system.size), narrow), np.empty(stride, np.int64)
    values, onward, plan = final.copy(), np.empty(system.size), [choice.copy()]
    with Progress("Solving") as progress:
        for done in range(0, horizon, stride):
            steps = min(stride, horizon - done)
            count = _induce(system, state, values, onward, rows, row_at[:steps])
            values, onward = (onward, values) if steps % 2 else (values, onward)
            distinct = [plan[-1], *rows[:count].copy()]
            plan += map(distinct.__getitem__, row_at[:steps].tolist())
            progress.update(done / horizon)
    policy = system.first_choices + choice
    found = values, policy, float(totals[BOUND]), "backward induction", horizon
    return Answer(*found, onward=onward, plan=plan[:0:-1], onward_bound=totals[EARLIER_BOUND])


@lean_kernel
def _induce(
    system: System, state: Induction, later: Floats, values: Floats, rows: Any, row_at: Counts
) -> int:
    """Note each step's choices, in a new row only if they have changed. Counts the new rows."""
    count, totals = 0, state.totals
    for step in range(len(row_at)):
        low, high, has_changed = _step(system, state, later, values)
        if has_changed:
            for at in range(len(values)):
                rows[count, at] = state.choice[at]
            count += 1
        totals[SCALE] += max(high, -low)
        rounding = state.precision * (totals[SCALE] + state.cancellation)
        totals[DRIFT] += system.discount * (high - low) + 8 * rounding
        totals[DRIFT] *= 1 + state.precision
        totals[EARLIER_BOUND] = totals[BOUND]
        totals[BOUND] = system.discount * totals[BOUND] + rounding
        row_at[step], later, values = count, values, later
    return count


@inlined
def _step(
    system: System, state: Induction, later: Floats, values: Floats
) -> tuple[float, float, bool]:
    low, high, has_changed, drift = np.inf, -np.inf, False, state.totals[DRIFT]
    for at in range(unsigned(len(values))):
        first = unsigned(system.first_pair[at])
        current, best = first + unsigned(state.choice[at]), 0.0
        if drift < state.safe_until[at]:
            best = _back_up(system, current, later)
        elif first < system.first_pair[at + unsigned(1)]:
            best, runner_up, kept, chosen = -np.inf, -np.inf, 0.0, current
            for pair in span(system.first_pair, at):
                worth = _back_up(system, pair, later)
                kept, chosen = worth if pair == current else kept, pair if worth > best else chosen
                lesser, best = (best, worth) if worth > best else (worth, best)
                runner_up = lesser if lesser > runner_up else runner_up
            if best > kept + backups.tie(system.discount) * abs(kept):
                state.choice[at], has_changed = chosen - first, True
            state.safe_until[at] = drift + (best - runner_up) if chosen == current else drift
        values[at] = best
        low, high = widened(low, high, best - later[at])
    return low, high, has_changed


@inlined
def _back_up(system: System, pair: int, later: Floats) -> float:
    """Rows are short here, so the first terms are written out: a loop's set-up would cost more."""
    at, end = unsigned(system.first_outcome[pair]), system.first_outcome[pair + unsigned(1)]
    chance, target, one, two = system.probability, system.next_state, unsigned(1), unsigned(2)
    total = chance[at] * later[target[at]]
    if at + one < end:
        total += chance[at + one] * later[target[at + one]]
        if at + two < end:
            total += chance[at + two] * later[target[at + two]]
            for outcome in range(at + two + one, unsigned(end)):
                total += chance[outcome] * later[target[outcome]]
    return system.reward[pair] + system.discount * total
