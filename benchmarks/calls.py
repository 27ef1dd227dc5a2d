"""The calls that `whole` times. Each part takes its stopwatch, and a size that counts states."""

import functools
import io
import json
import math
import tarfile

import gymnasium
import numpy as np
import polars as pl
import scipy.sparse
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from matplotlib.figure import Figure

import bellmark as bm

DISCOUNT = 0.98
SERVICE = {"idle": (0, 0), "first": (0.5, 0), "second": (0, 0.45), "both": (0.3, 0.25)}
LEARNERS = (
    *(bm.QLearning(), bm.Sarsa(trace_decay=0.8), bm.ExpectedSarsa(), bm.DoubleQLearning()),
    *(bm.NStepSarsa(), bm.MonteCarlo()),
    *(bm.DifferentialQLearning(), bm.TDPrediction(), bm.MonteCarloPrediction()),
)


def queues(size):
    """Two queues in a row that share a server, as the arguments of `MDP.from_function`."""
    room = math.isqrt(size) - 1

    def outcomes(state, action):
        (first, second), (passing, leaving) = state, SERVICE[action]
        cost = (first + 2 * second) / room + 0.1 * (action != "idle")
        moved = (first - 1, second + 1) if first and second < room else state
        return [
            (0.2, (min(first + 1, room), second), -cost),
            (passing, moved, -cost),
            (leaving, (first, max(second - 1, 0)), -cost),
            (0.8 - passing - leaving, state, -cost),
        ]

    start = room // 2, room // 2
    return {"outcomes": outcomes, "start": start, "actions": SERVICE, "discount": DISCOUNT}


@functools.lru_cache(1)
def queue_model(size):
    return bm.MDP.from_function(**queues(size))


def van(size, price=3.0):
    """An electric van goes round a ring of stops, and may charge. It ends at the depot or flat."""
    stops = math.isqrt(size // 2)

    def outcomes(state, action):
        stop, charge, weather = state
        other = "dry" if weather == "wet" else "wet"
        if action == "charge":
            moved, pay = (stop, min(charge + 3, stops)), -price - 0.1 * (stop % 7)
        else:
            speed = 1 if action == "drive" else 2
            moved, pay = (max(stop - speed, 0), max(charge - speed**2, 0)), -1.0
        delayed = stop, max(charge - (weather == "wet"), 0), other
        return [(0.8, (*moved, weather), pay), (0.2, delayed, pay)]

    def actions(state):
        return ("drive", "hurry", "charge") if state[0] and state[1] else ()

    start = stops, stops // 2, "dry"
    return bm.MDP.from_function(outcomes, start=start, actions=actions, discount=DISCOUNT)


van_model = functools.lru_cache(1)(van)


def at_depot(state):
    return state[0] == 0


def write_umb(mdp, path):
    """With the reward structure "time", and the terminal states as the set "end"."""
    rows, ends, double = mdp.transitions, mdp.pairs.terminal, {"type": "double", "size": 64}
    sizes = {"states": len(ends), "choices": len(mdp.pairs), "branches": len(rows.next_state)}
    system = {f"#{name}": size for name, size in sizes.items()}
    system |= {"time": "discrete", "#players": 1, "branch-probability-type": double}
    annotations = {"aps": {"end": {}}, "rewards": {"time": {"applies-to": ["choices"]}}}
    annotations["rewards"]["time"]["type"] = double
    index = {"format-version": 1, "transition-system": system, "annotations": annotations}
    flags = np.packbits(np.append(ends, [False] * (-len(ends) % 64)).astype(bool), None, "little")
    files = {
        "index.json": json.dumps(index).encode(),
        "state-to-choices.bin": mdp.pairs.first.astype("<u8").tobytes(),
        "choice-to-branches.bin": rows.first.astype("<u8").tobytes(),
        "branch-to-target.bin": rows.next_state.astype("<u8").tobytes(),
        "branch-to-probability.bin": rows.probability.tobytes(),
        "annotations/aps/end/states/values.bin": flags.tobytes(),
        "annotations/rewards/time/choices/values.bin": (-rows.reward).tobytes(),
    }
    with tarfile.open(path, "w") as archive:
        for name, contents in files.items():
            (member := tarfile.TarInfo(name)).size = len(contents)
            archive.addfile(member, io.BytesIO(contents))


@functools.lru_cache(1)
def random_model(size):
    """Four actions, each with three successors anywhere."""
    rng, pairs = np.random.default_rng(size), 4 * size
    rows = rng.dirichlet([1] * 3, pairs).ravel(), rng.integers(size, size=3 * pairs)
    matrix = scipy.sparse.csr_array((*rows, 3 * np.arange(pairs + 1)), (pairs, size))
    owners = np.arange(pairs) // 4
    return bm.MDP.from_pairs(matrix, rng.normal(size=pairs), owners, discount=DISCOUNT)


def building(timed, size):
    arguments = queues(size)
    mdp = timed("from_function", bm.MDP.from_function, **arguments)

    def step(state, action, draw):
        outcomes = arguments["outcomes"](state, action)
        return outcomes[draw({at: outcome[0] for at, outcome in enumerate(outcomes)})][1:]

    rest = {name: arguments[name] for name in ("start", "actions", "discount")}
    timed("from_step", bm.MDP.from_step, step, **rest)
    *rows, _ = timed("to_pairs", mdp.to_pairs)
    timed("from_pairs", bm.MDP.from_pairs, *rows, discount=DISCOUNT)
    arrays = timed("to_arrays", mdp.to_arrays, "ass", sparse=True)
    timed("from_arrays", bm.MDP.from_arrays, *arrays, "ass", discount=DISCOUNT)
    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(math.isqrt(size), 0.9, 0))
    timed("from_gymnasium", bm.MDP.from_gymnasium, lake, discount=DISCOUNT)
    env = timed("to_gymnasium", bm.to_gymnasium, mdp)
    env.reset(seed=0)
    timed("env.step, once a state", lambda: [env.step(at % 4)[1] for at in range(size)])
    timed("env.P", lambda: env.P)


def solving(timed, size):
    mdp = queue_model(size)
    best = timed("solve", bm.solve, mdp)
    timed("solve, random model", bm.solve, random_model(size))
    for method in "vi", "gs", "pi", "mpi":
        timed(f"solve, {method}", bm.solve, mdp, method)
    timed("solve, horizon 100", bm.solve, mdp, horizon=100)
    for criterion in "average", "worst-case":
        timed(f"solve, {criterion}", bm.solve, mdp, criterion=criterion)
    small = queue_model.__wrapped__(size // 40 + 4)
    budget = bm.Budget(lambda state, action: action != "idle", 20)
    timed("solve, lp, 1/40 the size", bm.solve, small, "lp")
    timed("solve, budgets, 1/40 the size", bm.solve, small, budgets=budget)
    choices = timed("dict(policy)", dict, best.policy)
    timed("dict(values)", dict, best.values)
    timed("dict(q)", dict, best.q)
    timed("optimal_actions, every state", lambda: list(map(best.optimal_actions, mdp.states)))
    timed("evaluate", bm.evaluate, mdp, best.policy)
    timed("evaluate, a dict", bm.evaluate, mdp, choices)
    timed("grade, a function, and print", lambda: repr(bm.grade(mdp, lambda state: "both")))


def asking(timed, size):
    """What is asked besides the optimum, of a model whose labels are tuples with a word."""
    mdp = timed("from_function, van", van_model.__wrapped__, size)
    depot = [state for state in mdp.states if at_depot(state)]
    timed("solve, reach a function", bm.solve, mdp, criterion="reach", target=at_depot)
    timed("solve, until a list", bm.solve, mdp, target=depot, discount=1)
    timed("solve, reach in 100", bm.solve, mdp, criterion="reach", target=depot, horizon=100)
    plan = timed("solve, terminal values", bm.solve, mdp, horizon=20, terminal_values=_charge)
    timed("values_at, every step", lambda: list(map(plan.values_at, range(20))))
    timed("grade, a plan", bm.grade, mdp, plan.policy, optimum=plan)
    timed("simulate, a plan", bm.simulate, mdp, plan.policy, episodes=size // 20)
    soft = timed("solve, temperature", bm.solve, mdp, temperature=0.5)
    timed("evaluate, logit choices", bm.evaluate, mdp, soft.policy)
    best = bm.solve(mdp)
    timed("evaluate, a function", bm.evaluate, mdp, lambda state: "drive")
    timed("evaluate, another reward", bm.evaluate, mdp, best.policy, reward=lambda s, a: s[1])
    timed("evaluate, another copy's policy", bm.evaluate, van_model(size), best.policy)
    timed("stationary", lambda: best.stationary)
    timed("occupancy, 100 steps", lambda: list(map(best.occupancy, range(100))))
    timed("std", lambda: best.std)
    timed("quantile", best.quantile, 0.05)
    timed("simulate, one episode", bm.simulate, mdp, best.policy)
    log = timed("simulate, 10 steps a state", bm.simulate, mdp, best.policy, steps=10 * size)
    timed("estimate, that log", bm.estimate, log, discount=DISCOUNT)
    make, start = functools.partial(van, size // 10 + 20), lambda state: state[0] == 3 == state[1]
    timed("sensitivity, 1/10 the size", bm.sensitivity, make, "price", 1, 5, states=start)
    timed("sensitivity, discount", bm.sensitivity, mdp, "discount", 0.9, 0.95, states=start)
    for name, thing in {"model": mdp, "solution": best, "q": best.q, "plan": plan.policy}.items():
        timed(f"in a notebook, {name}", thing._repr_html_)
    timed("solution.report, van", best.report, "van.html")


def _charge(state):
    return state[1]


def exchanging(timed, size):
    mdp = van_model(size)
    write_umb(mdp, "van.umb")
    timed("read_model, van.umb", bm.read_model, "van.umb", costs="time")
    frame = timed("to_frame, van", mdp.to_frame)
    parts = {"state": ["stop", "charge", "weather"], "next_state": ["stop2", "charge2", "weather2"]}
    split = (
        pl.col(role)
        .str.strip_chars("()")
        .str.split(", ")
        .list.get(at)
        .str.strip_chars("'")
        .alias(n)
        for role, names in parts.items()
        for at, n in enumerate(names)
    )
    frame.select(*split, "action", Pr="probability", cost=-pl.col("reward")).write_csv("van.csv")
    read = timed("read_model, states in three columns", bm.read_model, "van.csv", columns=parts)
    plan = bm.solve(read, horizon=10)
    timed("write_table, a plan", bm.write_table, plan, "plan.csv")
    timed("read_policy, a plan", bm.read_policy, "plan.csv", read)
    timed("save, a plan", plan.save, "plan.bellmark")
    timed("load, a plan", bm.load, "plan.bellmark")
    timed("save, van", mdp.save, "van.bellmark")


def learning(timed, size):
    mdp, how = random_model(size), {"steps": 20 * size, "seed": 0}
    for learner in LEARNERS:
        timed(f"learn, {type(learner).__name__}", bm.learn, mdp, learner, **how)
    for learner in bm.DynaQ(), bm.PrioritisedSweeping():
        timed(
            f"learn, {type(learner).__name__}, 1/10 the steps",
            bm.learn,
            mdp,
            learner,
            steps=2 * size,
        )


def planning(timed, size):
    mdp, how = random_model(size), {"steps": 20 * size, "seed": 0}
    timed("learn, default", bm.learn, mdp, **how)
    run = timed("learn, default, queues", bm.learn, queue_model(size), **how)
    timed("learn, default, watching, 1/10 the steps", bm.learn, mdp, watch=0, steps=2 * size)
    timed("run.policy", lambda: run.policy)
    timed("run.history", lambda: run.history)
    timed("run.resume", run.resume, steps=size)
    timed("diagnose", bm.diagnose, run)
    timed("run.plot", run.plot, "run.png")
    timed("run.report", run.report, "run.html")
    timed("save, a run", run.save, "run.bellmark")
    timed("load, a run", bm.load, "run.bellmark")


def playing(timed, size):
    car, how = bm.problems.mountain_car(), {"steps": 20 * size, "seed": 0}
    grid = bm.Grid(counts=math.isqrt(size))
    timed("learn, Tiles", bm.learn, car, bm.QLearning(), representation=bm.Tiles(), **how)
    timed("learn, Network, a step a state", bm.learn, car, representation=bm.Network(), steps=size)
    run = timed("learn, Grid", bm.learn, car, bm.QLearning(), representation=grid, **how)
    timed("evaluate, by playing", bm.evaluate, car, run.policy, **how)
    timed("run.plot, Grid", run.plot, "run.png")
    timed("estimate, a simulator", bm.estimate, car, discount=DISCOUNT, grid=grid, **how)
    taxi = gymnasium.make("Taxi-v4")
    timed("learn, Gymnasium, a step a state", bm.learn, taxi, steps=size, seed=0)


def filing(timed, size):
    mdp, rng = queue_model(size), np.random.default_rng(size)
    best = bm.solve(mdp)
    timed("to_frame", mdp.to_frame)
    for name in "model.csv", "model.parquet":
        timed(f"write_table, {name}", bm.write_table, mdp, name)
        timed(f"read_model, {name}", bm.read_model, name, discount=DISCOUNT)
    timed("write_table, policy.csv", bm.write_table, best, "policy.csv")
    timed("read_policy", bm.read_policy, "policy.csv", mdp)
    timed("save, a solution", best.save, "best.bellmark")
    timed("load, a solution", bm.load, "best.bellmark")
    state, action, after = rng.integers([[size], [4], [size]], size=(3, 20 * size))
    log = pl.DataFrame({"state": state, "action": action, "reward": after % 7, "next_state": after})
    estimate = timed("estimate, a log", bm.estimate, log, discount=DISCOUNT)
    timed("estimate.interval", estimate.interval)


def drawing(timed, size):
    best = bm.solve(queue_model(size))
    for name in "values", "policy", "q":
        timed(f"plots.{name}", getattr(bm.plots, name), best, ax=Figure().subplots())
    timed("solution.plot", best.plot, "best.png")
    timed("solution.report", best.report, "best.html")
    timed("solution.report, random model", bm.solve(random_model(size)).report, "best.html")


def studying(timed, size):
    mdp, how = random_model(size), {"steps": 20 * size}
    timed("sweep, 4 seeds", bm.sweep, mdp, bm.QLearning(), seeds=4, **how)
    grid, seeds = {"step_size": [0.1, 0.3], "exploration.rate": [0.1, 0.3]}, size // 40
    forest, short = bm.problems.forest(10), {"steps": 2000}
    name = "sweep, a short run for 10 states"
    study = timed(name, bm.sweep, forest, bm.QLearning(), grid=grid, seeds=seeds, **short)
    for method in study.summary, study.bands, study.compare:
        timed(f"study.{method.__name__}", method)
    timed("study.steps_to", study.steps_to, 0.1)
    timed("study.report", study.report, "study.html")
    space, trials = {"step_size": (0.01, 1)}, size // 1000 + 1
    name = "tune, a trial for 1,000 states"
    timed(name, bm.tune, forest, bm.QLearning(), space, trials=trials, **short)


def commanding(timed, size):
    """On the files that `filing` and `exchanging` wrote."""
    timed.command("solve van.umb --set costs=time --target end")
    timed.command("solve van.bellmark --temperature 0.5 --out soft.csv")
    timed.command("solve van.bellmark --horizon 100 --json")
    timed.command("sensitivity van.bellmark discount 0.9 0.95 --states (3,3,dry)")
    timed.command("solve model.csv --discount 0.98")
    timed.command("grade best.bellmark policy.csv")
    timed.command("learn best.bellmark --steps 1e6")
    timed.command("sweep best.bellmark --learner qlearning --seeds 2")


PARTS = (
    *(building, solving, asking, learning, planning, playing),
    *(filing, exchanging, drawing, studying, commanding),
)
