"""The distribution from many runs, for chains too large or too slow for a grid."""

from math import inf
from typing import Any

import numpy as np

from bellmark.base.arrays import Floats, Index, Indices
from bellmark.base.errors import ModelError
from bellmark.base.progress import Progress
from bellmark.compile.jit import lean_kernel, wrapping
from bellmark.compile.streams import Stream, new_stream
from bellmark.exact.chains.moves import Moves
from bellmark.exact.chains.visits import arrivals
from bellmark.exact.risk.distribution import Distribution, tallied
from bellmark.exact.risk.process import Process
from bellmark.models.alias import alias_slots, draw

STEPS, FEWEST_RUNS, MOST_RUNS = 100_000_000, 2_000, 1_000_000
LONGEST = 250_000  # Steps of a run, on average.
CHUNK = 2_000_000  # Steps in one call of the kernel, so that Ctrl-C is answered.


def sampled(process: Process) -> Distribution:
    """All runs take each step together, so that their waits for memory overlap."""
    (steps, shift, _), chain = process.cut(1e-3), process.chain
    length = steps
    if not (process.horizon or process.wanders):
        length = min(steps, arrivals(chain._replace(discount=1.0), process.start)[chain.live].sum())
    if length > LONGEST:
        fault = f"runs that count for {length:.2g} steps are too long for quantiles"
        raise ModelError(f"{fault}; the limit is {LONGEST:,}")
    count = running = int(np.clip(STEPS / max(length, 1), FEWEST_RUNS, MOST_RUNS))
    state = np.random.default_rng(0).choice(chain.size, count, p=process.start).astype(Index)
    total, weight, before, step = np.zeros(count), 1.0, None, 0
    stream, last = new_stream(np.random.SeedSequence(1)), steps if process.horizon or shift else inf
    with Progress("Playing") as progress, wrapping():
        while running and step < last:
            if (chain := process.chain_at(step)) is not before:
                before, first, paid = chain, Moves.of(chain).first, chain.payments()
                slots = alias_slots(first, chain.probability, chain.next_state, paid)
            stride = 1 if process.horizon else int(min(1 + CHUNK // running, last - step))
            weights = weight * chain.discount ** np.arange(stride)
            weights[weights < 1e-100] = 0  # Subnormal numbers are slow.
            running = _play(first, slots, weights, state, total, running, stream)
            step, weight = step + stride, weights[-1] * chain.discount
            progress.update(max(step / last, 1 - running / count))
    total += np.where(chain.live, weight * process.final, process.final)[state]
    values, chances = tallied(total, np.ones(count))
    return Distribution(values, chances / count, f"{count:,} simulated runs", shift, samples=count)


@lean_kernel
def _play(
    first: Indices,
    slots: Any,
    weights: Floats,
    state: Indices,
    total: Floats,
    running: int,
    stream: Stream,
) -> int:
    """Take a step for each weight, and move runs that end to the back. Counts the rest."""
    for weight in weights:
        for run in range(running - 1, -1, -1):
            here = state[run]
            size = Index(first[here + 1] - first[here])
            if size:
                state[run], paid = draw(slots, first[here], size, stream)
                total[run] += weight * paid
            else:
                running -= 1
                state[run], state[running] = state[running], here
                total[run], total[running] = total[running], total[run]
    return running
