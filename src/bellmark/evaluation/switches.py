"""Follow the optimum along one setting, and find where each state's best action changes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.evaluation.solution import Solution
from bellmark.exact.system import first_best
from bellmark.models.labels import Label
from bellmark.models.pairs import NO_PAIR, Pairs

RESOLUTION = 1e-7  # Of a switch's own size.
FINEST = 1e-12  # Of the whole range, for a switch near 0.
GUESSES = 7  # Secant steps towards a switch, after which bisection takes over.


class Switch(NamedTuple):
    at: float
    state: Label
    before: Label
    after: Label
    value: float  # The optimum there, from the start.


@dataclass(frozen=True)
class Point:
    at: float
    best: Solution
    watched: Flags  # By state.

    @property
    def pairs(self) -> Pairs:
        return self.best.mdp.pairs

    @functools.cached_property
    def q(self) -> Floats:
        """By pair, with NaN for `NO_PAIR`."""
        return np.append(self.best.q.array, np.nan)


class Changes(NamedTuple):
    """The states where no action that was best so far is best at the next point."""

    states: Counts  # These and the pairs are in the earlier point's model.
    old: Counts
    new: Counts  # NO_PAIR where the action is not there.
    new_there: Counts  # The same in the later point's model.
    lead_there: Floats  # The old action's over the new.
    held: Flags  # The later point's pairs that have been best since their state last changed.


def follow(
    solve_at: Callable[[float, Point | None], Point],
    grid: Sequence[float],
    is_whole: bool,
    expect: Callable[[int], None],
) -> Iterator[Point | Switch]:
    """Each point of the grid and each switch, in order.

    A tie changes nothing: an action is held for as long as it is among the best. `expect` is
    told about how many places of change lie before each point of the grid.
    """
    yield (left := solve_at(grid[0], None))
    earlier, held = None, left.best.optimal_pairs
    for goal in grid[1:]:
        ahead, probes, is_new = [solve_at(goal, left)], 0, True
        while ahead:
            changes = _changes(left, held, right := ahead[-1])
            size = max(abs(left.at), abs(right.at))
            step = 1 if is_whole else max(RESOLUTION * size, FINEST * (grid[-1] - grid[0]))
            crossings = _crossings(earlier, left, right, changes)
            if is_new:
                expect(len(np.unique(np.round(crossings / step))))
            is_new = False
            if len(crossings) and right.at - left.at > step:
                guess = crossings.min() if probes < GUESSES else (left.at + right.at) / 2
                margin = 1 if is_whole else min(0.9 * step, (right.at - left.at) / 2)
                guess = min(max(guess, left.at + margin), right.at - margin)
                ahead.append(solve_at(round(guess) if is_whole else float(guess), left))
                probes += 1
                continue
            for state, old, new, at in zip(*changes[:2], changes.new_there, crossings, strict=True):
                actions = left.pairs.action_of(old), right.pairs.action_of(new)
                where = right.at if is_whole else float(f"{at:.10g}")
                yield Switch(where, left.pairs.states[state], *actions, right.best.value)
            earlier, probes = (None, 0) if len(crossings) else (left, probes)
            left, held = ahead.pop(), changes.held
        yield left


def _changes(left: Point, held: Flags, right: Point) -> Changes:
    there, here = right.pairs.matching(left.pairs), left.pairs.matching(right.pairs)
    is_best = right.best.optimal_pairs
    kept = is_best & np.append(held, False)[here]
    renewed = right.pairs.by_state(kept) == 0
    is_lost = left.pairs.by_state(held & np.append(is_best, False)[there]) == 0
    states = np.flatnonzero(is_lost & left.watched & ~left.pairs.terminal)
    later_states = right.pairs.states.find_all(left.pairs.states.take(states))
    is_live = np.append(~right.pairs.terminal, False)[later_states]
    states, later_states = states[is_live], later_states[is_live]
    old, new = (
        first_best(left.pairs.first, held.astype(float))[states],
        right.best._answer.policy[later_states],
    )
    with np.errstate(invalid="ignore"):
        lead = right.q[there[old]] - right.q[new]
    return Changes(states, old, here[new], new, lead, kept | (is_best & renewed[right.pairs.state]))


def _crossings(earlier: Point | None, left: Point, right: Point, changes: Changes) -> Floats:
    """Where each old action's lead seems to run out.

    A lead has a kink there, so the line from an earlier point is truer than the one across it.
    """
    width = right.at - left.at
    with np.errstate(all="ignore"):
        lead = left.q[changes.old] - left.q[changes.new]
        share = lead / (lead - changes.lead_there)
        if earlier is not None and len(lead):
            same = np.append(earlier.pairs.matching(left.pairs), NO_PAIR)
            fall = earlier.q[same[changes.old]] - earlier.q[same[changes.new]] - lead
            onward = lead / fall * (left.at - earlier.at) / width
            share = np.where((onward > 0) & (onward <= 1), onward, share)
    return left.at + width * np.where(np.isfinite(share), share, 0.5).clip(0, 1)
