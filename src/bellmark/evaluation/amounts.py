"""Numbers by state or by pair, in any form that users write them."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bellmark.base.arrays import Floats, copy_floats
from bellmark.base.errors import ModelError
from bellmark.exact.system import NONE
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.values import ActionValues, StateValues

PairAmounts = Callable[[Label, Label], float] | Mapping[Any, Any] | ArrayLike
StateAmounts = Callable[[Label], float] | Mapping[Label, float] | ArrayLike


def by_pair(pairs: Pairs, given: Any, noun: str, owner: str) -> Floats:
    """Messages call an amount `noun`, and begin with `owner`."""
    states, actions = list(pairs.states), list(pairs.actions)
    places = zip(pairs.state.tolist(), pairs.action.tolist(), strict=True)
    keys = ((states[state], actions[action]) for state, action in places)
    if hasattr(given, "iloc"):  # From pandas, with labels of its own.
        given = (given.stack() if given.ndim == 2 else given).dropna().to_dict()
    if isinstance(given, ActionValues) and pairs.is_like(given.pairs):
        given = given.array
    elif isinstance(given, ActionValues):
        given = {(state, a): amount for state in given for a, amount in given[state].items()}
    if isinstance(given, Mapping):
        unused = dict(given)
        given = [unused.pop(key, 0) for key in keys]
        if unused:
            raise ModelError(f"{owner}: {next(iter(unused))!r} is not a legal (state, action)")
    elif callable(given):
        given = [given(*key) for key in keys]
    amounts = copy_floats(f"{owner}: {noun}s", given)
    if amounts.shape == (shape := (len(states), len(actions))):
        amounts = amounts[pairs.state, pairs.action]
    if amounts.shape != (len(pairs),):
        wanted = f"states by actions, {shape}, or ({len(pairs)},) for the pairs"
        raise ModelError(f"{owner}: the {noun}s have shape {amounts.shape}, not {wanted}")
    for pair in np.flatnonzero(~np.isfinite(amounts))[:1].tolist():
        raise ModelError(f"{owner}, {pairs.describe(pair)}: the {noun} is {amounts[pair]}")
    return amounts


def paying(mdp: MDP, reward: PairAmounts) -> MDP:
    """A plain model with other rewards, which are neither costs nor in the old unit."""
    amounts = by_pair(mdp.pairs, reward, "amount", "reward")
    parts = {field.name: getattr(mdp, field.name) for field in fields(MDP)}
    parts["stored"] = mdp.transitions._replace(reward=amounts, outcome_reward=NONE)
    parts["terms"] = replace(mdp.terms, unit="", is_cost=False)
    return MDP(**parts)


def final_values(pairs: Pairs, given: Any) -> Floats:
    """Read `terminal_values`. A function is not asked about states where episodes end."""
    states, live = pairs.states, ~pairs.terminal
    if isinstance(given, StateValues) and pairs.is_like(given.pairs):
        given = given.array
    elif isinstance(given, Mapping) or hasattr(given, "iloc"):
        listed, given = given, [0.0] * len(states)
        for at, (state, value) in zip(states.find_all(listed.keys()), listed.items(), strict=True):
            if at < 0:
                known = f"states look like {states!r}"
                raise ModelError(f"terminal_values names {state!r}, which is not a state; {known}")
            given[at] = value
    elif callable(given):
        given = [given(state) if acts else 0 for state, acts in zip(states, live, strict=True)]
    values = copy_floats("terminal_values", given)
    if values.shape != live.shape:
        fault = f"has shape {values.shape}, but there are {len(states):,} states"
        raise ModelError(f"terminal_values {fault}")
    for at in np.flatnonzero(~np.isfinite(values) | (~live & (values != 0)))[:1].tolist():
        fault = f"terminal_values gives state {states[at]!r} the value {values[at]:g}"
        if live[at]:
            raise ModelError(f"{fault}; it must be finite, so use a large penalty to rule it out")
        advice = "give it 0, and pay that on the way in"
        raise ModelError(f"{fault}, but episodes end there whatever the step; {advice}")
    return values
