"""`bm.solve` with its default settings beside the fastest peer, on applied models.

Peers that are not installed are left out, and QuantEcon needs Python 3.12.
"""

import importlib.util
import multiprocessing
import statistics

import numpy as np

import bellmark as bm
from benchmarks import applications as models
from benchmarks.measure import model_bytes, peak_bytes, show, side_by_side
from benchmarks.solver_peers import quantecon, scipy, stormpy
from benchmarks.solving import ms

PATIENCE = 20  # Seconds. A peer that takes longer is counted as taking this.

# For each model, the peer and method that won among those tried.
CONTENDERS = {
    models.four_queues: (quantecon, "mpi", 200),
    models.two_long_queues: (scipy, 200),
    models.criss_cross: (scipy, 200),
    models.regimes: (quantecon, "mpi", 200),
    models.daily_cycle: (quantecon, "pi"),
    models.lake: (stormpy, "value_iteration"),
    models.savings: (quantecon, "mpi", 20),
    models.lost_sales: (scipy, 20),
    models.eight_puzzle: (stormpy, "value_iteration"),
    models.routing: (scipy, 200),
    models.maintenance: (quantecon, "mpi", 200),
    models.growth: (quantecon, "mpi", 100),
    models.reservoir: (quantecon, "pi"),
    models.admission: (scipy, 300),
    models.treatment: (stormpy, "policy_iteration"),
}


def main(quick, builders=tuple(CONTENDERS)):
    rows = [compare(build) for build in ([models.growth] if quick else builders)]
    mean = statistics.geometric_mean(row[-1] for row in rows)
    show(
        "Applied models",
        [
            "Model",
            "Transitions",
            "Converged",
            "Memory",
            "Ours",
            "Peer",
            "Its time",
            "Its error",
            "Gain",
        ],
        [[*row[:-1], f"{row[-1]:.1f}x"] for row in rows]
        + [["geometric mean", *[""] * 7, f"{mean:.1f}x"]],
    )


def compare(build):
    model, criterion = build()
    mdp, (peer, *method) = model.mdp(), CONTENDERS[build]

    def ours():
        return bm.solve(mdp, criterion=criterion)

    best, label = ours(), " ".join([peer.__name__, *map(str, method)])
    memory = peak_bytes(ours) / model_bytes(mdp)
    about = build.__name__, f"{model.transitions.nnz:,}", best.converged, f"{memory:.1f}x"
    if not importlib.util.find_spec(peer.__name__):
        return *about, ms(*side_by_side(ours, repeats=3)), "", "", "", np.nan
    size = np.abs(best.values.array).max()
    job = peer(model, *method, tolerance=1e-9 * size)
    if not ends_in_time(job):
        (seconds,) = side_by_side(ours, repeats=3)
        return *about, ms(seconds), label, f"over {PATIENCE} s", "", PATIENCE / seconds
    error = np.abs(job() - best.values.array).max() / size
    our_time, peer_time = side_by_side(ours, job, repeats=3)
    return *about, ms(our_time), label, ms(peer_time), f"{error:.0e}", peer_time / our_time


def ends_in_time(job):
    worker = multiprocessing.get_context("fork").Process(target=job)
    worker.start()
    worker.join(PATIENCE)
    has_ended = not worker.is_alive()
    worker.kill()
    worker.join()
    return has_ended
