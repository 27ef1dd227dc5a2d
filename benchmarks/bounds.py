"""Check the solvers' error bounds against exact arithmetic, on thousands of awkward models."""

import collections
import math
import warnings

import bellmark as bm
from benchmarks import oracle
from benchmarks.measure import show

METHODS = ["auto", "vi", "gs", "pi", "mpi", "lp"]
VERDICTS = ["converged", "wide but true", "rightly refused", "WRONG"]


def main(quick):
    rows = []
    for check, models in (total, 4000), (average, 2000), (horizon, 2000), (worst_case, 1000):
        judged = [
            each for seed in range(models // 20 if quick else models) if (each := check(seed))
        ]
        counts = collections.Counter(verdict for each in judged for verdict in each)
        rows.append([check.__name__, len(judged), *(counts[verdict] for verdict in VERDICTS)])
    show("Error bounds against exact arithmetic", ["Criterion", "Models", *VERDICTS], rows)
    if any(row[-1] for row in rows):
        raise SystemExit("a bound does not hold")


def total(seed):
    """Every method, and one that is stopped early, and one with a loose tolerance."""
    method = METHODS[seed % len(METHODS)]
    options = [{"method": each, "max_iterations": 2000} for each in METHODS]
    options += [{"method": method, "max_iterations": 1 + seed % 4}]
    options += [{"method": method, "tolerance": 0.1, "max_iterations": 2000}]
    return verdicts(oracle.awkward_model(seed), "total", options)


def average(seed):
    return verdicts(oracle.awkward_model(seed), "average", [{}, {"max_iterations": 2}])


def worst_case(seed):
    """The oracle cannot say what a game is worth if the players can make it swing."""
    mdp = oracle.awkward_model(seed)
    return [] if oracle.may_swing(mdp, "worst-case") else verdicts(mdp, "worst-case", [{}])


def horizon(seed):
    mdp, steps = oracle.awkward_model(seed), 1 + seed % 7
    best = quietly(mdp, horizon=steps)
    return [judge(best, *(oracle.horizon_values(mdp, steps, plan) for plan in (None, best.policy)))]


def verdicts(mdp, criterion, options):
    truth = oracle.optimal_values(mdp, criterion)

    def verdict(option):
        try:
            best = quietly(mdp, criterion=criterion, **option)
        except bm.ModelError as error:
            is_right = math.inf in truth or (
                "no limit" in str(error) and oracle.may_swing(mdp, criterion)
            )
            return "rightly refused" if is_right else "WRONG"
        return judge(best, truth, oracle.policy_values(mdp, best.policy, criterion))

    return [verdict(option) for option in options]


def judge(best, truth, earned):
    if (
        max(oracle.largest_error(best.values, exact) for exact in (truth, earned))
        > best.error_bound
    ):
        return "WRONG"
    return "converged" if best.converged else "wide but true"


def quietly(mdp, **options):
    with warnings.catch_warnings(action="ignore", category=bm.ConvergenceWarning):
        return bm.solve(mdp, **options)
