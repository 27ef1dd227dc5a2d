"""The random streams that Python code may draw from without being handed them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def draw_seed(rng: np.random.Generator) -> int:
    """Small enough for `np.random.seed`, and for a C int."""
    return int(rng.integers(2**31))


@contextmanager
def global_streams(rng: np.random.Generator) -> Iterator[None]:
    """Seed `np.random` and `random` for a while, and then put them back as they were."""
    numpys, pythons = np.random.get_state(legacy=False), random.getstate()
    seed_global_streams(rng)
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)


def seed_global_streams(rng: np.random.Generator) -> None:
    for stream in np.random, random:
        stream.seed(draw_seed(rng))
        stream.random()  # A Mersenne Twister renews its key at the first draw, and every 624th.


def global_keys() -> tuple[object, ...]:
    """What changes if a global stream is seeded again, but not with its first few draws."""
    key = np.random.get_state(legacy=False)["state"].get("key", ())
    return *key[:4], *random.getstate()[1][:4]
