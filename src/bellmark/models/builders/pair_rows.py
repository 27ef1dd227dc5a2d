"""Read a matrix with one row for each state-action pair."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.models.assumptions import Reading
from bellmark.models.builders import empty_rows
from bellmark.models.builders.inputs import as_floats, as_indices, as_rows, terminal_flags
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import RawTransitions

Integers = NDArray[np.integer[Any]]


def gather(
    transitions: Any, rewards: Any, states: Any, actions: Any, terminal: Any
) -> tuple[Pairs, RawTransitions]:
    """Copy the rows that are available, sorted by state and action."""
    matrix = as_rows("transitions", transitions)
    rows, count = matrix.shape
    state = as_indices("states", states, count)
    _expect_one_per_row("states", state, rows)
    labels, action = _number_actions(actions, state, count)
    rewards = _shaped_rewards(rewards, matrix)
    per_outcome = rewards.ndim == 2
    reward = _outcome_rewards(rewards, matrix) if per_outcome else rewards

    order = _sorted_order(state, action, labels)
    is_live = ~terminal_flags(terminal, count)[state] if terminal is not None else True
    is_filled = matrix.indptr[1:] > matrix.indptr[:-1]
    kept = _available(matrix, reward, per_outcome, state, is_filled & is_live)
    doubt = None
    if len(empty := np.flatnonzero(~is_filled & is_live)):
        by_row = empty_rows.row_rewards(rewards, reward, matrix, empty) if per_outcome else reward
        doubt = empty_rows.doubt(by_row, state, kept, empty, lambda row: labels[action[row]])
    if order is None and kept.all():
        matrix, reward = matrix.copy(), reward.copy()
    else:
        order = np.flatnonzero(kept) if order is None else order[kept[order]]
        reward = _with_data(matrix, reward)[order].data if per_outcome else reward[order]
        matrix, state, action = matrix[order], state[order], action[order]

    pairs = Pairs.of_sorted(Labels(range(count)), labels, state, action)
    first, next_state, probability = matrix.indptr, matrix.indices, matrix.data
    return pairs, RawTransitions(first, next_state, probability, reward, per_outcome, doubt)


def check_listed(pairs: Pairs, states: Any, terminal: Any) -> None:
    """A state with no row at all may have been forgotten."""
    if not pairs.terminal.any():
        return
    rowless = pairs.terminal & ~terminal_flags(terminal, count := len(pairs.states))
    rowless[as_indices("states", states, count)] = False
    reading = Reading(rowless, False)
    if terminal is not None:
        reading.refuse_rowless(pairs.states, "which terminal does not list")
    for sentence in reading.sentences(pairs.states, np.ones(1), False):
        warnings.warn(f"state {sentence} To say so, pass terminal=", stacklevel=3)


def _number_actions(actions: Any, state: Integers, count: int) -> tuple[Labels, Integers]:
    """The actions' labels, and each row's position among them."""
    if actions is None:
        action = _rank_within_state(state, count)
        return Labels(range(action.max(initial=-1) + 1)), action
    if not (isinstance(actions, np.ndarray) and actions.dtype.kind in "iu"):
        given = actions.tolist() if isinstance(actions, np.ndarray) else actions
        try:
            codes = {label: code for code, label in enumerate(dict.fromkeys(given))}
        except TypeError as error:
            raise ModelError(f"actions must hold one hashable label a row: {error}") from None
        is_numbered = all(isinstance(label, int | np.integer) for label in codes)
        actions = np.array(given if is_numbered else [codes[label] for label in given])
        if not is_numbered:
            _expect_one_per_row("actions", actions, len(state))
            return Labels(list(codes), codes), actions
    _expect_one_per_row("actions", actions, len(state))
    if actions.min(initial=0) >= 0 and (highest := actions.max(initial=0)) < len(actions):
        return Labels(range(int(highest) + 1)), actions  # Action n is a Q matrix's column n.
    distinct, action = np.unique(actions, return_inverse=True)
    return Labels(distinct.tolist()), action


def _rank_within_state(state: Integers, count: int) -> Integers:
    sizes = np.bincount(state, minlength=count)
    rank = np.arange(len(state))
    rank -= np.repeat(np.cumsum(sizes) - sizes, sizes)
    if np.any(state[1:] < state[:-1]):
        rank[np.argsort(state, kind="stable")] = rank.copy()
    return rank


def _shaped_rewards(rewards: Any, matrix: Any) -> Any:
    """A reward for each row, or a matrix shaped like the transitions."""
    if scipy.sparse.issparse(rewards) and rewards.shape in [(rows := matrix.shape[0],), (rows, 1)]:
        rewards = rewards.toarray()
    if not scipy.sparse.issparse(rewards):
        rewards = as_floats("rewards", rewards)
    if rewards.shape != matrix.shape:
        rewards = rewards.ravel() if rewards.shape == (matrix.shape[0], 1) else rewards
        _expect_one_per_row("rewards", rewards, matrix.shape[0])
    return as_rows("rewards", rewards) if scipy.sparse.issparse(rewards) else rewards


def _outcome_rewards(table: Any, matrix: Any) -> Floats:
    row = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    # A successor that is out of range is refused later, by name.
    return table[row, matrix.indices.clip(0, matrix.shape[1] - 1)] if len(row) else row * 0.0


def _sorted_order(state: Integers, action: Integers, labels: Labels) -> Integers | None:
    """The order that sorts the rows, or None if they are sorted. No pair may come twice."""
    is_next_action = (state[1:] == state[:-1]) & (action[1:] > action[:-1])
    if np.all(is_next_action | (state[1:] > state[:-1])):
        return None
    key = state.astype(np.int64) * len(labels) + action.astype(np.int64)
    order = np.argsort(key, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(key[order]) == 0)):
        row, again = order[repeats[0] : repeats[0] + 2]
        pair = f"state {state[row]}, action {labels[action[row]]!r}"
        raise ModelError(f"{pair} is listed twice, in rows {row} and {again}")
    return order


def _available(
    matrix: Any, reward: Floats, per_outcome: bool, state: Integers, kept: Flags
) -> Flags:
    """The kept rows, less those with a reward of -inf."""
    forbidden = reward == -np.inf
    if not forbidden.any():
        return kept
    if per_outcome:
        forbidden = _with_data(matrix, forbidden).count_nonzero(axis=1) > 0
    # Such a state is worth -inf to the user. Calling it terminal would make it a free exit.
    if len(stuck := np.setdiff1d(state[kept & forbidden], state[kept & ~forbidden])):
        raise ModelError(
            f"state {stuck[0]}: every action has the reward -inf; "
            "give it an action, or list it in terminal="
        )
    return kept & ~forbidden


def _with_data(matrix: Any, data: NDArray[Any]) -> Any:
    rows = data.copy(), matrix.indices.copy(), matrix.indptr.copy()
    return scipy.sparse.csr_array(rows, shape=matrix.shape)


def _expect_one_per_row(name: str, array: Any, rows: int) -> None:
    if array.shape != (rows,):
        raise ModelError(f"{name} has shape {array.shape}, but transitions has {rows} rows")
