"""The best gain of each end component, and its proof.

For any bias, call a pair's reward plus its expected change in bias what it *earns*. No policy
gains more than the most that any pair of the component earns, and a policy gains at least the
least that it earns in the states that it returns to (Odoni, 1969).
"""

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.exact import backups
from bellmark.exact.answer import Request, is_within
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import EPSILON, TINY, System, group_maxima
from bellmark.exact.total.iteration import iterate
from bellmark.exact.total.methods import follow_while_quick
from bellmark.exact.total.search import Search
from bellmark.models.pairs import NO_PAIR

FIRST_REACH, LONGEST_REACH = 1e4, 1e13  # 1 / (1 - discount), for the corrections.
ACCURACY = 1e-4  # What share of the unevenness one correction may leave.
SPARE = 100  # Gains are found this much closer than asked, since ties rest on their bias.
MOST_PASSES = 3
SWEEPS = "relative modified policy iteration"
CORRECTIONS = "discounted corrections to the bias in each end component"


class Gains(NamedTuple):
    """The best gain of each state's end component, or 0 if it has none."""

    gain: Floats
    error: Floats
    bias: Floats
    policy: Counts
    method: str


class Earnings(NamedTuple):
    bias: Floats
    earned: Floats  # By pair.
    doubt: Floats
    policy: Counts


def best_gains(system: System, label: Indices, request: Request) -> Iterator[Gains]:
    """Ever closer gains, for a system that is nothing but end components."""
    if request.method == "auto" and (yield from _by_sweeps(system, request)):
        return
    for found in _evened_out(system, label, request):
        high = _most(system, label, found.earned + found.doubt)
        least = system.by_state((found.earned - found.doubt)[found.policy[system.live]])
        low = -group_maxima(-least, label)
        yield (gains := _between(low, high, found.bias, found.policy))
        if is_within(gains.error, request.tolerance_for(np.abs(gains.gain)) / SPARE):
            return
    if not is_within(gains.error, request.tolerance_for(np.abs(gains.gain)) / 2):
        yield _tightened(system, label, found, request)


def _by_sweeps(system: System, request: Request) -> Generator[Gains, None, bool]:
    """Relative value iteration, for as long as it is quick. Says whether that was enough.

    It is quick where the components mix well and have one gain, so no discount is needed.
    """
    if not (live := system.live).any():
        return False
    search, bias = Search(system.without_terminals()), np.zeros(system.size)
    policy = np.full(system.size, NO_PAIR)
    search.pack_policy()
    for _ in follow_while_quick(search):
        search.values -= search.values.max()
        search.improve()
        low, high = search.low - search.doubt, search.high + search.doubt
        gain, error = _middle(np.array(low), np.array(high))
        bias[live], policy[live] = search.values, search.policy
        yield Gains(live * gain, live * error, bias, policy, SWEEPS)
        search.aim = request.tolerance_for(abs(gain)) / SPARE
        if error <= search.aim:
            return True
    return False


def _between(low: Floats, high: Floats, bias: Floats, policy: Counts) -> Gains:
    return Gains(*_middle(low, high), bias, policy, CORRECTIONS)


def _middle(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    gain = np.where(low * high <= 0, 0, (high + low) / 2)  # Nothing at stake gives exactly 0.
    return gain, np.maximum(high - gain, gain - low) * (1 + EPSILON)


def _most(system: System, label: Indices, amounts: Floats) -> Floats:
    """For each state, the greatest amount of any pair of its component."""
    return group_maxima(system.by_state(amounts[system.best_pairs(amounts)[system.live]]), label)


def _evened_out(system: System, label: Indices, request: Request) -> Iterator[Earnings]:
    """Biases with which the states of each component earn ever more nearly the same.

    What they earn unevenly is evened out by solving a discounted problem, which is blind to
    periods; its discount moves towards 1 whenever that helps too little.
    """
    bias, reach, before = np.zeros(system.size), FIRST_REACH, np.inf
    owner, live, solver = system.owners(), system.live, SparseSolver(system)
    while True:
        earned, doubt = backups.advantages(system, bias)
        policy = system.best_pairs(earned)
        yield Earnings(bias, earned, doubt, policy)

        best, noise = (system.by_state(each[policy[live]]) for each in (earned, doubt))
        noise += EPSILON * np.abs(bias) + TINY
        anchor = _anchors(system.following(policy), label, best, noise)
        uneven = np.abs(best - best[anchor])
        uneven = uneven[uneven > 2 * (noise + noise[anchor])]
        if not len(uneven) or ((spread := uneven.max()) > before / 2 and reach == LONGEST_REACH):
            return
        if spread > before / 300:
            reach = min(reach * (1e3 if solver.is_used else 1e6), LONGEST_REACH)
        level = best[anchor] if before < np.inf else np.zeros(system.size)
        lacking = system.paying(earned - level[owner])._replace(discount=1 - 1 / reach)
        leeway = ACCURACY * float(np.median(uneven))
        if before == np.inf:
            leeway = min(leeway, ACCURACY * float(np.median(np.abs(earned[earned != 0]))))
        else:  # There is no need to get nearer than was asked, or than the bias can hold.
            needless = np.maximum(request.tolerance_for(np.abs(best)) / SPARE, noise)
            leeway = max(leeway, needless[live].min() / 4)
        roughly = request._replace(tolerance=leeway * reach, history=False)
        correction = iterate(lacking, roughly, solver=solver).values
        bias, before = bias + (correction - correction[anchor]), spread
        bias -= bias[anchor]


def _anchors(chain: System, label: Indices, earned: Floats, noise: Floats) -> Counts:
    """For each state, the one that its component is measured from: the recurrent state that
    surely earns most. So an avoided state's numbers never swamp the others' bias."""
    score = np.where(recurrent_classes(chain)[0], earned - noise, -np.inf)
    leaders = np.flatnonzero(score == group_maxima(score, label))
    anchor = np.zeros(chain.size, np.int64)
    anchor[label[leaders]] = leaders
    return anchor[label]


def _tightened(system: System, label: Indices, found: Earnings, request: Request) -> Gains:
    """Closer bounds, where states that are seldom or never visited hold the others back.

    Only the policy's best recurrent classes count, and every other state is sent to them.
    """
    chain, chosen = system.following(found.policy), found.policy[system.live]
    caught, kind = recurrent_classes(chain)
    cycling = chain.paying((found.doubt - found.earned)[chosen]).keeping(caught[system.live])
    low = np.where(caught, -_ceiling(cycling, kind, request), -np.inf)
    own = chain.keeping(caught[system.live])  # Exact where all of a class is paid the same.
    low = np.where(caught, np.maximum(low, -_most(own, kind, _rounded_up(own, -own.reward))), low)
    best = group_maxima(low, label)
    is_good = caught & (low >= best - request.tolerance_for(np.abs(best)) / SPARE)
    low = np.where(system.live, -group_maxima(np.where(is_good, -low, -np.inf), label), 0)

    high = _ceiling(system.paying(found.earned + found.doubt), label, request)
    high = np.minimum(high, _most(system, label, _rounded_up(system, system.reward)))
    strays = Graph(chain).reaching(caught & ~is_good)
    policy = found.policy
    if strays.any():
        walk = Graph(system).heading_for(~strays)
        policy = np.where(walk == NO_PAIR, policy, walk)
    return _between(low, high, found.bias, policy)


def _rounded_up(system: System, reward: Floats) -> Floats:
    return reward + backups.advantages(system, np.zeros(system.size))[1]


def _ceiling(system: System, label: Indices, request: Request) -> Floats:
    """An upper bound on the gains. What was earned is a smaller reward with the same gains, so
    each pass over it is rounded less."""
    high = _most(system, label, system.reward)
    for _ in range(MOST_PASSES):
        before = high
        for found in _evened_out(system, label, request):
            high = np.minimum(high, _most(system, label, found.earned + found.doubt))
        if is_within(before - high, request.tolerance_for(np.abs(high)) / SPARE):
            break
        system = system.paying(found.earned + found.doubt)
    return high
