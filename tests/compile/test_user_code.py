import math
import types

import numba
import numpy as np
import pytest

from bellmark import ModelError
from bellmark.compile import jit
from bellmark.compile.user_code import compile_function

SCALE = 2.0
WEIGHTS = np.array([1.0, 2.0])
MOVES = [(0, 1), (1, 0)]


@jit.lean_kernel
def call(function, argument):
    return function(argument)


def through_kernel(function, argument):
    return call(compile_function(function, argument, role="the feature"), argument)


def scaled(x):
    return SCALE * x + WEIGHTS[0]


def calls_helper(x):
    return scaled(x) + 1


def test_helpers_are_compiled_and_changed_globals_are_seen(monkeypatch):
    assert through_kernel(calls_helper, 3.0) == 8
    monkeypatch.setitem(globals(), "SCALE", 10.0)
    assert through_kernel(calls_helper, 3.0) == 32


def test_changes_inside_closures_arrays_and_modules_are_seen():
    table, config = np.zeros(2), types.ModuleType("config")
    config.offset = 1

    def look_up(i):
        return table[i] + config.offset

    assert through_kernel(look_up, 1) == 1
    table[1] = 5
    assert through_kernel(look_up, 1) == 6
    config.offset = 2
    assert through_kernel(look_up, 1) == 7


@pytest.mark.compiled
def test_the_same_code_and_values_share_a_dispatcher():
    def make(shift):
        return compile_function(lambda x: [x, x + shift], 1.0, role="the feature")

    assert make(1) is make(1)


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


@pytest.mark.parametrize(
    ("function", "argument", "expected"),
    [
        (lambda x: np.array([x, 2 * x]), 1.5, (1.5, 3.0)),
        (lambda x: [x > 0, x < 0], 1.5, (True, False)),
        (lambda x: (1, x), 1.5, (1.0, 1.5)),
        (lambda i: MOVES[i], 1, (1, 0)),
        (numba.njit(lambda x: x + 1), 1, 2),
        (math.sqrt, 4.0, 2.0),
        (factorial, 4, 24),
    ],
)
def test_results_reach_a_lean_kernel_flat(function, argument, expected):
    assert repr(through_kernel(function, argument)) == repr(expected)


def test_an_index_out_of_range_raises():
    with pytest.raises(IndexError):
        call(compile_function(lambda i: WEIGHTS[i], 0, role="the feature"), 2)


@pytest.mark.compiled
def test_a_result_that_changes_size_raises():
    with pytest.raises(ModelError, match="changed its size"):
        call(compile_function(lambda n: np.zeros(n), 2, role="the feature"), 3)


def uses_an_object(x):
    y = x + 1
    return types.SimpleNamespace(y=y).y


def imports(x):
    import json

    return json.loads(x)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("function", "line"),
    [(lambda x: uses_an_object(x), "SimpleNamespace(y=y).y"), (imports, "import json")],
)
def test_a_refusal_is_short_and_shows_the_line(function, line):
    with pytest.raises(ModelError, match="cannot compile the feature") as refusal:
        compile_function(function, 1.0, role="the feature")
    assert line in str(refusal.value)
    assert "compiled=False" in str(refusal.value)
    assert len(str(refusal.value).splitlines()) == 4
