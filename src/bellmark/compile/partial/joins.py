"""Let paths that meet share the code that follows, so that branches add and do not multiply.

Code is shared between paths whose frames have one form. A leaf on which they differ becomes a
variable that each path sets before it jumps, which is also how a loop closes.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import mappings
from bellmark.compile.partial.sequences import FEW, roll
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NUMBERS,
    Cursor,
    Dict,
    Flattened,
    Form,
    Frame,
    List,
    Row,
    Variable,
    is_changeable,
    is_constant,
    kind_of,
    rebuilt,
)

APART = 3  # So many paths through a point keep their own code, which is quicker to run.
FORMS = 4  # With more forms than this at a point, lists and dicts are spilled.


class Version(NamedTuple):
    leaves: list[Any]
    is_set: list[bool]  # For each leaf, whether a path sets it. The others must match.
    facts: dict[Hashable, Any]  # They hold on every path, so a loop need not work them out again.
    pc: int


class Joins:
    def __init__(self) -> None:
        self._arrivals: Counter[Hashable] = Counter()
        self._forms: dict[Hashable, set[Form]] = defaultdict(set)
        self._crowded: set[Hashable] = set()
        self._versions: dict[Form, Version] = {}

    def arrive(self, trace: Trace) -> bool:
        """Jump to code that fits the trace, and say so, or else ready it to make such code."""
        flat = trace.snapshot()
        site = tuple(frame.tag for frame in trace.frames)
        point = tuple(node.tag for node in flat.nodes if type(node) in (Frame, Cursor))
        if site not in self._crowded:
            self._arrivals[point] += 1
            if self._arrivals[point] <= APART:
                return False
            self._forms[point].add(flat.form)
            if len(self._forms[point]) > FORMS:
                self._crowded.add(site)
        if site in self._crowded and _spill(trace, flat):
            flat = trace.snapshot()

        program, leaves = trace.program, flat.leaves
        is_set, facts = [False] * len(leaves), trace.lasting_facts()
        if old := self._versions.get(flat.form):
            is_set = [
                was_set or not _is_same(trace, theirs, ours)
                for was_set, theirs, ours in zip(old.is_set, old.leaves, leaves, strict=True)
            ]
            facts = dict(old.facts.items() & facts.items())
            if is_set == old.is_set and len(facts) == len(old.facts):
                _jump(trace, leaves, old)
                return True
        general = [
            program.variable(kind_of(leaf)) if differs else leaf
            for leaf, differs in zip(leaves, is_set, strict=True)
        ]
        version = Version(general, is_set, facts, len(program.places) + any(is_set))
        if any(is_set):
            _jump(trace, leaves, version)
        self._versions[flat.form] = version
        trace.frames, trace.facts = list(rebuilt(flat.form, iter(general))), dict(facts)
        return False


def _is_same(trace: Trace, x: Any, y: Any) -> bool:
    if x is y or (Variable in (type(x), type(y)) and type(x) is not type(y)):
        return x is y
    if type(x) is Variable or kind_of(x) in NUMBERS:
        return trace.program.register(x) == trace.program.register(y)
    return trace.program.number(x) == trace.program.number(y)


def _jump(trace: Trace, leaves: list[Any], version: Version) -> None:
    moves = [
        (trace.program.register(ours), theirs.register)
        for ours, theirs, is_set in zip(leaves, version.leaves, version.is_set, strict=True)
        if is_set and trace.program.register(ours) != theirs.register
    ]
    targets = {target for _, target in moves}
    registers = []
    for source, target in moves:  # One that is also a target is saved first.
        saved = source in targets and trace.act(op.COPY, Variable(source, float))
        registers += [saved.register if saved else source, target]
    trace.emit(op.JUMP, version.pc, *trace.program.listed(registers))


def _spill(trace: Trace, flat: Flattened) -> bool:
    """Spill what has grown, and roll up the loops that fill it. Say whether there was any."""
    grown: list[Any] = list(filter(_can_spill, flat.nodes))
    for node in grown:
        if type(node) is List:
            trace.spill(node)
        else:
            mappings.spill(trace, node)
    is_filling = any(type(node) is List and node.tag == List.SPILLED for node in flat.nodes)
    rolled: list[Any] = [node for node in flat.nodes if (grown or is_filling) and _can_roll(node)]
    for cursor in rolled:
        roll(trace, cursor)
    return bool(grown or rolled)


def _can_spill(node: Any) -> bool:
    if type(node) is Dict:
        is_grown = node.tag.is_grown and not node.tag.is_spilled
        is_grown = is_grown and all(is_constant(key) for key, _ in node.parts)
    else:
        is_grown = type(node) is List and node.tag == List.GROWN
    return is_grown and not any(map(is_changeable, Flattened(tuple(node.parts)).nodes))


def _can_roll(node: Any) -> bool:
    if type(node) is not Cursor or node.tag is None:
        return False
    return type(items := node.parts[0]) is Row or (is_constant(items) and len(items) > FEW)
