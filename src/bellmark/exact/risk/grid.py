"""The distribution on a fine grid, by backward induction over whole distributions.

A reward that falls between two points is split fairly between them, so the roundings mostly
cancel, and Hoeffding's inequality bounds their sum. The grid is in present values. It starts
fine, and is made coarser whenever the distributions have spread too far to be afforded.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.progress import Progress
from bellmark.compile.jit import inlined, lean_kernel, summing
from bellmark.exact.chains.moves import Moves
from bellmark.exact.risk.distribution import Distribution
from bellmark.exact.risk.process import Process
from bellmark.exact.system import magnitude, span, unsigned

WORK, MOST_POINTS, MOST_STEPS = 2.5e9, 8_000_000, 250_000
FEWEST, MOST = 16, 2**16  # Points for each move.
TRIMMED = 1e-15  # The chance that each step may drop from each end.
ROUGHEST = 0.05  # The largest likely bound that is of use, as a share of the middle 98%.


class Windows(NamedTuple):
    """Each state's chances, for a run of points."""

    low: Counts  # Its first point, in spacings from 0.
    length: Counts
    begin: Counts  # Where in `chances`.
    chances: Floats


class Convolution:
    def __init__(self, worth: Floats, spacing: float) -> None:
        """Begin with one sure value for each state, or none where it is not finite."""
        self.spacing, self.scatter = spacing, 0.0
        size, is_finite = len(worth), np.isfinite(worth)
        self.windows = Windows(np.array([0]), np.array([1]), np.array([0]), np.ones(1))
        first = np.append(0, np.cumsum(is_finite)).astype(np.uint32)
        moves = Moves(first, np.zeros(first[-1], np.uint32), np.ones(first[-1]))
        self.back_up(moves, worth[is_finite], is_finite, 1.0, FEWEST * size)

    def back_up(
        self, moves: Moves, paid: Floats, may_end: Flags, weight: float, allowance: float
    ) -> None:
        """A state without moves is worth 0 where runs may end, and is otherwise left out."""
        low, length, begin = np.empty((3, moves.size), np.int64)
        while True:
            frame = Windows(low, length, begin, self.windows.chances)
            work, points = _measure(
                moves, paid, weight / self.spacing, self.windows, frame, may_end
            )
            if work + points <= allowance and points <= max(MOST_POINTS, FEWEST * moves.size):
                break
            self.spacing *= 2
            self.scatter += self.spacing**2 * _coarsen(self.windows)
        frame = frame._replace(chances=np.zeros(int(points)))
        is_rounded = _convolve(moves, paid, weight / self.spacing, self.windows, frame)
        self.windows, self.scatter = frame, self.scatter + self.spacing**2 * is_rounded


def gridded(process: Process) -> Distribution | None:
    """None if no grid that can be afforded is fine enough."""
    (steps, shift, missing), chain = process.cut(1e-5), process.chain
    size = len(chain.next_state) + chain.size
    if steps > MOST_STEPS or FEWEST * size * steps > WORK / 2:
        return None
    weights = chain.discount ** np.arange(steps + 1, dtype=float)
    allowances = (WORK * np.sqrt(weights) / np.sqrt(weights).sum()).clip(FEWEST * size, MOST * size)
    if 10 * math.sqrt(weights.sum()) * size / allowances[0] > ROUGHEST:
        return None
    worth = np.where(chain.live, np.nan if missing else weights[-1] * process.final, process.final)
    scale = magnitude(worth[np.isfinite(worth)]) + magnitude(chain.payments()) * weights.sum()
    convolution, before = Convolution(worth, 2.0 ** (math.frexp(scale)[1] - 44)), None
    may_end = np.isfinite(process.final)
    with Progress("Evaluating") as progress:
        for step in reversed(range(int(steps))):
            if (chain := process.chain_at(step)) is not before:
                before, moves, paid = chain, Moves.of(chain), chain.payments()
            convolution.back_up(moves, paid, may_end, weights[step], allowances[step])
            progress.update(1 - step / steps)
    begins = np.flatnonzero(process.start).astype(np.uint32)
    moves = Moves(np.array([0, len(begins)], np.uint32), begins, process.start[begins])
    convolution.back_up(moves, np.zeros(len(begins)), may_end[:1], 1.0, WORK)

    (low,), (length,), (begin,), chances = convolution.windows
    points = np.flatnonzero(chances := chances[begin : begin + length])
    values, chances = (low + points) * convolution.spacing, chances[points]
    middle = values[np.searchsorted(np.cumsum(chances), np.array([0.01, 0.99]) * chances.sum())]
    if 2 * math.sqrt(convolution.scatter) > ROUGHEST * np.ptp(middle):
        return None
    if process.may_be_lost:
        values, chances = np.append(-np.inf, values), np.append(max(1 - chances.sum(), 0), chances)
    missing += 2 * TRIMMED * (steps + 2)
    return Distribution(values, chances, "a grid", shift, convolution.scatter, missing)


@lean_kernel
def _measure(
    moves: Moves, paid: Floats, scale: float, later: Windows, frame: Windows, may_end: Flags
) -> tuple[float, float]:
    """Lay out each state's next window. Gives the work of filling them, and their size."""
    work = points = 0.0
    for state in range(len(may_end)):
        has_ended = may_end[state] and moves.first[state] == moves.first[state + 1]
        low, high = (0.0, 1.0) if has_ended else (np.inf, -np.inf)
        for move in span(moves.first, state):
            target = moves.next_state[move]
            if later.length[target]:
                first = later.low[target] + np.floor(paid[move] * scale)
                low, high = min(low, first), max(high, first + later.length[target] + 1)
                work += later.length[target]
        if low > high or high - low > 2.0**40:
            low, high, work = 0.0, 0.0, work if low > high else np.inf
        frame.low[state], frame.length[state], frame.begin[state] = low, high - low, points
        points += high - low + 1
    return work, points


@lean_kernel
def _convolve(moves: Moves, paid: Floats, scale: float, later: Windows, frame: Windows) -> bool:
    """Says whether any reward fell between two points."""
    is_rounded = False
    for state in range(len(frame.low)):
        if moves.first[state] == moves.first[state + 1] and frame.length[state]:
            frame.chances[frame.begin[state]] = 1
        for move in span(moves.first, state):
            target, chance = moves.next_state[move], moves.probability[move]
            if later.length[target]:
                whole = np.floor(paid[move] * scale)
                up = paid[move] * scale - whole
                to = frame.begin[state] + later.low[target] + int(whole) - frame.low[state]
                _add_split(frame.chances, to, chance * (1 - up), chance * up, later, target)
                is_rounded |= up > 0
        _trim(frame, state)
    return is_rounded


@summing
def _add_split(
    chances: Floats, to: int, down: float, up: float, later: Windows, state: int
) -> None:
    source, one = later.chances, unsigned(1)
    begin, length, at = unsigned(later.begin[state]), unsigned(later.length[state]), unsigned(to)
    chances[at] += down * source[begin]
    for point in range(one, length):
        chances[at + point] += down * source[begin + point] + up * source[begin + point - one]
    chances[at + length] += up * source[begin + length - one]


@inlined
def _trim(frame: Windows, state: int) -> None:
    first, end, chances = (
        frame.begin[state],
        frame.begin[state] + frame.length[state],
        frame.chances,
    )
    below = above = 0.0
    while first < end and below + chances[first] <= TRIMMED:
        below, first = below + chances[first], first + 1
    while first < end and above + chances[end - 1] <= TRIMMED:
        above, end = above + chances[end - 1], end - 1
    frame.low[state] += first - frame.begin[state]
    frame.begin[state], frame.length[state] = first, end - first


@lean_kernel
def _coarsen(windows: Windows) -> bool:
    """Split each odd point between its neighbours. Says whether any had a chance.

    A window always has a spare point, so even one of a single odd point has room to grow.
    """
    is_rounded, chances = False, windows.chances
    for state in range(len(windows.low)):
        low, length, begin = windows.low[state], windows.length[state], windows.begin[state]
        filled, held = 0, 0.0
        for point in range(length):
            chance = chances[begin + point]
            if (low + point) % 2 == 0:
                held += chance
            else:
                chances[begin + filled] = held + chance / 2
                filled, held, is_rounded = filled + 1, chance / 2, is_rounded or chance > 0
        if held > 0:
            chances[begin + filled], filled = held, filled + 1
        windows.low[state], windows.length[state] = low // 2, filled
    return is_rounded
