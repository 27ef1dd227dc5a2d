import dataclasses

import numpy as np
import pytest

import bellmark as bm
from bellmark.models.labels import Labels, unwrapped
from bellmark.models.pairs import NO_PAIR


def test_what_cannot_be_hashed_is_no_label():
    assert (1, [2]) not in Labels([(1, 2)])


def test_arrays_of_any_shape_unwrap_to_tuples():
    assert unwrapped([np.array(3), np.eye(2, dtype=int)]) == (3, ((1, 0), (0, 1)))


def test_pairs_are_matched_by_their_labels():
    small, large = bm.problems.gambler(goal=5).pairs, bm.problems.gambler(goal=9).pairs
    names = [small.describe(pair) for pair in range(len(small))]
    expected = [
        names.index(name) if name in names else NO_PAIR
        for name in map(large.describe, range(len(large)))
    ]
    assert small.matching(large).tolist() == expected


def test_a_simulators_bounds_may_be_one_array():
    car = dataclasses.replace(bm.problems.mountain_car(), bounds=np.array([[-2, -1], [2, 1]]))
    assert bm.to_gymnasium(car).observation_space.high.tolist() == [2, 1]


def test_a_simulator_with_countless_actions_is_refused_at_once():
    with pytest.raises(bm.SettingError, match="actions"):
        dataclasses.replace(bm.problems.mountain_car(), actions=10**12)
