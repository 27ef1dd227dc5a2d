"""Check each state's error bound against exact arithmetic, on thousands of awkward models."""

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
    checks = {total: 4000, average: 2000, horizon: 2000, worst_case: 1000}
    for check, models in (checks | {reach: 2000, until: 2000, bounded_reach: 1000}).items():
        judged = [
            each for seed in range(models // 20 if quick else models) if (each := check(seed))
        ]
        for settings, part in ("default", slice(1)), ("others", slice(1, None)):
            counts = collections.Counter(verdict for each in judged for verdict in each[part])
            if counts:
                rows.append([check.__name__, settings, *(counts[verdict] for verdict in VERDICTS)])
    show("Error bounds against exact arithmetic", ["Criterion", "Settings", *VERDICTS], rows)
    if any(row[-1] for row in rows):
        raise SystemExit("a bound does not hold")


def model(seed):
    """Every third has a state with an enormous reward."""
    mdp = oracle.awkward_model(seed)
    return mdp if seed % 3 else oracle.with_outlier(mdp, seed)


def total(seed):
    """Every method, and one that is stopped early, and one with a loose tolerance."""
    method = METHODS[seed // 3 % len(METHODS)]
    options = [{}] + [{"method": each, "max_iterations": 2000} for each in METHODS[1:]]
    options += [{"method": method, "max_iterations": 1 + seed % 4}]
    options += [{"method": method, "tolerance": 0.1, "max_iterations": 2000}]
    return verdicts(model(seed), "total", options)


def average(seed):
    return verdicts(model(seed), "average", [{}, {"max_iterations": 2}])


def worst_case(seed):
    """The oracle cannot say what a game is worth if the players can make it swing."""
    mdp = model(seed)
    return [] if oracle.may_swing(mdp, "worst-case") else verdicts(mdp, "worst-case", [{}])


def horizon(seed):
    mdp, steps = model(seed), 1 + seed % 7
    best = quietly(mdp, horizon=steps)
    truth, earned = (oracle.horizon_values(mdp, steps, plan) for plan in (None, best.policy))
    return [judge(best, truth, earned, oracle.horizon_values(mdp, steps, best.policy, stakes=True))]


def reach(seed):
    return target_verdicts(seed, "reach")


def until(seed):
    return target_verdicts(seed, "total")


def bounded_reach(seed):
    mdp, steps = model(seed), 1 + seed % 7
    goal = oracle.awkward_goal(mdp, seed)
    best = quietly(mdp, criterion="reach", horizon=steps, **goal)
    truth, earned = (oracle.bounded_chances(mdp, steps, goal, plan) for plan in (None, best.policy))
    return [judge(best, truth, earned, earned)]


def target_verdicts(seed, criterion):
    goal = oracle.awkward_goal(mdp := model(seed), seed)
    truth = oracle.optimal_target_values(mdp, criterion, goal)

    def verdict(**option):
        try:
            best = quietly(mdp, criterion=criterion, **goal, **option)
        except bm.ModelError:
            is_total = criterion == "total" and not goal["minimise"]
            is_right = is_total and oracle.pays_to_postpone(mdp, goal, truth)
            return "rightly refused" if is_right else "WRONG"
        earned, stakes = (
            oracle.target_values(mdp, best.policy, criterion, goal, stakes=each)
            for each in (False, True)
        )
        return judge(best, truth, earned, stakes)

    return [verdict(), verdict(method=METHODS[1 + seed // 3 % 5], max_iterations=2000)]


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
        earned, stakes = (
            oracle.policy_values(mdp, best.policy, criterion, stakes=each) for each in (False, True)
        )
        return judge(best, truth, earned, None if "tolerance" in option else stakes)

    return [verdict(option) for option in options]


def judge(best, truth, earned, stakes):
    """Each bound must hold. If converged by default, each must be within 1e-9 of its stake."""
    bounds = list(best.error_bounds.values())
    errors = list(map(max, *(oracle.errors(best.values, exact) for exact in (truth, earned))))
    if any(error > bound + 1e-280 for error, bound in zip(errors, bounds, strict=True)):
        return "WRONG"
    if best.converged and stakes:
        for value, bound, stake in zip(best.values.values(), bounds, stakes, strict=True):
            if (bound > 1.001e-9 * abs(stake) + 1e-280) if stake else abs(value) > 1e-280:
                return "WRONG"
    return "converged" if best.converged else "wide but true"


def quietly(mdp, **options):
    with warnings.catch_warnings(action="ignore", category=bm.ConvergenceWarning):
        return bm.solve(mdp, **options)
