from typing import NamedTuple

import numpy as np
import pytest
from numba.core import types

from bellmark import ModelError
from bellmark.compile import packing


class Shop(NamedTuple):
    shelves: np.ndarray
    orders: list
    is_open: bool


@pytest.mark.parametrize(
    "value", [3, (1, 2.5), [(1, 2), (3, 4)], Shop(np.eye(2, dtype=np.int8), [0.5], True)]
)
def test_unpacking_undoes_packing(value):
    flat = packing.packer(value, "the state")(value)
    assert list(flat) == packing.flatten(value)
    assert repr(packing.unpacker(value)(flat)) == repr(value)


def test_a_value_of_another_size_is_refused():
    with pytest.raises(ModelError, match="must always hold 2 numbers"):
        packing.packer([1, 2], "the state")([1, 2, 3])


def test_numbers_widen_and_never_narrow():
    other = types.Tuple([types.float64, types.boolean, types.float64[:], types.int64])
    widened = packing.widened((1, 2, np.array([3]), False), other)
    assert repr(widened) == "(1.0, 2, array([3.]), 0)"
