"""Models from plain functions, compiled beside plain Python, and from function to optimum."""

import importlib.util
import itertools
import math
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np
from scipy import stats

import bellmark as bm
from benchmarks import programs, styles
from benchmarks.measure import show

MDPAX_ROUNDS = 1260  # Of its value iteration, on perishable stock.


def lost_sales(lead=4, penalty=19, is_geometric=False, **options):
    """Zipkin (2008), with Morton's limits on the order and on the stock in all."""

    def demand_over(periods):
        return stats.nbinom(periods, 1 / 6) if is_geometric else stats.poisson(5 * periods)

    demand, fractile = demand_over(1), penalty / (penalty + 1)
    largest, ceiling = (int(demand_over(n).ppf(fractile)) for n in (1, lead + 1))

    def period(state, order, draw):
        stock, arriving, *later = *state, order
        short = draw(demand) - stock
        kept = max(-short, 0)
        return (kept + arriving, *later), -kept - penalty * max(short, 0)

    def orders(state):
        return range(1 + min(largest, ceiling - sum(state)))

    return bm.MDP.from_step(period, start=(0,) * lead, actions=orders, discount=1, **options)


def perishable(life=3, **options):
    """De Moor, Gijsbrechts and Boute (2022): orders take two days, and the newest sell first."""
    weights = np.diff(stats.gamma.cdf([0, *np.arange(101) + 0.5], 4))
    demand = {count: float(weight / weights.sum()) for count, weight in enumerate(weights)}

    def day(state, order, draw):
        arriving, *shelf = state
        unmet = draw(demand)
        for age, units in enumerate(shelf):
            shelf[age], unmet = max(units - unmet, 0), max(unmet - units, 0)
        expired = shelf.pop()
        return (order, arriving, *shelf), -3 * order - 5 * unmet - 7 * expired - sum(shelf)

    start = (0,) * (life + 1)
    return bm.MDP.from_step(day, start=start, actions=range(11), discount=0.99, **options)


def savings(points=2000, **options):
    """Aiyagari's household."""
    grid, wage = np.linspace(1e-10, 20, points), {"low": 0.0956, "high": 0.956}

    def wealth(held, luck):
        return wage[luck] + 1.03 * grid[held]

    def year(state, saved):
        utility = math.log(wealth(*state) - grid[saved])
        return [(0.9 if luck == state[1] else 0.1, (saved, luck), utility) for luck in wage]

    def affordable(state):
        return range(np.searchsorted(grid, wealth(*state)))

    return bm.MDP.from_function(
        year, start=(0, "low"), actions=affordable, discount=0.96, **options
    )


def criss_cross(room=100, **options):
    """Harrison and Wein (1989): one server picks between two queues, one of which feeds a third."""

    def choices(queues):
        is_open = {"idle": True, "first": queues[0], "second": queues[1] and queues[2] < room}
        return [name for name in is_open if is_open[name]]

    def event(queues, choice):
        a, b, c = queues
        served = {"idle": queues, "first": (a - 1, b, c), "second": (a, b - 1, c + 1)}[choice]
        after = (min(a + 1, room), b, c), (a, min(b + 1, room), c), served, (a, b, max(c - 1, 0))
        rates = zip((0.9, 0.9, 2, 1), after, strict=True)
        return [(rate / 4.8, state, -sum(queues)) for rate, state in rates]

    return bm.MDP.from_function(event, start=(0, 0, 0), actions=choices, discount=1, **options)


def timed(job, *arguments, **options):
    """The result, the seconds on the clock, and those of the processors."""
    clock, processors = time.perf_counter(), time.process_time()
    result = job(*arguments, **options)
    return result, time.perf_counter() - clock, time.process_time() - processors


def beside_plain(title, builders):
    rows = []
    for build in builders:
        plain, slow, _ = timed(build, compiled=False)
        mdp, quick, used = min((timed(build) for _ in range(3)), key=lambda each: each[1])
        assert mdp.states == plain.states
        assert all(map(np.array_equal, mdp.transitions, plain.transitions))
        times = (f"{seconds:.2f}" for seconds in (slow, quick, used))
        count = f"{mdp.stored.outcome_count:,}"
        rows.append([build.__name__, count, *times, f"{slow / quick:.1f}"])
    show(title, ["model", "transitions", "plain, s", "auto, s", "its processors", "gain"], rows)


def optima():
    cases = [(lost_sales, "average"), (perishable, "total"), (savings, "total")]
    values = [f"{bm.solve(build(), criterion=name).value:.6f}" for build, name in cases]
    show("Optima", [build.__name__ for build, _ in cases], [values])


def in_fresh_process(statement, cache):
    """The seconds that a statement takes, with kernels kept in this folder."""
    timing = f"print(timed(lambda: {statement})[1])"
    command = [sys.executable, "-c", f"from benchmarks.functions import *; {timing}"]
    return float(subprocess.check_output(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}))


def first_runs():
    statements = "criss_cross(20, compiled=True)", *(f"bm.solve(perishable({n}))" for n in (3, 4))
    rows = []
    for statement in statements:
        with tempfile.TemporaryDirectory() as cache:
            rows.append([statement, *(f"{in_fresh_process(statement, cache):.2f}" for _ in "12")])
    show("A fresh process", ["call", "first on a machine, s", "later, s"], rows)


def mdpax():
    """Time a few rounds of MDPax's value iteration, and scale them up."""
    from mdpax.problems import DeMoorSingleProductPerishable
    from mdpax.solvers import ValueIteration

    rows = []
    for life, rounds in (3, 20), (4, 3):
        problem = DeMoorSingleProductPerishable(max_useful_life=life, lead_time=2)
        solver = ValueIteration(problem, gamma=0.99, verbose=0)
        solver.solve(max_iterations=1)  # Compiles it.
        each = timed(solver.solve, max_iterations=rounds)[1] / rounds
        rows.append([life, f"{each:.3f}", f"{each * MDPAX_ROUNDS:.0f}"])
    show("MDPax on perishable stock", ["life", "a round, s", f"{MDPAX_ROUNDS} rounds, s"], rows)


def refusals():
    def for_ever():
        def day(state, order, draw):
            return (state[0] + 1, min(max(state[1] + order - draw(range(9)), 0), 50)), -state[1]

        return bm.MDP.from_step(day, start=(0, 0), actions=range(8), discount=0.9)

    def refusal(build):
        try:
            build()
        except bm.ModelError as error:
            return str(error)[:60]
        return "it fits on this machine"

    builders = {
        "perishable(8)": lambda: perishable(8),
        "lost_sales(10, 39, True)": lambda: lost_sales(10, 39, True),
        "savings(10**6)": lambda: savings(10**6),
        "criss_cross(10**6)": lambda: criss_cross(10**6),
        "a clock with no end": for_ever,
    }
    results = {name: timed(refusal, build) for name, build in builders.items()}
    rows = [[name, f"{s:.1f}", f"{used:.1f}", why] for name, (why, s, used) in results.items()]
    show("Refusals", ["model", "s", "its processors", "reason"], rows)


def largest():
    """Too slow for `main`. Run it in a fresh process, on Linux."""
    import resource

    mdp, *building = timed(perishable, 5)
    solution, *solving = timed(bm.solve, mdp)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    header = "states", "building, s", "its processors", "solving, s", "its processors", "peak, GB"
    figures = (f"{figure:.1f}" for figure in (*building, *solving, peak))
    show(f"Five days: {solution.value:.6f}", header, [[f"{len(mdp.states):,}", *figures]])


def zipkin(leads):
    cases = itertools.product((False, True), (4, 9, 19, 39))

    def costs(is_geometric, penalty):
        models = (lost_sales(lead, penalty, is_geometric) for lead in leads)
        return [f"{-bm.solve(mdp, criterion='average').value:.2f}" for mdp in models]

    rows, seconds, used = timed(lambda: [[*case, *costs(*case)] for case in cases])
    title = f"Zipkin's table: {seconds:.0f} s, or {used:.0f} s of the processors"
    show(title, ["geometric", "penalty", *(f"lead {lead}" for lead in leads)], rows)


def growth(sizes):
    rows = []
    for build, size in sizes:
        mdp, seconds, used = timed(build, size)
        count, *solving = mdp.stored.outcome_count, "", ""
        if build is perishable:
            solving = [f"{seconds:.2f}" for seconds in timed(bm.solve, mdp)[1:]]
        del mdp
        tracemalloc.start()
        mdp = build(size)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        del mdp
        each = (f"{amount / count:.1f}" for amount in (1e9 * used, kept, peak))
        rows.append([f"{build.__name__}({size})", f"{count:,}", f"{seconds:.2f}", *each, *solving])
    header = ["model", "transitions", "s", "processor ns each", "bytes kept", "bytes reserved"]
    show("Growth", [*header, "solving, s", "its processors"], rows)


def main(quick):
    bm.solve(perishable(compiled=True))  # Loads the kernels.
    beside_plain("Four models", [lost_sales, perishable, savings, criss_cross][: 1 if quick else 4])
    optima()
    beside_plain("Other styles", styles.ALL[: 3 if quick else None])
    zipkin(range(1, 3 if quick else 5))
    sizes = [(criss_cross, 46), (criss_cross, 100), (perishable, 3), (perishable, 4)]
    growth(sizes[: 3 if quick else None])
    if not quick:
        first_runs()
        refusals()
    results = [programs.compare(seed) for seed in range(50 if quick else 300)]
    counts = len(results), sum(same for same, _ in results), sum(not note for _, note in results)
    show("Random functions", ["tried", "the same", "compiled"], [counts])
    if importlib.util.find_spec("mdpax") and not quick:
        mdpax()
