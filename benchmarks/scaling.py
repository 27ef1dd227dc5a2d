"""Time and memory of `bm.solve` at ten times each family's size, and at 100 million transitions."""

import time

import bellmark as bm
from benchmarks.families import FAMILIES
from benchmarks.measure import model_bytes, peak_bytes, show
from benchmarks.solver_peers import TOLERANCE

LARGE = [*((name, 10) for name in FAMILIES), ("garnet", 12.51)]


def main(quick, sizes=LARGE):
    rows = [measure(name, scale / 100 if quick else scale) for name, scale in sizes]
    header = ["Family", "Transitions", "Time", "Error bound", "Model", "Peak, model included"]
    show(f"Solving large models to {TOLERANCE:g}", header, rows)


def measure(name, scale):
    bm.solve(FAMILIES[name](min(scale, 0.5)).mdp(), tolerance=TOLERANCE)  # Compiles.
    mdp = FAMILIES[name](scale).mdp()
    began = time.perf_counter()
    best = bm.solve(mdp, tolerance=TOLERANCE)
    seconds = time.perf_counter() - began
    own, peak = model_bytes(mdp), peak_bytes(lambda: bm.solve(mdp, tolerance=TOLERANCE))
    size, bound = f"{len(mdp.transitions.next_state):,}", f"{best.error_bound:.0e}"
    return name, size, f"{seconds:.3g} s", bound, f"{own / 1e6:,.0f} MB", f"{1 + peak / own:.2f}x"
