"""Trace each costly choice back to its cause.

Where the best action was starved of tries, that is the cause. Otherwise the learner ranks two
actions wrongly on the evidence, and its error is a sum of Bellman residuals along the two paths
that follow them. Each residual is then put down to whatever accounts for it.
"""

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.diagnosis.evidence import Evidence
from bellmark.exact.chains import arrivals
from bellmark.models.pairs import NO_PAIR

LONG_VIEW = 0.9999  # A discount under which even a policy that never ends has finite visits.
FEW_TRIES, HARDLY_ANY = 10, 2  # Visits to a state, for each of its actions.
NEGLECT = 0.02  # Of an even share of tries.
NOISE_REACH = 3  # Standard deviations.

Blame = dict[str, Floats]  # For each cause, how much of the loss each state brings about.


def blame(seen: Evidence) -> Blame:
    if not seen.run.has_q:
        return _without_q(seen)
    losses, starved = _losses(seen), _starved(seen)
    direct = {"loop": seen.is_right, **{kind: at & ~seen.is_right for kind, at in starved.items()}}
    found = {kind: losses * at for kind, at in direct.items()}
    unexplained = losses * ~np.any(list(direct.values()), axis=0)
    if unexplained.any():
        for kind, amounts in _inherited(seen, unexplained, starved).items():
            found[kind] = found.get(kind, 0) + amounts
    return found


def _without_q(seen: Evidence) -> Blame:
    """With no Q values to trace an error through, each state answers for its own choice."""
    losses = seen.grade.losses.array
    if np.isinf(losses).any():
        losses = 1.0 * np.isinf(losses)
    is_rare = seen.state_visits < FEW_TRIES * seen.widths
    is_untried = ~is_rare & (seen.visits[seen.best] == 0)
    is_mixed = seen.grade.policy.chances[seen.chosen] < 1
    rest = ~(is_rare | is_untried)
    kinds = {
        "rarely-visited": is_rare,
        "never-tried": is_untried,
        "undecided": rest & seen.is_right & is_mixed,
        "loop": rest & seen.is_right & ~is_mixed,
        "misjudged": rest & ~seen.is_right,
    }
    return {kind: losses * states for kind, states in kinds.items()}


def _losses(seen: Evidence) -> Floats:
    if np.isfinite(losses := seen.grade.losses.array).all():
        return losses
    visits, regret = _visits(seen, seen.chosen, seen.mdp.start), seen.regret[seen.chosen]
    regret = np.where((visits > 0) & ~seen.is_right, regret, 0)
    return visits * (np.isinf(regret) if np.isinf(regret).any() else regret)


def _starved(seen: Evidence) -> dict[str, Flags]:
    """The states where the best action has had too few tries to be judged, by the reason why."""
    best, live = seen.best, ~seen.pairs.terminal
    is_neglected = ~seen.is_right & (seen.chance[best] * seen.widths < NEGLECT)
    enough = np.where(is_neglected, HARDLY_ANY, FEW_TRIES) * seen.widths
    is_rare = live & (seen.state_visits < enough)
    is_untried = ~seen.is_right & ~is_rare & (seen.visits[best] == 0)
    # As long a run again would not bring enough tries to mend the estimate.
    is_stuck = seen.chance[best] * seen.state_visits * seen.step_size[best] < NOISE_REACH
    is_abandoned = is_neglected & is_stuck & ~is_rare & ~is_untried
    return {"rarely-visited": is_rare, "never-tried": is_untried, "abandoned": is_abandoned}


def _inherited(seen: Evidence, losses: Floats, starved: dict[str, Flags]) -> Blame:
    """Share these losses out among the residuals that follow the chosen and the best actions."""
    weights = losses / np.where(losses > 0, np.minimum(seen.regret[seen.chosen], 1e300), 1)
    is_starved = np.any(list(starved.values()), axis=0)
    taken = _pair_visits(seen, seen.chosen, seen.chosen, weights)
    forgone = _pair_visits(seen, seen.best, np.where(is_starved, NO_PAIR, seen.best), weights)
    influence = taken - forgone

    model_discount = seen.mdp.discount if seen.run.criterion == "total" else 1.0
    biases = {
        "discount": (seen.discount - model_discount) * seen.ahead(seen.values),
        "exploration-cost": seen.discount * seen.ahead(seen.next_values - seen.values),
    }
    found = {kind: seen.pairs.by_state(influence * bias) for kind, bias in biases.items()}
    for kind, pairs in _residual_kinds(seen, starved["rarely-visited"]).items():
        found[kind] = seen.pairs.by_state(influence * seen.residual * pairs)

    # The best path stops at a starved state, which takes the blame for all that lies beyond.
    entering = _entering(seen, forgone)
    missed = entering * np.nan_to_num(_optimal_values(seen) - seen.values, neginf=0)
    for kind, states in starved.items():
        found[kind] = found.get(kind, 0) + missed * states

    shares = {kind: max(amounts.sum(), 0) for kind, amounts in found.items()}
    if not (total := sum(shares.values())) > 0:
        return {"unsettled": losses}
    return {
        kind: losses.sum() * shares[kind] / total * _normalised(np.maximum(amounts, 0))
        for kind, amounts in found.items()
    }


def _residual_kinds(seen: Evidence, is_rare: Flags) -> dict[str, Flags]:
    is_noise = (np.abs(seen.residual) <= NOISE_REACH * seen.noise) | (seen.step_size > 1)
    is_averaged = seen.step_size * seen.visits <= 2  # No step size could leave much less noise.
    is_scarce = is_rare[seen.pairs.state] | (is_noise & is_averaged)
    return {
        "rarely-visited": is_scarce,
        "noise": is_noise & ~is_scarce,
        "unsettled": ~is_noise & ~is_scarce,
    }


def _optimal_values(seen: Evidence) -> Floats:
    """On the scale of the learner's own, which under the average criterion have no fixed 0."""
    optimum = seen.grade.optimum
    values = np.where(seen.pairs.terminal, 0, optimum.q.array[optimum.policy.array])
    if optimum.criterion == "total":
        return values
    return values + np.average(seen.values - values, weights=seen.state_visits)


def _pair_visits(seen: Evidence, first: Counts, then: Counts, weights: Floats) -> Floats:
    """Discounted visits to each pair, from taking `first` in weighted states, and `then` on."""
    visits = np.zeros(len(seen.q))
    visits[first[weights > 0]] = weights[weights > 0]
    later = _visits(seen, then, _entering(seen, visits))
    visits[then[then != NO_PAIR]] += later[then != NO_PAIR]
    return visits


def _entering(seen: Evidence, pair_visits: Floats) -> Floats:
    system = seen.system
    flow = np.repeat(pair_visits, system.row_lengths) * system.probability
    return np.bincount(system.next_state, system.discount * flow, system.size).astype(float)


def _visits(seen: Evidence, policy: Counts, start: Floats) -> Floats:
    chain = seen.system.following(policy)
    return arrivals(chain._replace(discount=min(chain.discount, LONG_VIEW)), start)


def _normalised(amounts: Floats) -> Floats:
    return amounts / total if (total := float(amounts.sum())) else amounts
