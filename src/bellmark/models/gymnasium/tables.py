"""Read the table ``P`` that Gymnasium's toy-text environments carry."""

import copy
import functools
import inspect
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
import scipy.sparse
from gymnasium import wrappers
from scipy.sparse.csgraph import dijkstra

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError, NoModelError
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.gymnasium.adapter import Adapter
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.pairs import Pairs
from bellmark.models.problem import TERMINATED
from bellmark.models.start import start_distribution
from bellmark.models.transitions import RawTransitions

TRIAL_STEPS, TRIAL_RESETS = 500, 10_000
FALSE_ALARM = 1e-6  # The chance that a true start distribution is doubted.
SHAPE = "P[state][action] must list (probability, next_state, reward, terminated)"
INSTEAD = "learn on it with bm.learn, or estimate a model of it with bm.estimate"

_DRAW_AS_STATED = "gymnasium.envs.toy_text.", "bellmark."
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
    adapter = Adapter(env)
    core = _bare(adapter)
    states, actions = _labels(core.observation_space), adapter.action_labels()
    rows, ends = _read_table(core.P, states, actions)
    pairs, _ = rows.grouped(states, actions)
    chances = _start(core, pairs) if start is None else start_distribution(pairs, start)
    return _ended(rows, ends, states, actions, chances)


def gather_table(
    table: Mapping[Any, Any], start: Any
) -> tuple[Pairs, RawTransitions, dict[Label, float]]:
    """The same for a bare table, which by default starts in any state that it can leave."""
    try:
        listed = [entry for by_action in table.values() for entry in _entries(by_action)]
        successors = [outcome[1] for _, outcomes in listed for outcome in outcomes]
        states = Labels(list(dict.fromkeys(map(unwrapped, [*table, *successors]))))
        actions = Labels(list(dict.fromkeys(unwrapped(action) for action, _ in listed)))
    except (TypeError, LookupError) as error:
        raise ModelError(f"{error}; {SHAPE}") from None
    rows, ends = _read_table(table, states, actions)
    if not len(ends):
        raise ModelError(f"the table is empty; {SHAPE}")
    if start is None and len(
        acting := np.unique(rows.state[~ends | (rows.state != rows.next_state)])
    ):
        start = {states[at]: 1 / len(acting) for at in acting}
    chances = start_distribution(rows.grouped(states, actions)[0], start)
    return _ended(rows, ends, states, actions, chances)


def _ended(
    rows: OutcomeRows, ends: Flags, states: Labels, actions: Labels, chances: Floats
) -> tuple[Pairs, RawTransitions, dict[Label, float]]:
    """A state is terminal if every way into it from the start is flagged."""
    live = _reachable(rows.take(~ends), chances > 0)
    terminal = np.isin(np.arange(len(states)), rows.next_state[ends]) & ~live
    kept = ~terminal[rows.state]
    rows, states = rows.take(kept).ending(ends[kept], states)
    starts = {states[position]: chances[position] for position in np.flatnonzero(chances)}
    return *rows.grouped(states, actions), starts


def step_limit(env: Any) -> int | None:
    return Adapter(env).step_limit


def stated_mask(adapter: Adapter) -> Callable[[int], Any] | None:
    """Any state's ``info["action_mask"]``, from a method like Taxi's or from gaps in the table."""
    if not adapter.is_plain:
        return None
    with suppress(AttributeError, TypeError, ValueError):  # It has no such method of a state.
        inspect.signature(adapter.core.action_mask).bind(0)
        return adapter.core.action_mask
    masks = {}
    with suppress(AttributeError, TypeError):  # It has no such table.
        for state, by_action in _entries(adapter.core.P):
            listed = {action for action, outcomes in _entries(by_action) if len(outcomes)}
            masks[state] = [action in listed for action in adapter.actions]
    return masks.get if any(any(mask) != all(mask) for mask in masks.values()) else None


def check_by_playing(env: Any) -> None:
    """Refuse an environment whose `step` is seen to do what its table rules out."""
    core, rng = env.unwrapped, random.Random(0)
    if not (_defines(core, "reset") and _defines(core, "step")):
        return
    scratch = Adapter(_scratch_copy(core))
    with scratch.seeded(0):
        state, _ = scratch.reset()
        for _ in range(TRIAL_STEPS):
            if not (legal := [action for action, row in _entries(core.P[state]) if len(row)]):
                return
            action = rng.choice(legal)
            after, reward, ending, _ = scratch.step(action)
            terminated = ending == TERMINATED
            if not any(
                (s, bool(ends)) == (after, terminated) and math.isclose(r, reward, rel_tol=1e-6)
                for _, s, r, ends in core.P[state][action]
            ):
                raise NoModelError(
                    f"state {state}, action {action}: the environment went to {after} with reward "
                    f"{reward} and terminated={terminated}, which its table P rules out",
                    INSTEAD,
                )
            state = scratch.reset()[0] if ending else after


def _bare(adapter: Adapter) -> Any:
    """The environment inside the wrappers, if its table tells the whole story."""
    core = adapter.core
    name = core.spec.id if core.spec else type(core).__name__
    if not hasattr(core, "P"):
        exact = "solve its exact model, bm.problems.blackjack(), " if "Blackjack" in name else ""
        raise NoModelError(f"{name} has no table of transitions", exact + INSTEAD)
    for layer in adapter.layers[:-1]:
        wrapper: Any = type(layer)
        if not any((wrapper.step, wrapper.reset) == (w.step, w.reset) for w in _HARMLESS):
            raise NoModelError(
                f"the wrapper {wrapper.__name__} may change rewards, actions or observations, "
                f"which the table of {name} would not show",
                f"{INSTEAD}. If the wrapper changes nothing, pass the environment inside it",
            )
    if getattr(core, "fickle_passenger", False):
        raise NoModelError(f"the table of {name} leaves out the fickle passenger", INSTEAD)
    return core


def _defines(core: Any, method: str) -> bool:
    return method in vars(core) or getattr(type(core), method) is not getattr(gymnasium.Env, method)


def _scratch_copy(core: Any) -> Any:
    """A copy to play on, so that the user's own is undisturbed.

    It is made part by part, since `EzPickle` would forget what was set after construction.
    """
    scratch = core.__new__(type(core))
    copies = {id(core): scratch, id(core.P): core.P}
    for name, part in vars(core).items():
        try:
            vars(scratch)[name] = copy.deepcopy(part, copies)
        except Exception:  # A window, a lock or the like is shared.
            vars(scratch)[name] = copies[id(part)] = part
    scratch.render_mode = None
    return scratch


def _labels(space: Any) -> Labels:
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise NoModelError(f"a table needs Discrete states, not {space}", INSTEAD)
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
        raise ModelError(f"{where}: {error}; {SHAPE}") from None
    state, action, successor = columns[:3].astype(np.int64)
    return OutcomeRows(state, action, successor, columns[3], columns[4]), columns[5] != 0


def _start(core: Any, pairs: Pairs) -> Floats:
    """The start that the environment states, if its `reset` bears that out."""
    name = next((name for name in ("initial_state_distrib", "isd") if hasattr(core, name)), None)
    stated = start_distribution(pairs, np.asarray(getattr(core, name)) if name else None)
    # Gymnasium's environments and exported ones draw from the very array.
    home = getattr(core.reset, "__module__", None) or ""
    if not _defines(core, "reset") or (name and home.startswith(_DRAW_AS_STATED)):
        return stated
    scratch = Adapter(_scratch_copy(core))
    with scratch.seeded(0):
        seen = Counter(unwrapped(scratch.reset()[0]) for _ in range(TRIAL_RESETS))
    shares = start_distribution(pairs, {state: n / TRIAL_RESETS for state, n in seen.items()})
    if name and _could_give(stated, np.rint(shares * TRIAL_RESETS)):
        return stated
    if len(seen) == 1:
        return shares
    how = f"not as its {name} says" if name else "does not say how"
    raise ModelError(
        f"the environment starts at random, in states such as {Labels(list(seen))!r}, and {how}; "
        "pass start= to bm.MDP.from_gymnasium"
    )


def _could_give(chances: Floats, counts: Floats) -> bool:
    """Binomial tests of each state's count, and of the count of all states up to it."""
    from scipy.special import bdtr, bdtrc

    if counts[chances == 0].any():
        return False
    counts, chances = counts[chances > 0], chances[chances > 0]
    seen = np.append(counts, counts.cumsum()[:-1]).astype(int)
    chance = np.append(chances, chances.cumsum()[:-1]).clip(max=1)
    tails = np.minimum(bdtr(seen, TRIAL_RESETS, chance), bdtrc(seen - 1, TRIAL_RESETS, chance))
    return bool(2 * len(tails) * tails.min() > FALSE_ALARM)


def _reachable(rows: OutcomeRows, sources: Flags) -> Flags:
    edges = np.ones(len(rows.state)), (rows.state, rows.next_state)
    graph = scipy.sparse.csr_array(edges, shape=(len(sources), len(sources)))
    return np.isfinite(dijkstra(graph, indices=np.flatnonzero(sources), min_only=True))
