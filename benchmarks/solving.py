"""`bm.solve` beside the fastest peer, each peer with its best method picked by hand.

All of our analysis is timed; the peers' model building is not. Peers that are not installed are
left out, and QuantEcon needs Python 3.12.
"""

import importlib.util

import numpy as np

import bellmark as bm
from benchmarks.families import FAMILIES
from benchmarks.measure import show, side_by_side
from benchmarks.solver_peers import CONTENDERS, TOLERANCE, mdpsolver_seconds


def main(quick, names=tuple(FAMILIES), scales=None, shuffles=(False, True)):
    for scale in scales or ([0.1] if quick else [0.3, 1, 2]):
        for shuffled in shuffles:
            rows = [compare(name, scale, shuffled) for name in names]
            mean = np.exp(np.log([row[-1] for row in rows]).mean())
            title = f"Solving to {TOLERANCE:g} at {scale} times the usual size"
            show(
                title + (", states shuffled" if shuffled else ""),
                ["Family", "Transitions", "Build, in products", "Ours", "Peer", "Its time", "Gain"],
                [[*row[:-1], f"{row[-1]:.1f}x"] for row in rows]
                + [["geometric mean", *[""] * 5, f"{mean:.1f}x"]],
            )
    if not quick and importlib.util.find_spec("mdpsolver"):
        show_mdpsolver([name for name in names if name != "eggdrop"])  # It must discount.


def show_mdpsolver(names):
    """It is the fastest on no family, and too slow on some to be run again and again."""
    rows = [[name, ms(mdpsolver_seconds(FAMILIES[name](), "mpi"))] for name in names]
    show("mdpsolver, by modified policy iteration, at the usual size", ["Family", "Time"], rows)


def compare(name, scale, shuffled):
    model = FAMILIES[name](scale)
    model = model.shuffled() if shuffled else model
    mdp, vector = model.mdp(), np.ones(model.transitions.shape[1])
    build, product = side_by_side(model.mdp, lambda: model.transitions @ vector, repeats=3)

    def ours():
        return bm.solve(mdp, tolerance=TOLERANCE)

    peer, job = fastest_peer(name, model, np.asarray(ours().values))
    repeats = 3 if model.transitions.nnz > 500_000 else 51 if name == "dense" else 7
    our_time, peer_time = side_by_side(ours, job, repeats=repeats)
    size, gain = f"{model.transitions.nnz:,}", peer_time / our_time if peer else np.nan
    return name, size, f"{build / product:.0f}", ms(our_time), peer, ms(peer_time), gain


def fastest_peer(name, model, values):
    """The quickest contender. All must agree with our values."""
    timed = []
    for peer, *method in CONTENDERS[name]:
        if importlib.util.find_spec(peer.__name__):
            job = peer(model, *method)
            np.testing.assert_allclose(job(), values, rtol=0, atol=10 * TOLERANCE)
            label = " ".join([peer.__name__, *map(str, method)])
            timed.append((*side_by_side(job, repeats=1), label, job))
    return min(timed)[1:] if timed else ("", lambda: None)


def ms(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
