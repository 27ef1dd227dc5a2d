import random
import types

import numpy as np
import pytest

from bellmark import ModelError
from bellmark.compile.snapshot import snapshot


def test_a_snapshot_keeps_its_values_and_is_shared_until_one_changes():
    table, moves, config = np.zeros(1), [1], types.ModuleType("config")
    config.double = lambda x: 2 * x

    def total():
        return config.double(table[0] + moves[0])

    first = snapshot(total)
    assert snapshot(total) is first is snapshot(first)
    table[0] = 10
    second = snapshot(total)
    moves[0] = 2
    assert [first(), second(), snapshot(total)()] == [2, 22, 24]


def test_equal_values_of_different_types_are_told_apart():
    def constant(value):
        return snapshot(lambda: value)

    assert [repr(constant(value)()) for value in (1, 1.0, True)] == ["1", "1.0", "True"]


@pytest.mark.parametrize("draw", [lambda: random.random(), lambda: np.random.normal()])
def test_global_random_streams_are_refused_in_helpers_too(draw):
    with pytest.raises(ModelError, match="global random stream"):
        snapshot(lambda: draw() + 1)
