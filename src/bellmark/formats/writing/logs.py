"""A log of steps as a data frame, with labels that `estimate` reads back as they were."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.models.labels import Label, unwrapped
from bellmark.models.mdp import MDP


class LogRows(NamedTuple):
    """Some rows of a log, without labels. Each state is a row of cells."""

    episode: NDArray[np.int32]
    step: NDArray[np.int32]
    state: NDArray[Any]
    action: NDArray[np.int32]
    reward: Floats
    next_state: NDArray[Any]
    terminated: Flags
    truncated: Flags

    @classmethod
    def empty(cls, size: int, width: int, kind: DTypeLike) -> Self:
        episode, step, action = np.empty((3, size), np.int32)
        state, next_state = np.empty((2, size, width), kind)
        terminated, truncated = np.empty((2, size), np.bool_)
        return cls(episode, step, state, action, np.empty(size), next_state, terminated, truncated)

    def taking(self, rows: slice | Flags) -> Self:
        return type(self)(*(column[rows] for column in self))  # type: ignore[arg-type]


def of_model(pieces: Iterable[LogRows], mdp: MDP, taken: Indices) -> pl.DataFrame:
    """States are positions, and so is each action's entry in `taken`.

    An action of -1 marks an episode that began at an end.
    """
    states, actions, frames = (
        _series(mdp.states[:]),
        _series(mdp.pairs.actions[:]).gather(taken),
        [],
    )
    for piece in pieces:
        rows = piece if piece.action.min() >= 0 else piece.taking(piece.action >= 0)
        labelled = {
            "state": _gathered(states, rows.state[:, 0]),
            "action": _gathered(actions, rows.action),
            "next_state": _gathered(states, rows.next_state[:, 0]),
        }
        if mdp.has_costs:
            np.subtract(0, rows.reward, out=rows.reward)
        frames.append(pl.DataFrame(rows._asdict() | labelled))
    return pl.concat(frames, rechunk=False).rename({"reward": "cost"} if mdp.has_costs else {})


def of_observations(pieces: Iterable[LogRows], actions: Sequence[Label]) -> pl.DataFrame:
    """States are numbers, or else labels already. Actions are numbers, which may have names."""
    rows = LogRows._make(map(np.concatenate, zip(*pieces, strict=True)))
    seen, count = np.concatenate([rows.state, rows.next_state]), len(rows.state)
    if seen.dtype == object:
        both = _series(seen.ravel().tolist())
    else:
        if all((some == np.rint(some.clip(-1e15, 1e15))).all() for some in (seen[:100], seen)):
            seen = seen.astype(np.int64)
        both = pl.Series(seen[:, 0] if seen.shape[1] == 1 else seen)
    taken = _gathered(_series(actions[:]), rows.action) if actions else rows.action.astype(np.int64)
    labelled = {"state": both[:count], "action": taken, "next_state": both[count:]}
    return pl.DataFrame(rows._asdict() | labelled)


def _gathered(labels: pl.Series, positions: NDArray[Any]) -> pl.Series:
    """NumPy is the quicker for numbers."""
    if labels.dtype.base_type() in (pl.Int64, pl.Float64, pl.Array):
        return pl.Series(labels.to_numpy().take(positions, axis=0))
    return labels.gather(positions)


def _series(labels: Sequence[Label]) -> pl.Series:
    """Labels of one kind in that kind's own type, and any others as Python's objects."""
    if isinstance(labels, range):
        return pl.int_range(labels.start, labels.stop, labels.step, eager=True)
    if (plain := _plain_series(labels)) is not None:
        return plain
    if all(isinstance(label, tuple) for label in labels) and len(set(map(len, labels))) == 1:
        parts = [_plain_series(part) for part in zip(*labels, strict=True)]
        if parts and all(part is not None for part in parts):
            frame = pl.DataFrame({f"field_{at}": part for at, part in enumerate(parts)})
            is_numeric = all(kind.is_numeric() for kind in frame.dtypes)
            return pl.Series(frame.to_numpy(order="c")) if is_numeric else frame.to_struct()
    return pl.Series(list(labels), dtype=pl.Object)


def _plain_series(labels: Sequence[Label]) -> pl.Series | None:
    if not (kinds := set(map(type, labels))) <= {int, float, str, bool, tuple}:
        kinds = set(map(type, labels := list(map(unwrapped, labels))))
    if kinds == {int} and max(map(abs, labels)) < 2**63:
        return pl.Series(labels, dtype=pl.Int64)
    if kinds == {float} or (kinds == {int, float} and all(float(x) == x for x in labels)):
        return pl.Series(labels, dtype=pl.Float64, strict=False)
    return pl.Series(labels) if kinds in ({str}, {bool}) else None
