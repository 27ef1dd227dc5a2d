"""Read the table ``P`` that Gymnasium's toy-text environments carry."""

import copy
import functools
import math
import random
import reprlib
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import scipy.sparse
from gymnasium import wrappers
from scipy.sparse.csgraph import dijkstra

from bellmark.base.arrays import Flags
from bellmark.base.errors import ModelError
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.start import start_distribution
from bellmark.models.transitions import RawTransitions

TRIAL_STEPS = 500
INSTEAD = "learn on it with bm.learn, or estimate a model of it with bm.estimate"

_HARMLESS: tuple[Any, ...] = (
    gymnasium.Wrapper,
    wrappers.Autoreset,
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)


def gather(env: Any, start: Any) -> tuple[Pairs, RawTransitions, dict[Label, float]]:
    """The table's pairs and transitions, and where its episodes start."""
    core = _bare(env)
    states, actions = _labels(core.observation_space), _labels(core.action_space)
    rows, ends = _read_table(core.P, states, actions)
    pairs, _ = rows.grouped(states, actions)
    chances = start_distribution(pairs, _start(core) if start is None else start)

    live = _reachable(rows.take(~ends), chances > 0)
    terminal = np.isin(np.arange(len(states)), rows.next_state[ends]) & ~live
    kept = ~terminal[rows.state]
    rows, states = rows.take(kept).ending(ends[kept], states)
    starts = {states[position]: chances[position] for position in np.flatnonzero(chances)}
    return *rows.grouped(states, actions), starts


def step_limit(env: Any) -> int | None:
    """The tightest of the environment's time limits."""
    limits = [w._max_episode_steps for w in _wrappers(env) if isinstance(w, wrappers.TimeLimit)]
    return min(limits, default=env.spec.max_episode_steps if env.spec else None)


def check_by_playing(env: Any) -> None:
    """Refuse an environment whose `step` is seen to do what its table rules out."""
    table, rng = env.unwrapped.P, random.Random(0)
    if (twin := _twin(env.unwrapped)) is None:
        return
    state, _ = twin.reset(seed=0)
    for _ in range(TRIAL_STEPS):
        if not (legal := [action for action, row in _entries(table[state]) if len(row)]):
            return
        action = rng.choice(legal)
        after, reward, terminated, truncated, _ = twin.step(action)
        if not any(
            (s, bool(ends)) == (after, bool(terminated)) and math.isclose(r, reward, rel_tol=1e-6)
            for _, s, r, ends in table[state][action]
        ):
            raise ModelError(
                f"state {state}, action {action}: the environment went to {after} with reward "
                f"{reward} and terminated={terminated}, which its table P rules out; {INSTEAD}"
            )
        state = twin.reset()[0] if terminated or truncated else after


def _bare(env: Any) -> Any:
    """The environment inside the wrappers, if its table tells the whole story."""
    if not isinstance(env, gymnasium.Env):
        given = reprlib.repr(env)[:80]
        raise ModelError(f"expected an environment such as gymnasium.make('Taxi-v4'), not {given}")
    core: Any = env.unwrapped
    name = env.spec.id if env.spec else type(core).__name__
    if not hasattr(core, "P"):
        exact = "solve its exact model, bm.problems.blackjack(), " if "Blackjack" in name else ""
        raise ModelError(f"{name} has no table of transitions; {exact}{INSTEAD}")
    for layer in _wrappers(env):
        wrapper: Any = type(layer)
        if not any((wrapper.step, wrapper.reset) == (w.step, w.reset) for w in _HARMLESS):
            raise ModelError(
                f"the wrapper {wrapper.__name__} may change rewards, actions or observations, "
                f"which the table of {name} would not show; {INSTEAD}. If the wrapper changes "
                "nothing, pass the environment inside it"
            )
    if getattr(core, "fickle_passenger", False):
        raise ModelError(f"the table of {name} leaves out the fickle passenger; {INSTEAD}")
    return core


def _wrappers(env: Any) -> list[Any]:
    return [env, *_wrappers(env.env)] if isinstance(env, gymnasium.Wrapper) else []


def _twin(core: Any) -> Any:
    """A copy to play on, so that the user's own is undisturbed; None if there can be none."""
    if type(core).step is gymnasium.Env.step:
        return None
    try:
        twin = copy.deepcopy(core, {id(core.P): core.P})
    except (TypeError, copy.Error):  # It holds a window, a file or the like.
        return None
    twin.render_mode = None
    return twin


def _labels(space: Any) -> Labels:
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise ModelError(f"a table needs Discrete states and actions, not {space}; {INSTEAD}")
    return Labels(range(space.start, space.start + space.n))


def _entries(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _read_table(table: Any, states: Labels, actions: Labels) -> tuple[OutcomeRows, Flags]:
    """The outcomes that can happen, and which of them end the episode."""
    rows, where, position = [], "the table P", functools.cache(states.index)
    try:
        for state, by_action in _entries(table):
            for action, outcomes in _entries(by_action):
                where = f"state {state}, action {action}"
                pair = states.index(state), actions.index(action)
                listed = [(*pair, position(s), p, r, end) for p, s, r, end in outcomes]
                rows += [row for row in listed if row[3] != 0] or listed
        columns = np.array(rows, dtype=float).reshape(-1, 6).T.copy()
    except (TypeError, ValueError) as error:
        shape = "P[state][action] must list (probability, next_state, reward, terminated)"
        raise ModelError(f"{where}: {error}; {shape}") from None
    state, action, successor = columns[:3].astype(np.int64)
    return OutcomeRows(state, action, successor, columns[3], columns[4]), columns[5] != 0


def _start(core: Any) -> Any:
    for name in ("initial_state_distrib", "isd"):
        if hasattr(core, name):
            return np.asarray(getattr(core, name))
    twin = _twin(core)
    seen = {int(twin.reset(seed=seed)[0]) for seed in range(TRIAL_STEPS)} if twin else set()
    if len(seen) > 1:
        raise ModelError("the environment starts at random and does not say how; pass start=")
    return seen.pop() if seen else None


def _reachable(rows: OutcomeRows, sources: Flags) -> Flags:
    edges = np.ones(len(rows.state)), (rows.state, rows.next_state)
    graph = scipy.sparse.csr_array(edges, shape=(len(sources), len(sources)))
    return np.isfinite(dijkstra(graph, indices=np.flatnonzero(sources), min_only=True))
