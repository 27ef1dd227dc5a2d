"""Each function is built compiled and plain. A note that it was not compiled fails the test."""

import collections
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import math
import operator
import random
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import bellmark as bm
from bellmark.base.errors import NotCompiledWarning
from bellmark.compile.partial import explorer, prelude
from bellmark.models.builders.compiled import CompiledWalk
from benchmarks.programs import contents


class Mode(enum.Enum):
    OFF = 0
    ON = 1


class Point(NamedTuple):
    x: int
    y: int = 0


@dataclasses.dataclass(frozen=True)
class Tank:
    level: int
    mode: Mode = Mode.OFF

    @property
    def room(self):
        return 5 - self.level

    def __add__(self, more):
        return Tank(self.level + more, self.mode)


class Purse:
    rate = 2

    def __init__(self, coins):
        self.coins = coins

    def earn(self, coins):
        self.coins += coins * self.rate
        return self

    def __call__(self, coins):
        return self.coins + coins


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def edited_list(n):
    items = [n, 1, 2]
    alias = items
    alias.insert(n % 3, 7)
    items.remove(1)
    del items[0]
    items.reverse()
    return (*items, *copy.deepcopy([items, [n]])[1])


def edited_set(n):
    seen = {n, 8}
    seen.add(16)
    seen -= {3}
    seen.remove(n) if n != 3 else seen.update(k for k in (n, 0))
    return frozenset(seen), *seen


def edited_array(n):
    stock = np.zeros(3, int)
    stock[n % 3] = 2.7
    stock += np.array([1, n, 0])
    stock[:] = np.where(stock > 2, stock, (n, 4, 0))
    return *stock.tolist(), np.argmax(stock), (stock > 1).all(), stock @ stock, *-stock[::2]


def tallied(n):
    tally, groups = collections.Counter(), collections.defaultdict(float)
    for k in range(n + 3):
        tally[k % 3] += 1
        groups[k // 2, "x"] += k / 4
    fixed = dict(a=n, b=2)  # noqa: C408
    fixed.setdefault("c", fixed.pop("a"))
    return *tally.items(), *groups.values(), *fixed.copy(), max(tally, key=tally.get)


def queued(n):
    queue = collections.deque((k for k in range(n)), maxlen=3)
    queue.append(9)
    queue.rotate(n)
    queue[0] += 1
    return queue.popleft(), len(queue), *queue


def matched(n):
    match (n, n % 2):
        case (0, _):
            return "none"
        case (many, 1):
            return many
    return None


def collatz(n):
    steps, n = 0, n + 1
    while n != 1:
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return steps


def identical(n):
    one, other = Purse(n), Purse(n)
    twin = copy.deepcopy(one).earn(1)
    return one is other, one in [other, one], [one, other].count(one), twin.coins, one.coins


def shallow(n):
    pair, groups = ([n], 0), collections.defaultdict(list)
    groups[0].append(n)
    copy.copy(pair)[0].append(1)
    copy.copy(groups)[0].append(2)
    return *pair[0], *groups[0]


def added_to_array(n):
    stock = [n, 1]
    stock += np.array([1, 2])
    return tuple(stock)


def changed_ahead(n):
    queue, total = collections.deque([n, 1, 2]), 0
    for waiting in queue:
        queue[-1] += 1
        total += waiting
    return total


def heaped(n):
    heapq.heapify(heap := [3, n, 1])
    heapq.heappush(heap, 2)
    return heapq.heappop(heap), *heap


def matched_class(n):
    match Point(n, 1) if n else n:
        case Point(2, y=y) | int(y):
            return y, getattr(Purse(n), "coins", None), hasattr([n], "mro")
    return tuple(dict.fromkeys(itertools.chain.from_iterable([[n], [1]])))


TABLE, PURSE = np.arange(24.0).reshape(2, 3, 4), Purse(3)
MANY = {(k, "a"): [k, "odd", (k, None)][k % 3] for k in range(100)} | {(True, "b"): 0, "end": 1}
KEYS = list(MANY)[::-1]
LABELS = {
    "list": edited_list,
    "set": edited_set,
    "array": edited_array,
    "dicts": tallied,
    "deque": queued,
    "large dict": lambda n: (MANY[n, "a"], MANY.get((n + 97.0, "a"), n), (n, "b") in MANY),
    "large list": lambda n: (KEYS.index((n, "a")), KEYS[9 * n], np.arange(40 + n)[30 + n]),
    "match": matched,
    "class pattern": matched_class,
    "identity": identical,
    "shallow copy": shallow,
    "list += array": added_to_array,
    "deque changed in a loop": changed_ahead,
    "heap": heaped,
    "complex": lambda n: n * 1j,
    "while": collatz,
    "equal labels of many types": lambda n: [1, 1.0, True, np.int64(1), -0.0, 0][5 - n],
    "named tuple": lambda n: Point(n)._replace(y=Point(y=n, x=1)._asdict()["y"]),
    "dataclass": lambda n: dataclasses.replace(Tank(n) + 1, mode=Mode(n % 2)),
    "property": lambda n: (Tank(n).room, Tank(n) == Tank(2), Mode(n % 2) is Mode.ON),
    "object": lambda n: (Purse(n).earn(2).coins, PURSE(n)),
    "cache": lambda n: fibonacci(10 * n + 60),
    "fraction": lambda n: Fraction(n, 4),
    "narrow numbers": lambda n: (np.float32(n) / 3, np.arange(6, dtype=np.int8)[n] * 2),
    "text": lambda n: f"{n:02d}-{n!r}".upper().split("-")[n % 2],
    "table": lambda n: (TABLE[n % 2, -1][n % 4], TABLE[n % 2].sum(), TABLE[1, n % 3].max()),
    "stars": lambda n: functools.partial(Point, **{"y": n})(*iter([n])),
    "iterators": lambda n: (
        *itertools.chain(filter(None, range(n)), itertools.pairwise(range(n))),
        *itertools.product(range(n % 3), "ab"),
        *zip((n, 1), "ab", strict=True),
        functools.reduce(operator.mul, map(operator.add, range(n), range(1, 9)), 1),
        math.prod((n, 2.5)),
        sorted(frozenset(k % 3 for k in range(n)), reverse=True)[:1] == [2],
    ),
    "ties": lambda n: (round(n + 0.5), round(n * 0.05, 1), round(-0.01 * n, 1), math.log(n + 1, 3)),
}


@pytest.fixture(autouse=True)
def _unchecked(monkeypatch, request):
    if "sample" not in request.node.name:
        monkeypatch.setattr(CompiledWalk, "_check", lambda *_: None)  # It would hide a fault.


def labelled(label, compiled):
    """A model whose terminal states are what a function gives for 0 to 5."""
    return bm.MDP.from_function(
        lambda state, _: [(1, ("end", label(state)), 0)],
        start=dict.fromkeys(range(6), 1 / 6),
        actions=lambda state: [] if isinstance(state, tuple) else ["go"],
        discount=1,
        compiled=compiled,
    )


@pytest.mark.parametrize("name", LABELS)
def test_ordinary_code_gives_the_same_labels_with_the_same_types(name):
    assert contents(labelled(LABELS[name], True)) == contents(labelled(LABELS[name], False))


def test_the_stand_ins_do_what_the_built_ins_do():
    numbers = [0.1, 3, 1e16, 0.7, -1e16, np.float64(0.2), 0.1]
    for count in range(len(numbers) + 1):
        some = numbers[:count]
        assert repr(prelude._sum(some)) == repr(sum(some))
        assert list(prelude._accumulate(some, initial=1)) == [*itertools.accumulate([1, *some])]
        assert list(prelude._enumerate(some, 2)) == list(enumerate(some, 2))
        assert list(prelude._cartesian(some, "ab")) == list(itertools.product(some, "ab"))
        assert list(prelude._zip(some, prelude._count())) == list(
            zip(some, range(count), strict=True)
        )
        assert (prelude._any(some), prelude._all(some)) == (any(some), all(some))
    with pytest.raises(ValueError):  # noqa: PT011
        list(prelude._zip([1], [1, 2], strict=True))


def shop(compiled):
    def day(state, order, draw):
        stock, price = state
        wanted = draw(stats.poisson(stock % 2 + 0.1)) if order else draw(range(stock + 1))
        spoiled = draw({0: 0.5, stock % 2 + 1: 0.5})
        price = draw({"low": 0.4999999, "high": 0.5} if stock == 3 else ["low", None, price])
        return (min(max(stock + order - wanted - spoiled, 0), 4), price), wanted - order

    options = {"discount": 0.5, "tail": 0.01, "compiled": compiled}
    return bm.MDP.from_step(day, start=(0, "low"), actions=[0, 2], **options)


@pytest.mark.parametrize("batch", [20, 10_000])
def test_threads_number_states_and_name_doubts_as_one_walk_does(monkeypatch, batch):
    for name, value in {"CORES": 3, "BATCH": batch, "LEAST_SHARE": 1}.items():
        monkeypatch.setattr(explorer, name, value)
    assert contents(mdp := shop(True)) == contents(shop(False))
    assert mdp.tail_cut > 0
    assert "state (3, " in mdp.doubt.fault


def test_long_lists_of_actions_and_outcomes_are_the_same():
    def build(compiled):
        return bm.MDP.from_function(
            lambda s, a: [(1 / (s + 1), (k + a) % 8, k) for k in range(20) if k <= s],
            start=0,
            actions=lambda s: [a for a in range(-5, 6) if 0 <= s + a < 8],
            discount=0.5,
            compiled=compiled,
        )

    assert contents(build(True)) == contents(build(False))


def test_actions_from_an_iterator_are_numbered_in_their_order():
    def build(compiled):
        return bm.MDP.from_function(
            lambda s, a: [(1, (s + 1) % 3, 0)],
            start=0,
            actions=lambda s: iter([s * 10**6 - 1, "stay", [1.0, True, 1][s]]),
            discount=0.5,
            compiled=compiled,
        )

    assert contents(build(True)) == contents(build(False))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_draw_gives_the_steps_own_object(compiled):
    def step(state, action, draw):
        queues, tally = [[], []], {state[0]: 0}
        draw(queues).append("job")
        tally[draw([0, 1])] = 1
        return tuple(map(len, queues)), len(tally)

    mdp = bm.MDP.from_step(step, start=(0, 0), actions=[0], discount=0.5, compiled=compiled)
    ways = [(0.25, queues, count) for queues in [(1, 0), (0, 1)] for count in (1, 2)]
    assert mdp.outcomes((0, 0), 0) == ways


def test_states_off_the_grid_or_between_its_points_keep_their_own_numbers(monkeypatch):
    monkeypatch.setattr(explorer, "BATCH", 10)

    def outcomes(state, _):
        x, y = state
        moves = (min(x + 1, 4), y), (max(x - 1, -3), "b"), (x // 1 + 0.5 * (x == 3), y), (1e-300, y)
        return [(0.25, move, 0) for move in moves[: 3 + (x == 4)]] + [(0.25 * (x != 4), state, 0)]

    options = {"start": (0, "a"), "actions": [0], "discount": 0.5}
    both = [bm.MDP.from_function(outcomes, **options, compiled=way) for way in (True, False)]
    assert contents(both[0]) == contents(both[1])


class Span(NamedTuple):
    low: int
    high: int

    def __contains__(self, number):
        return self.low <= number <= self.high


def tidy(n):
    try:
        yield n
    finally:
        pass


def emptied(n):
    left = {n, 9}
    for member in left:
        left.discard(member)
    return 0


LOG, MEMO, COUNT, NUMBERS = [], {}, itertools.count(), np.zeros(2)
BY_DEFAULT = collections.defaultdict(int)


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        (lambda n: LOG.append(n), "changes a list that it did not make"),
        (lambda n: MEMO.setdefault(n, n), "changes a dict"),
        (lambda n: BY_DEFAULT[n], "adds to a defaultdict"),
        (lambda n: next(COUNT) * 0, "iterator from outside"),
        (lambda n: random.random() * 0, "calls random"),
        (lambda n: np.random.default_rng().random() * 0, "calls default_rng"),
        (lambda n: stats.poisson(2).rvs() * 0, "calls rvs"),
        (lambda n: np.add(NUMBERS, n, out=NUMBERS)[0] * 0, "read-only"),
        (lambda n: (np.put(own := np.zeros(2), 0, n), own[0]), "read-only"),
        (lambda n: n * 2**52 + 1, "2\\*\\*53"),
        (lambda n: (x := math.nan * n) in [x], "undefined"),
        (lambda n: len({(x := math.nan * n), x}), "NaN"),
        (lambda n: collections.deque([own := [n]]).copy()[0] is own, "keeps hold"),
        (lambda n: np.array([own := {0: n}, None])[0] is own, "keeps hold"),
        (lambda n: Purse(n).__dict__["coins"], "relies on Purse.__dict__"),
        (lambda n: 2 in Span(0, n), "calls Span"),
        (lambda n: next(tidy(n)), "generator has a `try`"),
    ],
)
def test_what_cannot_be_compiled_still_builds_with_a_note_of_the_line(label, reason):
    with pytest.warns(NotCompiledWarning, match=f"{reason}(.|\n)*lambda n") as notes:
        mdp = labelled(label, True)
    assert notes[0].filename == __file__
    assert contents(mdp) == contents(labelled(label, False))


def test_a_sample_that_python_does_not_repeat_discards_what_was_compiled():
    calls = itertools.count()
    fickle = functools.lru_cache(0)(lambda: min(next(calls), 1))
    with pytest.warns(NotCompiledWarning, match="another result"):
        assert list(labelled(lambda n: fickle(), True).states)[6:] == [("end", 1)]


@pytest.mark.parametrize(
    ("step", "actions", "fault", "message"),
    [
        (lambda s, a, draw: (s + 1, 1 / (3 - s)), [0], ZeroDivisionError, "division by zero"),
        (lambda s, a, draw: (s + 1, TABLE[0, 0][s]), [0], IndexError, "out of bounds"),
        (lambda s, a, draw: (s + 1, math.log(3 - s)), [0], ValueError, "domain|positive"),
        (lambda s, a, draw: (emptied(s), 0), [0], RuntimeError, "changed size"),
        (lambda s, a, draw: (0, 0), lambda s: [[s]], bm.ModelError, r"action \[0\] is not hash"),
        (lambda s, a, draw: ([s], 0), [0], bm.ModelError, r"state 0, action 0: \[0\] is not hash"),
        (lambda s, a, draw: (draw({1: 1 - s / 2}), 0), [0], bm.ModelError, "state 1, .*sum to 0.5"),
        (lambda s, a, draw: (s + 1, 0), lambda s: [s, 2], bm.ModelError, "state 2, action 2 is"),
        (lambda s, a, draw: (draw(range(9)) * draw(range(9)), 0), [0], bm.ModelError, "50 ways"),
    ],
)
def test_a_fault_is_the_one_that_python_raises(step, actions, fault, message):
    with pytest.raises(fault, match=message):
        bm.MDP.from_step(step, start=0, actions=actions, discount=1, max_paths=50, compiled=True)
