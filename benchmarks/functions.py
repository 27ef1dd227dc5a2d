"""Models from plain functions, compiled beside plain Python, and from function to optimum."""

import itertools
import math
import time
import tracemalloc

import numpy as np
from scipy import stats

import bellmark as bm
from benchmarks import programs, styles
from benchmarks.measure import show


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
        rows.append(
            [build.__name__, f"{mdp.stored.outcome_count:,}", *times, f"{slow / quick:.0f}"]
        )
    show(title, ["model", "transitions", "plain, s", "auto, s", "its processors", "gain"], rows)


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
        build(size)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        each = (f"{amount / count:.1f}" for amount in (1e9 * used, kept, peak))
        rows.append([f"{build.__name__}({size})", f"{count:,}", f"{seconds:.2f}", *each, *solving])
    header = ["model", "transitions", "s", "processor ns each", "bytes kept", "bytes reserved"]
    show("Growth", [*header, "solving, s", "its processors"], rows)


def main(quick):
    bm.solve(perishable(compiled=True))  # Loads the kernels.
    beside_plain("Four models", [lost_sales, perishable, savings, criss_cross][: 1 if quick else 4])
    beside_plain("Other styles", styles.ALL[: 3 if quick else None])
    zipkin(range(1, 3 if quick else 5))
    sizes = [
        (criss_cross, 46),
        (criss_cross, 100),
        (perishable, 3),
        (perishable, 4),
        (perishable, 5),
    ]
    growth(sizes[: 3 if quick else None])
    results = [programs.compare(seed) for seed in range(50 if quick else 1000)]
    counts = len(results), sum(same for same, _ in results), sum(not note for _, note in results)
    show("Random functions", ["tried", "the same", "compiled"], [counts])
