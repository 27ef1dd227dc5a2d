"""The instructions compiled so far, and the constants, objects and answers that they refer to."""

import itertools
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.purity import vetted
from bellmark.compile.partial.values import (
    NUMBERS,
    Flattened,
    Form,
    Node,
    Variable,
    Vector,
    exact_key,
    is_changeable,
    kind_of,
    real,
    rebuilt,
)
from bellmark.compile.partial.workspace import Code, grown
from bellmark.compile.pool import Pool

MOST_INSTRUCTIONS = 500_000
MOST_BYTES = 2**28  # In one table, or in the objects that answers have made.
MOST_LISTED = 10**6  # Of the items of a library's iterator.

Place = tuple[str, int]  # A file and a line.


class Listed(list[Any]):
    """All that a library's iterator gave."""


class Question:
    """A call that Python answers. The machine supplies the variables among its arguments."""

    def __init__(self, function: Callable[..., Any], call: Flattened) -> None:
        self.function, self.form, self.leaves = function, call.form, call.leaves
        _, _, arguments, keywords = call.form  # Many constants are one leaf.
        is_flat = type(arguments) is tuple and all(isinstance(x, type) for x in arguments[2:])
        self._takes_leaves = is_flat and keywords == (tuple, None)

    def answer(self, leaves: list[Any]) -> Any:
        for leaf in leaves if len(leaves) > 1 else ():
            if isinstance(leaf, float) and leaf != leaf:
                raise CompileError("it passes on a NaN, which collections know by its identity")
        given = map(vetted, leaves)
        result = self.function(*given) if self._takes_leaves else self._call_on_copies(given)
        if hasattr(type(result), "__next__") and _makes_iterators(self.function):
            result = Listed(itertools.islice(result, MOST_LISTED))
            if len(result) == MOST_LISTED:
                raise CompileError("it lists too many items")
        return result

    def _call_on_copies(self, leaves: Iterator[Any]) -> Any:
        """Later changes would not reach the copies, so nothing may keep hold of one."""
        made: dict[Node, Any] = {}
        arguments, keywords = real(rebuilt(self.form, leaves), made)
        # A Vector is marked as shared instead, so that it may have views.
        copies = [made[node] for node in made if is_changeable(node) and type(node) is not Vector]
        references = list(map(sys.getrefcount, copies))
        result = self.function(*arguments, **dict(keywords))
        if references != list(map(sys.getrefcount, copies)):
            raise CompileError("a library keeps hold of an object that the function may change")
        return result


class Program:
    def __init__(self) -> None:
        self.code = Code(np.zeros((64, 4), np.uint32), np.zeros(64, np.uint32), Pool.empty())
        self.places: list[Place | None] = []  # For each instruction.
        self.constants = np.zeros(2 * op.FIRST_FREE)  # By register.
        self.is_constant = np.zeros(2 * op.FIRST_FREE, bool)
        self.registers = op.FIRST_FREE
        self.widest_state = 0
        self.forms: list[Form] = []
        self.objects: list[Any] = []
        self.questions: list[Question] = []
        self.actions: list[Any] = []  # Those that are not small whole numbers.
        self.first_equal: dict[Any, Any] = {}
        self._operands = self._bytes = 0
        self._numbers: dict[Hashable, Any] = {}  # Of constants, forms, objects and questions.
        self._made: dict[Hashable, Any] = {}

    def append(self, operation: int, out: int, a: int, b: int, place: Place | None) -> None:
        if (pc := len(self.places)) == MOST_INSTRUCTIONS:
            raise CompileError("it has too many branches")
        if pc == len(self.code.instructions):
            self.code = self.code._replace(instructions=grown(self.code.instructions, pc + 1))
        self.code.instructions[pc] = operation, out, a, b
        self.places.append(place)

    def listed(self, registers: Sequence[int]) -> tuple[int, int]:
        """The operands that give an instruction this list of registers."""
        if len(registers) > 4 * op.MOST_PARTS:
            raise CompileError("it handles too many numbers at once")
        begin, self._operands = self._operands, self._operands + len(registers) + 1
        self.code = self.code._replace(operands=grown(self.code.operands, self._operands))
        self.code.operands[begin : self._operands] = *registers, op.END
        return begin, len(registers)

    def variable(self, kind: type) -> Variable:
        self.registers += 1
        self.constants = grown(self.constants, self.registers)
        self.is_constant = grown(self.is_constant, self.registers)
        return Variable(self.registers - 1, kind)

    def register(self, leaf: Any) -> int:
        if type(leaf) is Variable:
            return leaf.register
        number = self.number(leaf)
        if (key := ("constant", number.hex())) not in self._numbers:
            register = self._numbers[key] = self.variable(float).register
            self.constants[register], self.is_constant[register] = number, True
        return self._numbers[key]

    def number(self, leaf: Any) -> float:
        """What a register holds for a constant."""
        if kind_of(leaf) in NUMBERS:
            return float(leaf)
        if (key := ("object", exact_key(leaf))) not in self._numbers:
            self.objects.append(leaf)
            self._numbers[key] = len(self.objects) * op.HANDLE
        return self._numbers[key]

    def value(self, kind: type, number: float) -> Any:
        return kind(number) if kind in NUMBERS else self.objects[int(number / op.HANDLE) - 1]

    def form_number(self, form: Form) -> int:
        return self._numbered(("form", form), form, self.forms)

    def question_number(self, question: Question) -> int:
        constants = (type(leaf) is Variable or self.number(leaf).hex() for leaf in question.leaves)
        key = "question", question.function, question.form, *constants
        return self._numbered(key, question, self.questions)

    def record(self, value: Any) -> list[float]:
        """A constant as the number of its form, and then its leaves."""
        if not isinstance(value, tuple):
            return [self.form_number(kind_of(value)), self.number(value)]
        flat = Flattened(value)
        return [self.form_number(flat.form), *map(self.number, flat.leaves)]

    def answer(self, key: Sequence[float]) -> list[float]:
        """The record of the answer to a question's number and the numbers in its variables."""
        question, numbers = self.questions[int(key[0])], iter(key[1:])
        result = question.answer(
            [
                self.value(x.kind, next(numbers)) if type(x) is Variable else x
                for x in question.leaves
            ]
        )
        count, record = len(self.objects), self.record(result)
        if len(self.objects) > count:
            self._bytes += sum(map(sys.getsizeof, self.objects[count:]))
        if self._bytes > MOST_BYTES or len(self.code.memory.words) > MOST_BYTES:
            raise CompileError("its calls of libraries give too many different results")
        return record

    def make_room(self, words: int) -> None:
        """For one more entry in memory."""
        if (memory := self.code.memory.with_room(1, words)) is not self.code.memory:
            self.code = self.code._replace(memory=memory)

    def remember(self, entries: ArrayLike, key_length: int) -> None:
        """Add an entry to memory, or one for each row of a table."""
        table = np.array(entries, float, ndmin=2)
        first, lengths = (
            np.arange(0, table.size + 1, table.shape[1]),
            np.full(len(table), key_length),
        )
        memory, _ = self.code.memory.including(table.ravel().view(np.int64), first, lengths)
        if memory is not self.code.memory:
            self.code = self.code._replace(memory=memory)

    def stored(self, numbers: ArrayLike) -> int:
        """Put numbers in memory, and give the address of the first."""
        address = len(self.code.memory.filled) + 1
        self.remember(np.append(address + 0.5, numbers), 1)  # No question has such a number.
        return address

    def once(self, make: Callable[[Self, Any], Any], source: Any) -> Any:
        """What a function makes of an object, the first time that it is asked."""
        if (key := (make, self.number(source))) not in self._made:
            self._made[key] = make(self, source)
        return self._made[key]

    def _numbered(self, key: Hashable, value: Any, values: list[Any]) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(values)
            values.append(value)
        return self._numbers[key]


def _makes_iterators(function: Any) -> bool:
    """Whether one that it gives is new, and not one that the user holds."""
    is_method = getattr(function, "name", None) in ("items", "elements")
    module = getattr(function, "__module__", None)
    return is_method or function is reversed or module in ("itertools", "numpy")
