"""What follows the optimum: long-run shares, horizons, soft values, risk and sample paths.

The peers are QuantEcon, which needs Python 3.12, and SciPy. Times are the processor's.
"""

import time
import warnings

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

import bellmark as bm
from benchmarks import families
from benchmarks.measure import pin_to_one_core, show

ACCURACY = 1e-8  # A peer's shares count only if they are this near ours, in all.


def main(quick):
    pin_to_one_core()
    warnings.simplefilter("ignore")
    chains = [(build, size) for build, sizes in CHAINS for size in sizes[: 1 if quick else None]]
    header = ["Chain", "States", "bellmark", "With evaluate", "Fastest peer", "Its time", "Ratio"]
    show("Long-run shares", header, (shares(*each) for each in chains))
    header = ["Model", "States", "Steps", "bellmark", "QuantEcon", "Ratio", "Difference"]
    show("Horizons", header, (horizon(*each) for each in HORIZONS[:: 4 if quick else 1]))
    header = ["Model", "States", "Soft, 0.9", "Soft, 0.9999", "Million steps a second"]
    header += ["std", "Quantile", "By", "Margin / std"]
    show("Soft values, sample paths and risk", header, map(others, OTHERS[:: 3 if quick else 1]))
    print("Aiyagari's mean assets, ours and QuantEcon's: {:.10f}, {:.10f}".format(*mean_assets()))


def timed(job, prepare=tuple):
    """The least time of at least two runs, since the first may compile; and the result."""
    times = []
    while len(times) < 2 or (len(times) < 20 and sum(times[1:]) < 0.5):
        given, began = prepare(), time.process_time()
        result = job(*given)
        times.append(time.process_time() - began)
    return min(times), result


def milliseconds(seconds):
    return f"{float(f'{1000 * seconds:.2g}'):,g} ms"


def _chain(successors, chances):
    size = len(successors)
    return families._model(successors, chances, np.ones(size), [1] * size, 0.9).transitions


def queue(size):
    return _chain(np.clip(np.arange(size)[:, None] + [-1, 1], 0, size - 1), [0.51, 0.49])


def ageing(size):
    age = np.arange(size)
    return _chain(np.c_[np.minimum(age + 1, size - 1), 0 * age], [1 - 5 / size, 5 / size])


def random(size):
    rng = np.random.default_rng(0)
    return _chain(rng.integers(size, size=(size, 8)), rng.dirichlet(np.ones(8), size))


def dense(size):
    return sparse.csr_matrix(np.random.default_rng(0).dirichlet(np.ones(size), size))


def two_queues(size, count=2):
    """In a row, at 90% load."""
    shape = (round(size ** (1 / count)),) * count
    x, units = np.indices(shape).reshape(count, -1), np.eye(count + 1, count, dtype=int)[..., None]
    moved = [x + units[0], *(x + (x[k] > 0) * (units[k + 1] - units[k]) for k in range(count))]
    successors = np.transpose([np.ravel_multi_index(y, shape, "clip") for y in moved])
    return _chain(successors, np.r_[0.9, np.ones(count)] / (0.9 + count))


def four_queues(size):
    return two_queues(size, 4)


def savings(size):
    mdp = household(size // 2)[0]
    return mdp.to_pairs()[0][bm.solve(mdp).policy.array]


CHAINS = [
    (queue, [400, 1_000_000]),
    (ageing, [400, 100_000]),
    (random, [400, 10_000, 1_000_000]),
    (dense, [400, 2000]),
    (savings, [400, 4000]),
    (two_queues, [400, 10_000, 90_000, 1_000_000]),
    (four_queues, [20_736, 160_000]),
]


def shares(build, size):
    moves = sparse.csr_matrix(build(size))
    size = moves.shape[0]
    rewards = np.random.default_rng(1).random(size)
    mdp = bm.MDP.from_pairs(moves, rewards, np.arange(size), discount=0.9)
    policy = bm.FixedPolicy(mdp.pairs, np.arange(size))
    seconds, ours = timed(lambda played: played.stationary, lambda: [bm.evaluate(mdp, policy)])
    whole, _ = timed(lambda: bm.evaluate(mdp, policy).stationary)
    ours, times = np.asarray(ours), {}
    for peer in _peers(build, size):
        spent, found = timed(peer, lambda: (moves, int(np.argmax(ours))))
        if np.abs(found / found.sum() - ours).sum() < ACCURACY:
            times[peer.__name__] = spent
    name = min(times, key=times.get)
    figures = milliseconds(seconds), milliseconds(whole), name, milliseconds(times[name])
    return build.__name__, f"{size:,}", *figures, f"{times[name] / seconds:.1f}"


def _peers(build, size):
    """All of them on small chains, and on large ones those that finish."""
    if size <= 4000:
        return quantecon, lapack, splu, power, bicgstab, arpack
    return (power, bicgstab, arpack) if build in (random, four_queues) else (splu,)


def quantecon(moves, _):
    from quantecon import MarkovChain

    return MarkovChain(moves).stationary_distributions[0]


def _pinned(moves, busiest):
    """The balance equations, with one share fixed. Peers are told which is the largest."""
    unit = np.eye(1, moves.shape[0], busiest)[0]
    return sparse.diags(1 + unit, format="csc") - moves.T, unit


def lapack(moves, busiest):
    equations, unit = _pinned(moves, busiest)
    return np.linalg.solve(equations.toarray(), unit)


def splu(moves, busiest):
    equations, unit = _pinned(moves, busiest)
    if moves.nnz < 2.5 * len(unit):  # A chain in a line is best eliminated from its end.
        flipped = equations[::-1, ::-1]
        return linalg.splu(flipped, "NATURAL", 0, panel_size=1).solve(unit[::-1].copy())[::-1]
    return linalg.splu(equations, "MMD_AT_PLUS_A", 0).solve(unit)


def bicgstab(moves, busiest):
    equations, unit = _pinned(moves, busiest)
    return linalg.bicgstab(equations, unit, np.ones(len(unit)), rtol=1e-11, maxiter=1000)[0]


def arpack(moves, _):
    return linalg.eigs(moves.T, 1, which="LR", tol=1e-11, v0=np.ones(moves.shape[0]))[1][:, 0].real


def power(moves, _):
    backwards, here = moves.T, np.full(moves.shape[0], 1 / moves.shape[0])
    for _ in range(5000):
        here, before = backwards @ here, here
        if np.abs(here - before).sum() < 1e-11:
            break
    return here


HORIZONS = [
    (families.garnet, 0.004, 50),
    (families.garnet, 1, 50),
    (families.grid, 0.01, 200),
    (families.grid, 1, 200),
    (families.forest, 1e-4, 1000),
    (families.forest, 1, 100),
    (families.inventory, 0.1, 50),
    (families.inventory, 1, 50),
    (families.queue, 0.02, 300),
    (families.queue, 1, 100),
    (families.eggdrop, 0.1, 50),
    (families.dense, 1, 50),
]


def horizon(family, scale, steps):
    from quantecon.markov import DiscreteDP, backward_induction

    model = family(scale)
    mdp, rows = model.mdp(), model.transitions
    final = np.random.default_rng(0).normal(size=len(mdp.states))
    rows = rows.toarray() if family is families.dense else rows
    peer = DiscreteDP(model.rewards, rows, model.discount, model.states, model.actions)
    ours, best = timed(lambda: bm.solve(mdp, horizon=steps, terminal_values=final))
    theirs, (values, _) = timed(lambda: backward_induction(peer, steps, final))
    off = max(np.abs(best.values_at(step) - values[step]).max() for step in range(steps + 1))
    figures = milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}", f"{off:.0e}"
    return family.__name__, f"{len(mdp.states):,}", steps, *figures


OTHERS = [
    ("forest", bm.problems.forest),
    ("inventory", bm.problems.inventory),
    ("lawn darts", bm.problems.lawn_darts),
    ("savings", lambda: household(200)[0]),
    ("grid", lambda: families.grid(0.1).mdp()),
    ("queue", lambda: families.queue(1).mdp()),
    ("garnet", lambda: families.garnet(0.02).mdp()),
    ("garnet", lambda: families.garnet(1).mdp()),
]


def others(case):
    name, build = case
    best, steps = bm.solve(mdp := build()), 5_000_000
    soft = [timed(lambda d=d: bm.solve(mdp, temperature=1, discount=d))[0] for d in (0.9, 0.9999)]
    playing, _ = timed(lambda: bm.simulate(mdp, best.policy, steps=steps))
    spread, std = timed(lambda fresh: fresh.std, lambda: [bm.solve(mdp)])
    risk, _ = timed(lambda fresh: fresh.quantile(0.05), lambda: [bm.solve(mdp)])
    low, high = best.quantile_interval(0.05)
    figures = *map(milliseconds, soft), f"{steps / playing / 1e6:.0f}"
    risks = *map(milliseconds, (spread, risk)), best._distribution.method
    return name, f"{len(mdp.states):,}", *figures, *risks, f"{(high - low) / 2 / std:.1g}"


def household(points):
    """Aiyagari's: any affordable level of assets can be kept, and income is low or high."""
    assets, stays = np.linspace(1e-10, 20, points), np.array([[0.9, 0.1], [0.1, 0.9]])
    eaten = (0.956 * np.array([0.1, 1]) + 1.03 * assets[:, None]).reshape(-1, 1) - assets
    state, kept = np.nonzero(eaten > 0)
    successors, rewards = 2 * kept[:, None] + [0, 1], np.log(eaten[state, kept])
    model = families._model(successors, stays[state % 2], rewards, np.bincount(state), 0.96)
    return model.mdp(), model, assets.repeat(2)


def mean_assets():
    from quantecon.markov import DiscreteDP

    mdp, model, assets = household(200)
    peer = DiscreteDP(model.rewards, model.transitions, 0.96, model.states, model.actions)
    return assets @ bm.solve(mdp).stationary, assets @ peer.solve().mc.stationary_distributions[0]
