"""Arrays with an axis each for state, action and next state, in either direction."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.models.builders import pair_rows
from bellmark.models.builders.inputs import as_floats
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import RawTransitions, Transitions

# Where each layout keeps the state, the action and the next state.
AXES = {"sas": (0, 1, 2), "ass": (1, 0, 2), "ssa": (0, 2, 1)}
SHAPES = {"sas": "(S, A, S)", "ass": "(A, S, S)", "ssa": "(S, S, A)"}
MAX_DENSE = 500_000_000


def gather(
    transitions: Any, rewards: Any, layout: str, terminal: Any
) -> tuple[Pairs, RawTransitions]:
    _check_layout(layout)
    rows = _stacked("transitions", transitions, layout)
    states = rows.shape[1]
    actions = rows.shape[0] // states
    state, action = np.divmod(np.arange(states * actions), actions)
    rewards = _rewards(rewards, layout, states, actions, scipy.sparse.issparse(transitions))
    return pair_rows.gather(rows, rewards, state, action, terminal)


def to_pairs(pairs: Pairs, transitions: Transitions) -> tuple[Any, Floats, Any, Any]:
    """Rows, rewards, states and actions, where each terminal state loops for nothing."""
    ends, count = np.flatnonzero(pairs.terminal), len(pairs.states)
    rows = scipy.sparse.vstack([transitions.matrix(count), _loops(ends, count)], format="csr")
    state, action = np.r_[pairs.state, ends], np.r_[pairs.action, 0 * ends]
    order = np.lexsort((action, state))
    rows = rows[order]
    rows.sum_duplicates()
    return rows, np.r_[transitions.reward, 0.0 * ends][order], state[order], action[order]


def to_arrays(
    pairs: Pairs, transitions: Transitions, layout: str, sparse: bool
) -> tuple[Any, Floats]:
    """An unavailable action loops for -inf, so that every row sums to 1."""
    _check_layout(layout)
    if sparse and layout == "ssa":
        raise SettingError("sparse arrays come in the layouts 'sas' and 'ass', not 'ssa'")
    states, actions = len(pairs.states), max(len(pairs.actions), 1)
    if (size := states * actions * (1 if sparse else states)) > MAX_DENSE:
        raise SettingError(f"the arrays would hold {size:,} numbers; use to_pairs(), which is lean")
    rewards = np.full((states, actions), -np.inf)
    rewards[pairs.terminal] = 0
    rewards[pairs.state, pairs.action] = transitions.reward
    source = np.repeat(np.arange(states) + len(pairs), actions).reshape(states, actions)
    source[pairs.state, pairs.action] = np.arange(len(pairs))
    blocks = transitions.matrix(states), _loops(np.arange(states), states)
    rows = scipy.sparse.vstack(blocks, format="csr")[source.ravel()]
    rows.sum_duplicates()
    if sparse:
        return rows if layout == "sas" else [rows[a::actions] for a in range(actions)], rewards
    return rows.toarray().reshape(states, actions, states).transpose(AXES[layout]), rewards


def _loops(states: NDArray[Any], count: int) -> Any:
    return scipy.sparse.eye_array(count, format="csr")[states]


def _check_layout(layout: Any) -> None:
    if not (isinstance(layout, str) and layout in AXES):
        choices = ", ".join(f"{name!r} for {shape}" for name, shape in SHAPES.items())
        raise ModelError(f"layout must be one of {choices}, not {layout!r}")


def _is_list_of_matrices(given: Any) -> bool:
    if isinstance(given, np.ndarray):
        return given.dtype == object and given.ndim == 1 and np.ndim(given[0]) == 2
    return isinstance(given, list | tuple) and any(map(scipy.sparse.issparse, given))


def _stacked(name: str, given: Any, layout: str) -> Any:
    """A matrix whose row ``state * actions + action`` belongs to that pair."""
    if _is_list_of_matrices(given):
        if layout == "ssa" or len({np.shape(matrix) for matrix in given}) > 1:
            raise ModelError(f"{name}: a list holds an S by S matrix an action, with layout='ass'")
        _check_shape(name, (len(given), *np.shape(given[0])), layout)
        given = scipy.sparse.vstack([scipy.sparse.csr_array(m) for m in given], format="csr")
    if not scipy.sparse.issparse(given):
        given = as_floats(name, given)
    elif given.ndim == 2 and layout != "ssa" and all(given.shape):
        rows, states = given.shape
        if rows % states == 0:
            by_state = np.arange(rows).reshape(-1, states).T.ravel()
            return given if layout == "sas" else scipy.sparse.csr_array(given)[by_state]
    _check_shape(name, given.shape, layout)
    ordered = given.transpose(AXES[layout])
    return ordered.reshape((-1, ordered.shape[2]))


def _check_shape(name: str, shape: tuple[int, ...], layout: str) -> None:
    state, _, next_state = AXES[layout]
    if len(shape) != 3 or shape[state] != shape[next_state] or not all(shape):
        raise ModelError(f"{name} has shape {shape}, but layout {layout!r} means {SHAPES[layout]}")


def _rewards(given: Any, layout: str, states: int, actions: int, is_stacked: bool) -> Any:
    """One for each row of the stacked transitions, or one for each of their entries."""
    if not _is_list_of_matrices(given):
        if not scipy.sparse.issparse(given):
            given = as_floats("rewards", given)
        elif given.shape == (states, actions):
            given = given.toarray()
        if given.shape == (states,):
            return np.repeat(given, actions)
        if given.shape == (states, actions):
            return given.ravel()
        if given.ndim != 3 and given.shape != (states * actions, states):
            raise _misshapen(given.shape, states, actions)
        if given.ndim == 2 and not scipy.sparse.issparse(given) and is_stacked:
            given = scipy.sparse.csr_array(given)
    rows = _stacked("rewards", given, layout)
    if rows.shape != (states * actions, states):
        raise _misshapen(getattr(given, "shape", rows.shape), states, actions)
    return rows


def _misshapen(shape: tuple[int, ...], states: int, actions: int) -> ModelError:
    return ModelError(
        f"rewards has shape {shape}; with {states} states and {actions} actions it must be "
        f"({states},), ({states}, {actions}) or shaped like transitions"
    )
