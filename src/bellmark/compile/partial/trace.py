"""A straight run of instructions in the making, and what is known along it."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.program import Place, Program, Question
from bellmark.compile.partial.purity import vet_class
from bellmark.compile.partial.values import (
    NULL,
    NUMBERS,
    TRUTHS,
    Cursor,
    Dict,
    Flattened,
    Form,
    Frame,
    Instance,
    List,
    Node,
    Variable,
    Vector,
    is_changeable,
    kind_of,
    kinds_in,
    rebuilt,
)

MOST_UNSPILLED = 4096


class Undecided(Exception):  # noqa: N818
    """The interpreter cannot go on until the machine has found a variable's value, or its truth."""

    def __init__(self, variable: Variable, *, truth: bool) -> None:
        self.variable, self.wants_truth = variable, truth


class Trace:
    def __init__(self, program: Program, frames: list[Frame], facts: dict[Hashable, Any]) -> None:
        self.program, self.frames = program, frames
        # The register that holds each calculation, and the number or truth in each register.
        self.facts = facts

    def place(self) -> Place | None:
        """The line of the user's code that is being run."""
        for frame in reversed(self.frames):
            routine, at = frame.tag
            if routine.is_users:
                return routine.code.co_filename, routine.steps[max(at - 1, 0)].line
        return None

    def snapshot(self) -> Flattened:
        """The calls in progress, without the names that will not be read again."""
        waiting = list(self.frames)
        for frame in waiting:
            routine, at = frame.tag
            for slot in range(len(routine.names) if frame.parts else 0):
                if not routine.live[at] >> slot & 1:
                    frame.parts[slot] = NULL
            waiting += [part for part in frame.parts if type(part) is Frame and part not in waiting]
        return Flattened(tuple(self.frames))

    def check_not_iterated(self, node: Node) -> None:
        """Before a change to a dict's keys, a set or a deque, which would upset a loop over it."""
        if any(type(x) is Cursor and x.parts[2] is node for x in self.snapshot().nodes):
            raise CompileError(f"it changes a {node.kind.__name__} that it is going through")

    def lasting_facts(self) -> dict[Hashable, Any]:
        """None, if some may depend on what a spilled dict held."""
        return {} if "poked" in self.facts or "peeked" in self.facts else self.facts

    def emit(self, operation: int, out: int = 0, a: int = 0, b: int = 0) -> None:
        self.program.append(operation, out, a, b, self.place())

    def act(self, operation: int, a: Any = 0, b: Any = 0, kind: type = int) -> Variable:
        """Emit an instruction that has an effect, or a new result each time."""
        out = self.program.variable(kind)
        self.emit(operation, out.register, self.program.register(a), self.program.register(b))
        return out

    def act_on(self, operation: int, leaves: Iterable[Any], kind: type = int) -> Variable:
        out, registers = self.program.variable(kind), list(map(self.program.register, leaves))
        self.emit(operation, out.register, *self.program.listed(registers))
        return out

    def new_number(self) -> Variable:
        """One that the machine has not given before."""
        self.emit(op.ADD, op.SERIAL, op.SERIAL, self.program.register(1))
        return self.act(op.COPY, Variable(op.SERIAL, int))

    def calculate(self, operation: int, kind: type, a: Any, b: Any = 0) -> Any:
        """A function of two leaves, unless an earlier instruction has worked it out."""
        register = self.program.register
        return self._once(kind, operation, register(a), register(b))

    def calculate_from(self, operation: int, kind: type, leaves: Iterable[Any]) -> Any:
        key = operation, *map(self.program.register, leaves := list(leaves))
        if key not in self.facts:
            self.facts[key] = self.act_on(operation, leaves).register
        return self.known(Variable(self.facts[key], kind))

    def load(self, operation: int, kind: type, address: Any, offset: int = 0) -> Any:
        if kind is type(None):
            return None
        return self._once(kind, operation, self.program.register(address), offset)

    def _once(self, kind: type, operation: int, a: int, b: int) -> Any:
        if (operation, a, b) not in self.facts:
            self.facts[operation, a, b] = out = self.program.variable(kind).register
            self.emit(operation, out, a, b)
        return self.known(Variable(self.facts[operation, a, b], kind))

    def known(self, leaf: Any) -> Any:
        """The constant that a variable has been found to be, if it has."""
        if type(leaf) is Variable and leaf.register in self.facts:
            return self.program.value(leaf.kind, float.fromhex(self.facts[leaf.register]))
        return leaf

    def pin(self, leaf: Any) -> Any:
        """A leaf as a constant. What follows is compiled once for each of its values."""
        if type(leaf := self.known(leaf)) is Variable:
            raise Undecided(leaf, truth=False)
        return leaf

    def decide(self, number: Any) -> bool:
        """Whether a number is true. What follows is compiled once for each answer."""
        if type(number := self.known(number)) is not Variable:
            return bool(number)
        if ("truth", number.register) not in self.facts:
            raise Undecided(number, truth=True)
        return self.facts["truth", number.register]

    def learn(self, undecided: Undecided, number: float) -> None:
        register, kind = undecided.variable.register, undecided.variable.kind
        if undecided.wants_truth:
            self.facts["truth", register] = bool(number)
        if kind in TRUTHS or not undecided.wants_truth:
            self.facts[register] = number.hex()

    def ask(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """The result of a pure call, which Python makes once for each set of arguments."""
        return self._ask(function, (arguments, tuple(keywords.items())), None)

    def ask_number(self, function: Callable[..., float], *arguments: Any) -> Any:
        """The same for a function that always gives a number, whose type does not matter."""
        return self._ask(function, (arguments, ()), float)

    def _ask(self, function: Callable[..., Any], arguments: Any, form: Form) -> Any:
        flat = self.whole(arguments)
        for node in flat.nodes:
            if type(node) is Instance:
                vet_class(node.kind)
        question = Question(function, flat)
        if variables := [leaf for leaf in flat.leaves if type(leaf) is Variable]:
            key = self.program.question_number(question), *variables
            result = self.unpack(op.LOAD, self.calculate_from(op.ASK, int, key), 0, form)
        else:
            result = question.answer(flat.leaves)
        if kind_of(result) not in NUMBERS:
            for node in flat.nodes:
                if type(node) is Vector:  # The result may be a view of it.
                    node.tag = node.tag[0], True
        return result

    def whole(self, value: Any) -> Flattened:
        """Take a value apart, once its spilled lists and dicts have been read back."""
        while True:
            flat = Flattened(value)
            for node in flat.nodes:
                if isinstance(node, Cursor | Frame):
                    raise CompileError("it passes an iterator to a library")
            if not any(map(self.unspill, flat.nodes)):
                return flat

    # A list or a dict that would need too many versions of the code is spilled to the heap.

    def packed(self, value: Any) -> list[Any]:
        """The number of a value's form, and then its leaves."""
        flat = Flattened(value)
        if any(map(is_changeable, flat.nodes)):
            raise CompileError("it keeps a changeable object in a dict whose keys vary")
        return [self.program.form_number(flat.form), *flat.leaves]

    def unpack(self, operation: int, address: Any, offset: int = 0, form: Any = None) -> Any:
        if form is None:
            form = self.program.forms[self.pin(self.load(operation, int, address, offset))]
        kinds = enumerate(kinds_in(form), offset + 1)
        return rebuilt(form, (self.load(operation, kind, address, at) for at, kind in kinds))

    def spill(self, items: List) -> None:
        members, items.parts, items.tag = items.parts, [0, 0, None], List.SPILLED
        for member in members:
            self.append_spilled(items, member)

    def append_spilled(self, items: List, member: Any) -> None:
        last, length, _ = items.parts
        cell = self.act_on(op.NEW, [last, *self.packed(member)])
        is_known = type(length) is not Variable
        items.parts = [cell, length + 1 if is_known else self.act(op.ADD, length, 1), None]

    def read_spilled(self, items: List, position: Any) -> Any:
        if items.parts[2] is None:
            items.parts[2] = self.act(op.INDEX, *items.parts[:2])
        cell = self.load(op.READ, int, self.calculate(op.ADD, int, items.parts[2], position))
        return self.unpack(op.READ, cell, 1)

    def peek(self, slot: Any) -> Any:
        """The address of the value in a spilled dict's slot, or -1."""
        if (
            key := (op.PEEK, self.program.register(slot), self.facts.get("poked"))
        ) not in self.facts:
            self.facts[key] = self.facts["peeked"] = self.act(op.PEEK, slot).register
        return Variable(self.facts[key], int)

    def poke(self, slot: Any, value: Any) -> None:
        self.facts["poked"] = self.act(op.POKE, slot, self.act_on(op.NEW, self.packed(value)))

    def unspill(self, node: Node) -> bool:
        """Say whether it was spilled."""
        if type(node) is List and node.tag == List.SPILLED:
            if (length := self.pin(node.parts[1])) > MOST_UNSPILLED:
                raise CompileError("it needs the whole of a long list at once")
            node.parts = [self.read_spilled(node, at) for at in range(length)]
            node.tag = List.FIXED
            return True
        if type(node) is Dict and node.tag.is_spilled:  # Its keys may be variables from here on.
            self.unspill(entries := node.parts[1])
            node.parts = [(key, self.unpack(op.READ, self.peek(at))) for key, at in entries.parts]
            node.tag = node.tag._replace(is_spilled=False, is_sealed=False)
            return True
        return False
