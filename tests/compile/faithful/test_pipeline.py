"""Compiled, each small function must give what Python gives on every input, or be refused."""

import inspect
import itertools
import math
import operator
import warnings

import numba
import numpy as np
import pytest

from bellmark.base.errors import CompileError
from bellmark.compile.faithful.draws import DOMAINS
from bellmark.compile.snapshot import snapshot
from bellmark.compile.user_code import result_type

pytestmark = pytest.mark.compiled

INTEGERS = [0, 1, -1, 2, -3, 7, 39, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 1.0, -1.0, 0.5, -2.5, 0.15, 2.675, 25.0, 710.0, 1e19, -1e200, math.inf, math.nan]
# What a function is tried on, by the name of its argument.
VALUES = {
    **dict.fromkeys("ij", INTEGERS),
    **dict.fromkeys("xy", FLOATS),
    **dict.fromkeys("pq", (False, True)),
    "k": [0, 1, -1, 2, -3, 7, 39, 62, 63, 64, 200],
}
TABLE, BYTES, SINGLES = np.arange(3.0), np.array([200, 100], np.uint8), np.ones(2, np.float32)


def arguments_of(function):
    return itertools.product(*(VALUES[name] for name in inspect.signature(function).parameters))


def outcome(function, *arguments):
    with warnings.catch_warnings(action="ignore"):
        try:
            return function(*arguments)
        except Exception as error:
            return error


def is_same(a, b):
    if isinstance(a, Exception) or isinstance(b, Exception):
        return type(a) is type(b)
    if np.iterable(a):
        return len(a) == len(b) and all(map(is_same, a, b))
    return a == b or (a != a and b != b)


def source(function):
    return inspect.getsource(function).strip().splitlines()[0]


def sometimes_unbound(p, q):
    if p:
        reward = 1
    elif q:
        reward = 2.5
    return reward


def last_of_loop(k):
    for count in range(k):  # noqa: B007
        pass
    return count


def float_among_integers(x):
    stock = [0, 0]
    stock[1] += x
    return stock


def stored_in_integers(x):
    stock = np.zeros(1, np.int64)
    stock[0] = x
    return stock


def with_inner_function(i, j):
    def times(number):
        return number * i

    return times(j)


def apply(function, number):
    return function(number)


def comprehensions(p):
    first = [count for count in range(3)] if p else [7]  # noqa: C416
    return first + [2 * count for count in range(2)]


def in_place(k):
    stock = np.ones(2)
    stock *= k
    stock **= 2
    return stock


ALWAYS_EQUAL = [
    lambda k: (2**-k, 4 ** (-2 * k), 0.9**k),
    lambda i, k: i >> abs(k),
    lambda i, j: (i % j, i & j, i | j, i ^ j, ~i),
    lambda i: (math.floor(i), round(i), int(i)),
    lambda x, y: (min(x, y), max(x, y), min((x, y, 1)), max([x, y])),
    lambda x, y: (x // y, x % y),
    lambda x: (round(x, 1), round(x, 2), round(x, -1), round(1.05 * x, 2)),
    lambda p, q: (p + q, p - q, p * q, -p, abs(p), float(p), int(p), p << q),
    lambda k: (int(BYTES[0]) * k, float(SINGLES[0]) / 3, float("inf")),
    lambda k: [1, 2, 3][k],
    lambda k: TABLE[k],
    lambda k: sum([count > k for count in range(3)]),
    sometimes_unbound,
    last_of_loop,
    comprehensions,
    in_place,
    lambda k: (BYTES[0] > abs(k)) * 1000,
]
EQUAL_OR_REFUSED = [
    lambda i, j: i + j,
    lambda i, j: i - j,
    lambda i, j: i * j,
    lambda i, j: i // j,
    lambda i, j: divmod(i, j),
    lambda i, j: operator.add(i, j),
    lambda i, j: sum([i, j]),
    lambda i: (-i, abs(i)),
    lambda i: i**2,
    lambda i, k: i**k,
    lambda i, k: pow(i, k),
    lambda i, k: i << k,
    lambda i, k: i >> k,
    lambda i, x: (i < x, i == x),
    lambda i, x: min(i, x),
    lambda i, p: (i, 1) if p else (0.5, 2),
    lambda x, y: x**y,
    lambda x, k: x**k,
    lambda x: (2**x, 10**x),
    lambda x, k: math.pow(x, k),
    lambda x: int(x),
    lambda x: round(x),
    lambda x, k: round(x, k),
    lambda x: (math.floor(x), math.ceil(x)),
    lambda x: math.sqrt(x),
    lambda x: math.log(x),
    lambda x: math.exp(x),
    lambda x: math.acos(x),
    lambda x: math.sin(x),
    lambda i: np.int32(i),
    lambda k: (BYTES[1] + 1) * k,
    lambda k: np.uint64(5) - abs(k),
    lambda k: apply(lambda number: 3**number, k),
    lambda i, p: [i * count for count in range(3)] if p else [0],
    float_among_integers,
    stored_in_integers,
    with_inner_function,
]


@pytest.mark.parametrize("function", ALWAYS_EQUAL + EQUAL_OR_REFUSED, ids=source)
def test_compiled_code_gives_what_python_gives(function):
    compiled, answered = snapshot(function), 0
    for arguments in arguments_of(function):
        got = outcome(compiled, *arguments)
        if isinstance(got, CompileError) and function in EQUAL_OR_REFUSED:
            assert "compiled=False" in str(got)
        else:
            assert is_same(got, outcome(function, *arguments)), arguments
            answered += 1
    assert answered >= 2


def catches(i):
    try:
        return i * i
    except Exception:
        return 0


def changes_a_global(x):
    TABLE[0] = x


def joins_lists(x):
    stock = [1, 2]
    stock += [x]
    return stock


@pytest.mark.parametrize(
    "function",
    [
        lambda p: ~p,
        lambda x: (TABLE[0] > x) + (TABLE[1] > x),
        lambda x: SINGLES[0] * x,
        lambda p: (SINGLES[0] if p else 0.5) * 3.3,
        lambda k: BYTES + k,
        lambda k: np.arange(3) ** k,
        lambda k: list({k, 100, 8}),
        lambda x: list(map(int, [x])),
        catches,
        changes_a_global,
        joins_lists,
    ],
    ids=source,
)
def test_what_cannot_be_checked_is_refused_with_its_line(function):
    with pytest.raises(CompileError, match=r"(?s)test_pipeline\.py.*compiled=False"):
        result_type(snapshot(function), *next(arguments_of(function)), role="the function")


@pytest.mark.parametrize(
    "helper",
    [
        numba.njit("int64(float64)")(lambda x: x),
        numba.njit(locals={"whole": numba.int32})(lambda x: (whole := x) + whole),
        numba.njit(lambda x: int(x) * 2**62 // 2**60),
    ],
)
def test_a_jitted_helper_does_what_it_does_when_python_calls_it(helper):
    assert snapshot(lambda x: helper(x))(2.7) == snapshot(helper)(2.7) == helper(2.7)


def test_other_numba_code_is_left_alone():
    assert snapshot(lambda k: (2**-k, float(k > 0)))(1) == (0.5, 1.0)
    assert numba.njit(lambda k: 2**-k)(1) == 0
    with pytest.raises(numba.TypingError):
        numba.njit(lambda k: float(k > 0))(1)


@pytest.mark.parametrize("name", DOMAINS)
def test_a_distribution_draws_what_numpy_draws_or_is_refused(name):
    listed = ", ".join(inspect.getfullargspec(DOMAINS[name]).args)
    draw = eval(f"lambda rng, {listed}: [rng.{name}({listed}) for _ in range(30)]")
    compiled, answered = snapshot(draw), 0
    grids = [[-1.0, 0.0, 0.01, 0.3, 1.0, 1.5, 3.0, 40.0, 1e4, math.nan]] * (listed.count(",") + 1)
    whole = [-2, 0, 1, 6, 500, 2**32, 10**18]
    grids = {"integers": [whole, whole], "binomial": [whole[:-1], grids[0]]}.get(name, grids)
    for parameters in itertools.product(*grids):
        got = outcome(compiled, np.random.default_rng(0), *parameters)
        if not isinstance(got, CompileError):
            expected = draw(np.random.default_rng(0), *parameters)
            np.testing.assert_allclose(got, expected, rtol=1e-7, err_msg=str(parameters))
            answered += 1
    assert answered >= 3
