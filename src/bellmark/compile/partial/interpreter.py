"""Run bytecode on variables, and emit the instructions that it comes to."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import syntax
from bellmark.compile.partial.calls import Caller, Entry
from bellmark.compile.partial.joins import Joins
from bellmark.compile.partial.program import Place, Program
from bellmark.compile.partial.sequences import next_item
from bellmark.compile.partial.trace import Trace, Undecided
from bellmark.compile.partial.values import (
    NULL,
    NUMBERS,
    Call,
    Closure,
    Cursor,
    Flattened,
    Frame,
    List,
    is_tuple,
    kind_of,
    rebuilt,
)

MOST_STEPS = 100_000  # Between one branch and the next.
MOST_FRAMES = 60


class Branch(NamedTuple):
    """Where the interpreter stopped, so that it can go on each way that the machine takes."""

    undecided: Undecided
    frames: Flattened
    facts: dict[Hashable, Any]


class Interpreter:
    """Each kind of step in `bytecode` is a method."""

    def __init__(self, call: Call) -> None:
        self.program = Program()
        self._caller, self._joins = Caller(), Joins()
        self._branches: dict[int, Branch] = {}
        self._first_call = call
        self.trace = Trace(self.program, [], {})
        self._has_branched = False

    def begin(self) -> None:
        self.trace.emit(op.STATE)
        self.trace.frames.append(self._caller.result(self.trace, self._first_call).frame)
        self._run()

    def explore(self, pc: int, number: float) -> None:
        """Compile what follows a branch, now that the machine has found this number there."""
        program, (undecided, frames, facts) = self.program, self._branches[pc]
        target, instruction = len(program.places), program.code.instructions[pc]
        if undecided.wants_truth:
            instruction[1 if number else 3] = target
        elif instruction[1] == op.UNEXPLORED:
            instruction[1], instruction[3] = target, program.register(number)
        else:
            words = np.array([~pc, 0, target])
            words[1:2].view(float)[0] = number
            program.remember(words.view(float), 2)
        self.trace = trace = Trace(program, [], dict(facts))
        trace.learn(undecided, number)
        trace.frames = list(rebuilt(frames.form, map(trace.known, frames.leaves)))
        self._has_branched = True
        self._run()

    @property
    def place(self) -> Place | None:
        return self.trace.place()

    def _run(self) -> None:
        trace = self.trace
        for count in range(MOST_STEPS):
            if not trace.frames:
                return trace.emit(op.JUMP, 0, *self.program.listed([]))  # To the next state.
            routine, at = trace.frames[-1].tag
            if self._has_branched and count and at in routine.joins:  # The first is a second try.
                self._has_branched = False
                if self._joins.arrive(trace):
                    return None
            frame = self._frame = trace.frames[-1]
            before, (name, argument, _) = frame.parts.copy(), routine.steps[at]
            frame.tag = routine, at + 1
            try:
                getattr(self, f"_{name}")(frame.parts, argument)
            except Undecided as undecided:
                pc, register = len(self.program.places), undecided.variable.register
                trace.emit(op.BRANCH if undecided.wants_truth else op.SWITCH, a=register)
                frame.tag, frame.parts = (routine, at), before
                self._branches[pc] = Branch(undecided, trace.snapshot(), trace.facts)
                return None
        raise CompileError("it does too much work that does not depend on the state")

    def _go_to(self, at: int) -> None:
        self._frame.tag = self._frame.tag[0], at

    def _make(self, stack: list[Any], call: Call) -> None:
        result = self._caller.result(self.trace, call)
        if type(result) is Entry:
            self._step_into(result.frame)
        else:
            stack.append(result)

    def _step_into(self, frame: Frame) -> None:
        if len(self.trace.frames) == MOST_FRAMES or frame in self.trace.frames:
            raise CompileError("its calls go too deep")
        self.trace.frames.append(frame)

    def _constant(self, stack: list[Any], value: Any) -> None:
        stack.append(value)

    def _peek(self, stack: list[Any], slot: int) -> None:
        stack.append(stack[slot])

    def _load(self, stack: list[Any], slot: int) -> None:
        if stack[slot] is NULL:
            raise NameError
        stack.append(stack[slot])

    def _store(self, stack: list[Any], slot: int) -> None:
        stack[slot] = stack.pop()

    def _load_global(self, stack: list[Any], name: str) -> None:
        stack.append(self._frame.tag[0].global_value(name))

    def _pop(self, stack: list[Any], _: None) -> None:
        stack.pop()

    def _copy(self, stack: list[Any], depth: int) -> None:
        stack.append(stack[-depth])

    def _swap(self, stack: list[Any], depth: int) -> None:
        stack[-1], stack[-depth] = stack[-depth], stack[-1]

    def _spread(self, stack: list[Any], counts: tuple[int, int | None]) -> None:
        members, (before, after) = list(stack.pop()), counts
        if after is not None and len(members) >= before + after:
            starred = slice(before, len(members) - after)
            members[starred] = [List(List.FIXED, members[starred])]
        elif after is not None or len(members) != before:
            raise ValueError("the wrong number of values to unpack")
        stack += reversed(members)

    def _jump(self, stack: list[Any], target: int) -> None:
        self._go_to(target)

    def _jump_if(self, stack: list[Any], target: int, *, truth: bool = True) -> None:
        if kind_of(value := stack.pop()) not in NUMBERS:
            self._try_again(stack, bool, value)
        elif self.trace.decide(value) is truth:
            self._go_to(target)

    def _jump_unless(self, stack: list[Any], target: int) -> None:
        self._jump_if(stack, target, truth=False)

    def _try_again(self, stack: list[Any], convert: Any, value: Any) -> None:
        """Take the same step again, on a function of the value."""
        self._go_to(self._frame.tag[1] - 1)
        self._make(stack, Call(convert, (value,)))

    def _apply(self, stack: list[Any], function_and_count: tuple[Any, int]) -> None:
        function, count = function_and_count
        self._make(stack, Call(function, _taken(stack, count)))

    def _call(self, stack: list[Any], count: int) -> None:
        names = stack.pop()
        function, *arguments = (part for part in _taken(stack, count + 2) if part is not NULL)
        keywords = dict(zip(names, _taken(arguments, len(names)), strict=True))
        self._make(stack, Call(function, tuple(arguments), keywords))

    def _call_with_stars(self, stack: list[Any], _: None) -> None:
        *callee, arguments, keywords = _taken(stack, 4)
        (function,) = (part for part in callee if part is not NULL)
        if keywords is NULL:
            keywords = syntax.new_dict(self.trace)
        if is_tuple(arguments):
            self.trace.unspill(keywords)
            named = {self.trace.pin(name): value for name, value in keywords.parts}
            self._make(stack, Call(function, tuple(arguments), named))
        else:
            self._make(stack, Call(syntax.call_with_stars, (function, arguments, keywords)))

    def _new_function(self, stack: list[Any], _: None) -> None:
        routine = self._caller.routine(stack.pop(), self._frame.tag[0].scope)
        stack.append(Closure(routine, [None, None]))

    def _equip_function(self, stack: list[Any], flag: int) -> None:
        value, function = _taken(stack, 2)
        if flag in (1, 2):
            function.parts[flag - 1] = value
        elif flag == 8:
            function.parts += value
        stack.append(function)

    def _advance(self, stack: list[Any], target: int, *, leaves: tuple[None, ...] = ()) -> None:
        items = stack[-1]
        if type(items) is Frame and items.parts:
            self._step_into(items)
            self._go_to(self._frame.tag[1] - 1)  # The generator may end without an item.
            items.parts.append(None)
        elif type(items) is Cursor and (member := next_item(self.trace, items)):
            stack += member
        elif type(items) in (Frame, Cursor):
            stack[-1:] = leaves
            self._go_to(target)
        else:
            self._try_again(stack, iter, stack.pop())

    def _advance_or_none(self, stack: list[Any], target: int) -> None:
        self._advance(stack, target, leaves=(None,))

    def _suspend(self, stack: list[Any], _: None) -> None:
        self.trace.frames.pop()
        self._frame = self.trace.frames[-1]
        self._frame.parts.append(stack.pop())
        self._go_to(self._frame.tag[1] + 1)

    def _leave(self, stack: list[Any], _: None) -> None:
        routine, value = self._frame.tag[0], stack.pop()
        if routine.is_generator and value is not None:
            raise CompileError("a generator returns a value")
        self.trace.frames.pop()
        self._frame.tag, self._frame.parts = (routine, 0), []
        if self.trace.frames and not routine.is_generator:
            self.trace.frames[-1].parts.append(value)

    def _refuse(self, stack: list[Any], reason: str) -> None:
        raise CompileError(reason)


def _taken(stack: list[Any], count: int) -> tuple[Any, ...]:
    taken = tuple(stack[len(stack) - count :])
    del stack[len(stack) - count :]
    return taken
