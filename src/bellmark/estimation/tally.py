"""Count steps by outcome."""

import math
from typing import Any

import numpy as np
import polars as pl

OUTCOME = "state", "action", "next_state"

Tally = pl.DataFrame  # The three above, by position, and the `count` and rewards of such steps.


def tally(state: Any, action: Any, next_state: Any, reward: Any) -> Tally:
    outcomes = state, action, next_state
    shape = [int(np.max(column, initial=0)) + 1 for column in outcomes]
    if math.prod(shape) <= min(len(reward), 2**31):
        return _dense_tally(outcomes, shape, reward)
    steps = pl.LazyFrame(dict(zip(OUTCOME, outcomes, strict=True), reward=reward))
    paid = pl.col("reward")
    return (
        steps.cast(dict.fromkeys(OUTCOME, pl.Int32))
        .group_by(OUTCOME)
        .agg(count=pl.len().cast(pl.Int64), total=paid.sum(), squares=(paid * paid).sum())
        .sort(OUTCOME)
        .collect(engine="in-memory")  # Streaming would add rewards in a different order each time.
    )


def _dense_tally(outcomes: tuple[Any, ...], shape: list[int], reward: Any) -> Tally:
    """Several times as fast, where there are more steps than possible outcomes."""
    key = outcomes[0].astype(np.int64)
    for column, size in zip(outcomes[1:], shape[1:], strict=True):
        key *= size
        key += column
    seen = np.flatnonzero(count := np.bincount(key))
    return pl.DataFrame(
        dict(zip(OUTCOME, np.array(np.unravel_index(seen, shape), np.int32), strict=True))
    ).with_columns(
        count=count[seen],
        total=np.bincount(key, reward)[seen],
        squares=np.bincount(key, reward * reward)[seen],
    )


def merged(first: Tally, second: Tally) -> Tally:
    both = pl.concat([first, second]).lazy()
    return both.group_by(OUTCOME).sum().sort(OUTCOME).collect(engine="in-memory")
