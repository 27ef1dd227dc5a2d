"""What a function's bytecode, and that of the functions inside it, refers to."""

import dis
from collections.abc import Iterator
from types import CodeType


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def names_in(code: CodeType, *operations: str) -> list[str]:
    return sorted({step.argval for step in instructions(code) if step.opname in operations})
