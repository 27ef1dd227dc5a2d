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
    number_action: Callable[[Any], int]
    longest: int
    draws: Draws | None
    is_scouted: bool = False  # Then only two actions of each state are taken.


def expand(source: Source) -> None:
    state = _current_state()
    legal = _listed(source.actions(state)) if callable(source.actions) else source.actions
    if len(legal) >= source.longest:
        raise ValueError
    for member in _two_of(legal) if source.is_scouted else _in_turn(legal):
        action = member.item() if isinstance(legal, np.ndarray) else member
        _begin_pair(source, action)
        if source.draws is None:
            _add_outcomes(source.function(state, action))
        else:
            _add_path(source, state, action)
        _end_pair()


def _listed(actions: Any) -> Any:
    if isinstance(actions, (set, frozenset)):
        return _by_python(_in_order, actions)
    if isinstance(actions, np.ndarray):
        is_of_numbers = actions.ndim == 1 and actions.dtype.kind in "biuf"
        return actions if is_of_numbers and len(actions) > SHORT else _settled(actions.tolist())
    return _settled(actions if type(actions) in (range, tuple, list) else list(actions))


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


def _two_of(actions: Any) -> Any:
    """One at random, and the last, which most often leads furthest."""
    if len(actions) <= 2:
        return actions
    return actions[_new_number() * 7919 % (len(actions) - 1)], actions[-1]


@intrinsic
def _new_number(trace: Trace) -> Variable:
    return trace.new_number()


def _in_order(actions: Any) -> list[Any]:
    return sorted(actions, key=repr)


def _add_outcomes(outcomes: Any) -> None:
    for probability, next_state, reward in outcomes:
        if probability:
            _add(probability, next_state, reward)
        elif probability != 0:
            raise TypeError


def _add_path(source: Any, state: Any, action: Any) -> None:
    chance = 1.0

    def draw(distribution: Any) -> Any:
        nonlocal chance
        if not _varies(distribution):
            values, chances, cut = _table(source, distribution)
            if cut:
                _add_cut(cut * chance)
            choice = _choose(values.length)
            chance *= _read(chances, choice)
            return _read(values, choice)
        if isinstance(distribution, dict):
            total = _checked_total(source, distribution.values())
            choices = [(value, share) for value, share in distribution.items() if share]
            value, share = choices[_choose(len(choices))]
            chance *= float(share) / total
            return value
        chance *= 1 / len(distribution)
        return distribution[_choose(len(distribution))]

    result = source.function(state, action, draw)
    if not isinstance(result, (tuple, list)):
        raise TypeError
    next_state, reward = result
    _add(chance, next_state, reward)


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
def _begin_pair(trace: Trace, source: Source, action: Any) -> None:
    trace.act(op.PAIR, trace.ask_number(source.number_action, action))


@intrinsic
def _end_pair(trace: Trace) -> None:
    trace.act(op.END_PAIR)


@intrinsic
def _add(trace: Trace, chance: Any, state: Any, reward: Any) -> None:
    entry, length = entry_of(trace, state)
    amounts = (
        amount if kind_of(amount) in NUMBERS else trace.ask_number(_as_float, amount)
        for amount in (chance, reward)
    )
    registers = list(map(trace.program.register, [*amounts, *entry]))
    trace.emit(op.OUTCOME, length, *trace.program.listed(registers))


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
