"""What plots and pages ask of a result on a table."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.risk.distribution import Distribution
from bellmark.exact.risk.process import Process
from bellmark.exact.risk.returns import distribution
from bellmark.exact.system import first_best


class Time(NamedTuple):
    """By state: shares of all time, or else the steps that a run can expect to spend there."""

    amounts: Floats
    is_share: bool

    @property
    def name(self) -> str:
        return "share of time (%)" if self.is_share else "expected visits"


class Spread(NamedTuple):
    distribution: Distribution
    mean: float
    std: float
    noun: str  # What has one outcome: a "run" or a "step".


class Alternative(NamedTuple):
    """What another pair loses, by being taken once in place of a state's best."""

    state: int
    best: int
    pair: int
    loss: float


def require_table(result: object) -> TableResult:
    if not isinstance(result, TableResult):
        raise SettingError(f"expected a result on a model, not {type(result).__name__}")
    return result


def time_spent(result: TableResult) -> Time:
    """A run that is sure to end has no long run to speak of."""
    going = result._run.chain.live & ~result.mdp.transitions.ends(result.mdp.pairs)
    if result.horizon is None and (shares := result.stationary.array)[going].any():
        return Time(shares, is_share=True)
    return Time(np.where(going, result.visits.array, 0), is_share=False)


def deciding_state(result: TableResult) -> int:
    """Where the policy's choice matters most: the start, or else the busiest state with one."""
    mdp = result.mdp
    choices = np.diff(result._run.system.first_pair)
    if choices[start := int(np.argmax(mdp.start))] > 1 and mdp.start[start] >= 0.5:
        return start
    rank = np.minimum(choices, 2).astype(float) + ~mdp.pairs.terminal
    return int(np.argmax(np.where(rank == rank.max(), time_spent(result).amounts, -1)))


def alternatives(best: Solution, most: int) -> list[Alternative]:
    """The nearest ones in the deciding state, and then in the busiest states."""
    pairs, q, deciding = best.mdp.pairs, best.q.array, deciding_state(best)
    has_choice = np.diff(best._run.system.first_pair) > 1
    busiest = np.argsort(-np.where(has_choice, time_spent(best).amounts, -1), kind="stable")[:most]
    states = dict.fromkeys([deciding, *busiest[has_choice[busiest]].tolist()])
    chosen, found = first_best(pairs.first, best.policy.chances), []
    for at in states:
        others = np.array([pair for pair in pairs.of(at) if pair != chosen[at]])
        with np.errstate(invalid="ignore"):
            losses = np.where(best.optimal_pairs[others], 0, np.abs(q[chosen[at]] - q[others]))
        nearest = np.argsort(losses, kind="stable")[
            : max(most // len(states), 4 if at == deciding else 1)
        ]
        found += [Alternative(at, chosen[at], others[one], losses[one]) for one in nearest]
    return found[:most]


def spread_of(result: TableResult) -> Spread:
    """All runs come to the same average as a rule, so there it is that of one step."""
    if result.criterion != "average":
        found = result._distribution
        is_mean = result.quantity in ("discounted return", "chance")
        mean = result.value if is_mean else found.chances @ found.values
        return Spread(found, float(mean), result.std, "run")
    chain = result._run.chain
    step = Process.repeated(chain, result.stationary.array, np.zeros(chain.size), 1)
    return Spread(distribution(step), result.value, step.std, "step")
