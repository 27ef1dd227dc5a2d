"""Check the indices in what was loaded, since kernels trust them."""

from typing import Any

import numpy as np

from bellmark.evaluation.solution import Solution
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.plan import Plan
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy
from bellmark.models.transitions import RawTransitions
from bellmark.models.values import ActionValues, ByState


def check(thing: Any) -> None:
    """Raise a ValueError unless the parts of a model or a table of results fit each other."""
    is_sound = True
    if isinstance(thing, Pairs):
        is_sound = are_offsets(thing.first, len(thing.states), len(thing.action))
        is_sound &= is_array(thing.action, np.uint32, len(thing))
        is_sound &= bool(np.all(thing.action < len(thing.actions)))
    elif isinstance(thing, MDP):
        is_sound = _is_sound_model(thing)
    elif isinstance(thing, ByState):
        thing.array.flags.writeable = False
        pairs = thing.pairs
        rows = pairs if isinstance(thing, ActionValues) else pairs.states
        kinds = "iu" if isinstance(thing, FixedPolicy) else "biuf"
        is_sound = thing.array.dtype.kind in kinds and thing.array.shape == (len(rows),)
        if is_sound and isinstance(thing, FixedPolicy):
            is_own = (pairs.first[:-1] <= thing.array) & (thing.array < pairs.first[1:])
            is_sound = bool(np.all(is_own | (thing.array == NO_PAIR)))
    elif isinstance(thing, Solution):
        answer, pairs = thing._answer, thing.mdp.pairs
        is_sound = thing.values.pairs is thing.policy.pairs is pairs
        is_sound &= is_array(answer.values, np.float64, len(pairs.states))
        is_sound &= is_array(answer.onward, np.float64, len(answer.onward) and len(pairs.states))
    if is_sound and isinstance(thing, Plan):
        for step in range(thing.horizon):
            check(thing.at(step))
    if not is_sound:
        raise ValueError(f"the arrays of its {type(thing).__name__} do not fit each other")


def _is_sound_model(mdp: MDP) -> bool:
    first, next_state, probability, reward, outcome_reward = mdp.transitions
    fits = (
        type(mdp.pairs) is Pairs
        and are_offsets(first, len(mdp.pairs), len(next_state))
        and is_array(next_state, np.uint32, len(probability))
        and is_array(probability, np.float64, len(next_state))
        and is_array(reward, np.float64, len(mdp.pairs))
        and is_array(outcome_reward, np.float64, len(outcome_reward) and len(next_state))
        and is_array(mdp.start, np.float64, len(mdp.states))
    )
    if fits:
        RawTransitions(first, next_state, probability, reward, False).checked(mdp.pairs)
    return fits and bool(
        np.isfinite(outcome_reward).all()
        and mdp.start.min() >= 0
        and np.isclose(mdp.start.sum(), 1)
    )


def are_offsets(first: Any, rows: int, total: int) -> bool:
    return is_array(first, np.uint32, rows + 1) and bool(
        first[0] == 0 and first[-1] == total and np.all(first[:-1] <= first[1:])
    )


def is_array(array: Any, dtype: Any, *shape: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape
