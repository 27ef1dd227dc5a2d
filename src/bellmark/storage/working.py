"""Check a loaded learner's working arrays, since kernels trust their indices and links."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from bellmark.counting.counts import NONE, TransitionCounts
from bellmark.learning.engine.agent import Agent
from bellmark.learning.engine.episodes import ROWS
from bellmark.learning.engine.table import Table
from bellmark.learning.learners.counting import counts_for
from bellmark.learning.learners.dyna_q import DynaQRule
from bellmark.learning.learners.monte_carlo import MonteCarloRule
from bellmark.learning.learners.planner import PlannerRule
from bellmark.learning.learners.prediction import PredictionRule
from bellmark.learning.learners.prioritised_sweeping import SweepingRule
from bellmark.learning.learners.queue import Queue
from bellmark.learning.learners.traces import Traces
from bellmark.learning.learners.trajectory import Trajectory
from bellmark.learning.representations.grid import EdgedCells, EvenCells, Gridded
from bellmark.learning.representations.network import Neural, Replay
from bellmark.learning.representations.tiles import TileCoded
from bellmark.storage.soundness import are_offsets, is_array


def is_sound_table(q: Table) -> bool:
    pairs, states = len(q.values), int(q.end) + 1
    if not (
        are_offsets(q.first, states, pairs)
        and type(q.end) is np.uint32
        and q.first[q.end] == pairs - 1
        and is_array(q.values, np.float64, pairs)
        and is_array(q.visits, np.int64, pairs)
        and is_array(q.legal, np.bool_, pairs)
        and is_array(q.leader, np.uint32, states)
        and is_array(q.rival, np.float64, states)
    ):
        return False
    is_led = (q.first[:-1] <= q.leader) & (q.leader < np.maximum(q.first[1:], q.first[:-1] + 1))
    return bool(is_led.all() and q.visits.min() >= 0 and np.isfinite(q.values).all())


def is_sound_agent(agent: Agent, log: Any) -> bool:
    q, clock, (doublings,) = agent.q, agent.clock, log.doublings
    has_actions = np.diff(q.first) > 0
    return bool(
        q.legal[q.leader[has_actions]].all()
        and 0 <= clock.episode_began <= clock.steps < 2**62
        and 0 <= doublings < 62
        and 0 <= clock.episodes <= ROWS << int(doublings)
    )


def is_sound_representation(held: Any, q: Table, features: int, actions: int) -> bool:
    """Whether any observation of this size leads to a row of the table, with these actions."""

    def are_per_feature(*arrays: Any) -> bool:
        return all(is_array(array, np.float64, features) for array in arrays)

    def cells_in(shape: Any, extra: int = 0) -> int:
        is_shape = is_array(shape, np.int64, features) and shape.min() > 0
        return math.prod(size + extra for size in shape.tolist()) if is_shape else -1

    if not (q.end > 0 and np.all(np.diff(q.first[:-1]) == actions)):
        return False
    match held:
        case Gridded(EvenCells(shape, low, scale, last)):
            fits = are_per_feature(low, scale, last) and np.array_equal(last, shape - 1)
            return fits and cells_in(shape) == q.end
        case Gridded(EdgedCells(shape, edges)):
            fits = is_array(edges, np.float64, features, edges.shape[1])
            return fits and cells_in(shape) == q.end and shape.max() - 1 <= edges.shape[1]
        case TileCoded(counts, low, scale, shifts, weights, active, latest):
            return bool(
                are_per_feature(low, scale)
                and is_array(shifts, np.float64, len(shifts), features)
                and np.all((shifts >= 0) & (shifts < 1))
                and is_array(weights, np.float64, len(shifts) * cells_in(counts, 1), actions)
                and is_array(active, np.uint32, q.end, len(shifts))
                and active.max() < len(weights)
                and is_array(latest, np.uint32, 1)
                and latest[0] < q.end
            )
        case Neural():
            return are_per_feature(held.centre, held.scale) and _is_sound_network(held, q, actions)
    return False


def _is_sound_network(network: Neural, q: Table, actions: int) -> bool:
    *moments, updates = network.adam
    sizes = [len(network.centre), *(layer.shape[1] for layer in network.layers[:-1]), actions]
    shapes = [(inputs + 1, outputs) for inputs, outputs in itertools.pairwise(sizes)]
    return bool(
        all(
            is_array(layer, np.float64, *shape)
            for layers in (network.layers, network.target_layers, *moments)
            for layer, shape in zip(layers, shapes, strict=True)
        )
        and all(layer.min() >= 0 for layer in network.adam.square)
        and is_array(updates, np.int64, 1)
        and updates[0] >= 0
        and is_array(network.step_size, np.float64, 1)
        and is_array(network.signals, np.float64, len(sizes), max(sizes))
        and is_array(network.slopes, np.float64, len(sizes), max(sizes))
        and is_array(network.inputs, np.float64, q.end, sizes[0])
        and is_array(network.latest, np.uint32, 1)
        and network.latest[0] < q.end
    )


def are_own_pairs(q: Table, states: Any, pairs: Any) -> bool:
    return bool(
        np.all(states < q.end)
        and np.all((q.first[states] <= pairs) & (pairs < q.first[1:][states]))
    )


def is_sound_rule(rule: Any, agent: Agent) -> bool:
    """Whether a rule, and each record within it, fits the agent that it teaches."""
    if isinstance(rule, PredictionRule):
        by_pair, by_state, critic = rule
        fits = critic.clock is agent.clock and critic.q.end == agent.q.end
        return fits and is_sound_rule(by_pair, agent) and is_sound_rule(by_state, critic)
    if not isinstance(rule, tuple):
        return True
    return all(is_sound_rule(part, agent) for part in rule) and bool(_fits(rule, agent))


@functools.singledispatch
def _fits(record: Any, agent: Agent) -> Any:
    return True  # It holds no index.


@_fits.register
def _table(table: Table, agent: Agent) -> Any:
    return np.array_equal(table.first, agent.q.first) and table.legal is agent.q.legal


@_fits.register
def _traces(traces: Traces, agent: Agent) -> Any:
    live = traces.live[: traces.size[0]]
    return (
        len(live) == traces.size[0]
        and are_own_pairs(agent.q, live.state, live.pair)
        and np.array_equal(np.sort(live.pair), np.flatnonzero(traces.eligibility))
    )


@_fits.register
def _trajectory(trajectory: Trajectory, agent: Agent) -> Any:
    (left, joined), entries = trajectory.bounds.tolist(), trajectory.entries
    if not 0 <= left <= joined <= min(left + len(entries), agent.clock.steps):
        return False
    waiting = entries[np.arange(left, joined) % len(entries)]
    return are_own_pairs(agent.q, waiting.state, waiting.pair)


@_fits.register
def _monte_carlo(rule: MonteCarloRule, agent: Agent) -> Any:
    return rule.returns.min() >= 0


@_fits.register
def _replay(replay: Replay, agent: Agent) -> Any:
    q, kept = agent.q, replay.steps[: agent.clock.steps]
    is_known = (kept.next_state <= q.end) & (kept.next_pair < len(q.values))
    return are_own_pairs(q, kept.state, kept.pair) and is_known.all()


@_fits.register
def _queue(queue: Queue, agent: Agent) -> Any:
    pairs = np.arange(len(agent.q.values))
    is_placed = np.array_equal(np.sort(queue.place), pairs)
    return is_placed and np.array_equal(queue.heap[queue.place], pairs)


@_fits.register
def _sweeping(rule: SweepingRule, agent: Agent) -> Any:
    return rule.threshold >= 0 and not rule.queue.priority[agent.q.visits == 0].any()


@_fits.register
def _dyna_q(rule: DynaQRule, agent: Agent) -> Any:
    tried = np.flatnonzero(agent.q.visits)
    return rule.size[0] == len(tried) and np.array_equal(np.sort(rule.tried[: len(tried)]), tried)


@_fits.register
def _planner(rule: PlannerRule, agent: Agent) -> Any:
    numbers = rule.noise, rule.nominal_q, rule.nominal_values, rule.outlook.item()
    return (
        is_array(rule.nominal_values, np.float64, len(agent.q.leader))
        and all(np.isfinite(part).all() for part in numbers)
        and rule.outlook.replan_at >= agent.clock.steps
        and 0 <= rule.fade <= 1
        and 0 <= agent.discount <= 1
    )


@_fits.register
def _counts(counts: TransitionCounts, agent: Agent) -> Any:
    q, empty, (used,) = agent.q, counts_for(agent.q), counts.used.tolist()
    outcomes, pairs = counts.outcomes, len(q.values)
    seen = np.flatnonzero(outcomes.times)
    known, extra = outcomes[seen], np.arange(pairs, min(used, len(outcomes)))
    heads = seen[: len(seen) - len(extra)]
    continued = known[known.sibling != NONE]
    arrivals = np.concatenate([counts.arrivals, known.cousin])
    # A list cannot run in a circle if only one link leads to each of its members.
    return (
        is_array(outcomes, empty.outcomes.dtype, len(outcomes))
        and is_array(counts.arrivals, np.uint32, len(q.leader))
        and is_array(counts.owner, np.uint32, pairs)
        and np.array_equal(counts.owner, empty.owner)
        and pairs <= used <= len(outcomes)
        and np.array_equal(seen, np.concatenate([np.flatnonzero(q.visits), extra]))
        and np.array_equal(outcomes.pair[heads], heads)
        and np.array_equal(np.sort(continued.sibling), extra)
        and np.array_equal(outcomes.pair[continued.sibling], continued.pair)
        and np.all(continued.sibling > seen[known.sibling != NONE])
        and np.array_equal(np.sort(arrivals[arrivals != NONE]), seen)
        and np.all((known.times > 0) & (known.next_state <= q.end) & (known.scatter >= 0))
        and np.isfinite(known.reward + known.scatter).all()
        and np.array_equal(np.bincount(known.pair, known.times, pairs), q.visits)
    )
