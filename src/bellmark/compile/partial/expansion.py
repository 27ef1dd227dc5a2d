"""The loops over a state's actions, outcomes and draws. They are compiled with the user's code."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.keys import Layout, entry_of
from bellmark.compile.partial.program import Program
from bellmark.compile.partial.rules import intrinsic
from bellmark.compile.partial.sequences import FEW
from bellmark.compile.partial.tables import Items, as_items, read_item
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NUMBERS,
    SHORT,
    Cursor,
    Deque,
    Dict,
    Flattened,
    List,
    Range,
    Variable,
    is_constant,
    is_tuple,
    kind_of,
    rebuilt,
)


class Walks(NamedTuple):
    number: int
    length: int


class Draws(NamedTuple):
    read: Callable[[Any], tuple[list[tuple[Any, float]], float]]  # The choices, and the tail cut.
    exact: float  # Chances whose sum is this near 1 need not be read.
    max_draws: int
    max_paths: int


@dataclass(frozen=True, eq=False)
class Source:
    """A model as the user gave it. With `draws`, its function is a step."""

    function: Callable[..., Any]
    actions: Any
    longest: int
    draws: Draws | None
    walks: Walks | None = None  # Taken from each state, in place of all its actions.


def expand(source: Source) -> None:
    state = _current_state()
    if source.walks is not None:
        _wander(source, state, *source.walks)
        return
    legal = _legal(source, state)
    for member in _in_turn(legal):
        action = member.item() if isinstance(legal, np.ndarray) else member
        _begin_pair(action)
        if source.draws is None:
            _add_outcomes(source.function(state, action))
        else:
            chance, next_state, reward = _path(source, state, action, _choose)
            if chance:  # It may be too small for a float.
                _add(chance, next_state, reward)
            _next_path()


def _legal(source: Source, state: Any) -> Any:
    legal = _listed(source.actions(state)) if callable(source.actions) else source.actions
    if len(legal) >= source.longest:
        raise ValueError
    return legal


def _wander(source: Source, state: Any, count: int, length: int) -> None:
    """List the ends of some random walks, as the outcomes of one pair."""
    _begin_pair(0)
    for _ in range(count):
        end = state
        for _ in range(length):
            end = _some_successor(source, end)
        _add(1.0, end, 0.0)


def _some_successor(source: Source, state: Any) -> Any:
    if not len(legal := _legal(source, state)):
        return state
    member = legal[_pick(len(legal))]
    action = member.item() if isinstance(legal, np.ndarray) else member
    if source.draws is None:
        outcomes = list(source.function(state, action))
        chance, next_state, _ = outcomes[_pick(len(outcomes))]
    else:
        chance, next_state, _ = _path(source, state, action, _pick)
    return next_state if chance else state


@intrinsic
def _pick(trace: Trace, count: Any) -> Variable:
    if not trace.decide(count):
        raise ValueError
    return trace.act(op.PICK, count)


def _listed(actions: Any) -> Any:
    if isinstance(actions, (set, frozenset)):
        return _by_python(_in_order, actions)
    if isinstance(actions, np.ndarray):
        is_of_numbers = actions.ndim == 1 and actions.dtype.kind in "biuf"
        return actions if is_of_numbers and len(actions) > SHORT else _settled(actions.tolist())
    return _settled(actions if isinstance(actions, (range, tuple, list)) else list(actions))


@intrinsic
def _settled(trace: Trace, actions: Any) -> Any:
    """Many actions share one copy of the code, and none is on a pair's part of the heap."""
    is_at_hand = type(actions) is List and actions.tag != List.SPILLED
    members = tuple(actions.parts) if is_at_hand else actions
    if not is_tuple(members) or len(members) <= FEW:
        return members
    if is_constant(members):
        return trace.program.value(list, trace.program.number(list(members)))
    trace.spill(spilled := List(List.FIXED, members))
    return spilled


def _in_order(actions: Any) -> list[Any]:
    return sorted(actions, key=repr)


def _add_outcomes(outcomes: Any) -> None:
    for probability, next_state, reward in outcomes:
        if probability:
            _add(probability, next_state, reward)
        elif probability != 0:
            raise TypeError


def _path(source: Any, state: Any, action: Any, choose: Any) -> Any:
    chance = 1.0

    def draw(distribution: Any) -> Any:
        nonlocal chance
        if not _varies(distribution):
            values, chances, cut = _table(source, distribution)
            if cut:
                _add_cut(cut * chance)
            choice = choose(values.length)
            chance *= _read(chances, choice)
            return _read(values, choice)
        if isinstance(distribution, dict):
            total = _checked_total(source, distribution.values())
            choices = [(value, share) for value, share in distribution.items() if share]
            value, share = choices[choose(len(choices))]
            chance *= float(share) / total
            return value
        chance *= 1 / len(distribution)
        return distribution[choose(len(distribution))]

    result = source.function(state, action, draw)
    if not isinstance(result, (tuple, list)):
        raise TypeError
    next_state, reward = result
    return chance, next_state, reward


def _checked_total(source: Any, shares: Any) -> float:
    for share in shares:
        if not (isinstance(share, numbers.Real) and float(share) >= 0):
            raise ValueError
    total = sum(map(float, shares))
    if not abs(total - 1) <= source.draws.exact:
        _by_python(_check_sum, source, tuple(shares))
    return total


def _check_sum(source: Any, shares: Any) -> None:
    source.draws.read(dict(enumerate(shares)))


@intrinsic
def _by_python(trace: Trace, callee: Any, *arguments: Any) -> Any:
    return trace.ask(callee, *arguments)


@intrinsic
def _in_turn(trace: Trace, actions: Any) -> Any:
    """Leave it to the loops inside to be unrolled."""
    if is_constant(actions) and len(actions) > FEW:
        return Cursor(None, [actions, trace.act(op.COPY, 0), None])
    return actions


@intrinsic
def _current_state(trace: Trace) -> Any:
    form = trace.program.forms[trace.pin(Variable(op.FORM, int))]
    layout = Layout.of(trace.program, form)
    trace.program.widest_state = max(trace.program.widest_state, len(layout.kinds))
    leaves = (
        None if kind is type(None) else Variable(op.ENTRY + place, kind)
        for place, kind in zip(layout.places(), layout.kinds, strict=True)
    )
    return rebuilt(form, leaves)


@intrinsic
def _begin_pair(trace: Trace, action: Any) -> None:
    is_whole = type(action) is Variable and action.kind is int
    if not (is_whole and trace.decide(trace.calculate(op.BELOW, bool, action, op.SMALL_ACTIONS))):
        action = trace.ask_number(_list_action, trace.program, action)
    trace.act(op.PAIR, action)


def _list_action(program: Program, action: Any) -> int:
    program.actions.append(action)
    return op.SMALL_ACTIONS + len(program.actions) - 1


@intrinsic
def _next_path(trace: Trace) -> None:
    trace.act(op.NEXT_PATH)


@intrinsic
def _add(trace: Trace, chance: Any, state: Any, reward: Any) -> None:
    entry, length = entry_of(trace, state)
    amounts = [
        amount if kind_of(amount) in NUMBERS else trace.ask_number(_as_float, amount)
        for amount in (chance, reward)
    ]
    entry.insert(length, Variable(op.END, int))
    successor = trace.calculate_from(op.LOCATE, int, entry)
    trace.emit(op.OUTCOME, *map(trace.program.register, [successor, *amounts]))


def _as_float(number: Any) -> float:
    if not isinstance(number, numbers.Real):
        raise TypeError
    return float(number)


@intrinsic
def _add_cut(trace: Trace, chance: Any) -> None:
    trace.act(op.CUT, chance)


@intrinsic
def _choose(trace: Trace, count: Any) -> Variable:
    live = trace.snapshot()
    for node in live.nodes:
        if type(node) is Dict and node.tag.is_spilled:
            node.tag = node.tag._replace(is_sealed=True)
    needed = {leaf.register: leaf for leaf in live.leaves if type(leaf) is Variable}
    trace.facts = {}
    return trace.act_on(op.CHOOSE, [count, *needed.values()])


@intrinsic
def _varies(trace: Trace, distribution: Any) -> bool:
    """Whether it is the function's own dict or sequence, and no table can stand for it."""
    if not (is_tuple(distribution) or isinstance(distribution, Deque | Dict | List | Range)):
        return False
    flat = Flattened(distribution)
    has_nodes = any(node is not distribution for node in flat.nodes)
    is_spilled = type(distribution) is List and distribution.tag == List.SPILLED
    return has_nodes or is_spilled or Variable in map(type, flat.leaves)


@intrinsic
def _table(trace: Trace, source: Source, distribution: Any) -> Any:
    return trace.ask(_tabulate, trace.program, source, distribution)


def _tabulate(program: Program, source: Any, distribution: Any) -> tuple[Items, Items, float]:
    choices, cut = source.draws.read(distribution)
    return *program.once(_columns, choices), cut


def _columns(program: Program, choices: Any) -> tuple[Items, ...]:
    return tuple(as_items(program, list(column)) for column in zip(*choices, strict=True))


@intrinsic
def _read(trace: Trace, items: Items, position: Any) -> Any:
    return read_item(trace, items, position)
