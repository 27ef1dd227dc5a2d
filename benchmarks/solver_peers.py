"""Other solvers. Each takes a model and a method, and returns a job that gives the values.

Building a peer's own form of the model is not timed. QuantEcon needs Python 3.12.
"""

import itertools

import numpy as np

TOLERANCE = 1e-6


def quantecon(model, method, k=20, tolerance=TOLERANCE):
    from quantecon.markov import DiscreteDP

    rows = model.transitions
    rows = rows.toarray() if rows.nnz == np.prod(rows.shape) else rows
    problem = DiscreteDP(model.rewards, rows, model.discount, model.states, model.actions)
    # Its default cap of 250 iterations would stop it early, without a word.
    return lambda: problem.solve(method, epsilon=tolerance, max_iter=10**6, k=k).v


def scipy(model, sweeps, tolerance):
    """Relative modified policy iteration, as people write it for the average criterion."""
    rows, rewards, first = model.transitions, model.rewards, model.first_pair[:-1]

    def job():
        bias, pairs = np.zeros(len(first)), np.arange(len(rewards))
        while True:
            q = rewards + rows @ bias
            best = np.maximum.reduceat(q, first)
            if np.ptp(gains := best - bias) < 10 * tolerance:  # Rounding may allow no less.
                return gains
            policy = np.maximum.reduceat(np.where(q >= best[model.states], pairs, 0), first)
            chain, paid, bias = rows[policy], rewards[policy], best
            for _ in range(sweeps):
                bias = paid + chain @ bias
            bias -= bias[0]

    return job


def mdpsolver_seconds(model, method):
    """By its own clock, once: a second call would start from the first one's answer."""
    import mdpsolver

    def by_state(per_pair):
        return [per_pair[a:b] for a, b in itertools.pairwise(first)]

    rows, first, problem = model.transitions.tolil(), model.first_pair, mdpsolver.model()
    problem.mdp(
        discount=model.discount,
        rewards=by_state(model.rewards.tolist()),
        tranMatProbs=by_state(rows.data.tolist()),
        tranMatColumns=by_state(rows.rows.tolist()),
    )

    problem.solve(method, TOLERANCE, makeFinalCheck=False)
    return problem.getRuntime() / 1000


def stormpy(model, method, tolerance=TOLERANCE):
    import stormpy
    from stormpy import datastructures, environments, models

    rows, size = model.transitions.tocoo(), model.transitions.shape[1]
    builder = datastructures.SparseMatrixBuilder[float](
        *rows.shape, rows.nnz, has_custom_row_grouping=True, row_groups=size
    )
    entries = (part.tolist() for part in (rows.row, rows.col, rows.data, model.first_pair[:-1]))
    builder.add_next_values(*entries)
    labels = models.StateLabeling(size)
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    labels.add_label("end")
    for state in np.flatnonzero(np.bincount(model.states, np.abs(model.rewards)) == 0).tolist():
        labels.add_label_to_state("end", state)
    is_won = model.discount == 1 and model.rewards.min() >= 0  # Storm takes no negative total.
    sign = 1 if is_won else -1
    costs = models.SparseRewardModel[float](None, (sign * model.rewards).tolist())
    parts = models.SparseModelComponents[float](builder.build(), labels, {"cost": costs})
    problem = models.SparseMdp[float](parts)

    total = f"Cdiscount={model.discount}" if model.discount < 1 else 'F "end"'
    question = stormpy.parse_property("Rmax=? [C]" if is_won else f"Rmin=? [{total}]")
    options = stormpy.Environment()
    options.solver().min_max().method = getattr(environments.MinMaxMethod, method.upper())
    options.solver().min_max().precision = stormpy.Rational(tolerance)
    options.solver().min_max().relative_termination_criterion = False

    def job():
        result = stormpy.model_checking(problem, question, environment=options)
        return sign * np.array(result.get_finite_value_vector())

    return job


# For each family, the methods that won, or nearly, when all were tried.
CONTENDERS = {
    "garnet": [(quantecon, "mpi", 5), (quantecon, "mpi", 10)],
    "grid": [(quantecon, "mpi", 15), (stormpy, "value_iteration")],
    "forest": [(quantecon, "mpi", 10)],
    "inventory": [(quantecon, "pi"), (quantecon, "mpi", 50)],
    "queue": [(quantecon, "pi")],
    "eggdrop": [(stormpy, "topological")],
    "dense": [(quantecon, "mpi", 3), (quantecon, "mpi", 5)],
}
