"""The kernel that runs a program on one state after another, and lists their outcomes."""

import math
from typing import Any

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel, outlined
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.listing import add_outcome, locate, read_list
from bellmark.compile.partial.ufuncs import call_loop
from bellmark.compile.partial.workspace import Code, Machine, bits_of, number_of, unsigned
from bellmark.compile.pool import ABSENT, Pool, add, find, hash_of, mixed, shortened

# A draw in progress is on the heap: these, and then the registers that it will need again.
_EARLIER, _AT, _VALUE, _VALUES, _JUMPS, _HEADER = range(6)
_STRIDE = 2**20  # Jumps and paths between pauses, at which Ctrl-C is heard.


@lean_kernel
def run(code: Code, machine: Machine, known: Pool, found: Pool) -> int:
    """Run until Python is needed. States that are not `known` go to `found`, which may be it."""
    registers, counters, key, memory = machine.registers, machine.counters, machine.key, code.memory
    pc, jumps, status = unsigned(counters[w.PC]), 0, w.RUNNING
    while status == w.RUNNING:
        operation, out = code.instructions[pc, 0], code.instructions[pc, 1]
        a, b = code.instructions[pc, 2], code.instructions[pc, 3]
        following = unsigned(pc + unsigned(1))
        if operation == op.ADD:
            registers[out] = registers[a] + registers[b]
        elif operation == op.SUBTRACT:
            registers[out] = registers[a] - registers[b]
        elif operation == op.MULTIPLY:
            registers[out] = registers[a] * registers[b]
        elif operation == op.WHOLE_ADD:
            status = _set_whole(registers, out, registers[a] + registers[b])
        elif operation == op.WHOLE_SUBTRACT:
            status = _set_whole(registers, out, registers[a] - registers[b])
        elif operation == op.WHOLE_MULTIPLY:
            status = _set_whole(registers, out, registers[a] * registers[b] + 0.0)
        elif operation == op.LESS:
            registers[out] = registers[a] < registers[b]
        elif operation == op.AT_MOST:
            registers[out] = registers[a] <= registers[b]
        elif operation == op.EQUAL:
            registers[out] = registers[a] == registers[b]
        elif operation == op.UNEQUAL:
            registers[out] = registers[a] != registers[b]
        elif operation == op.LESSER:
            registers[out] = registers[b] if registers[b] < registers[a] else registers[a]
        elif operation == op.GREATER:
            registers[out] = registers[b] if registers[b] > registers[a] else registers[a]
        elif operation == op.COPY:
            registers[out] = registers[a]
        elif operation == op.WITHIN:
            registers[out] = index = registers[a] + (registers[b] if registers[a] < 0 else 0)
            status = w.RUNNING if 0 <= index < registers[b] else w.FAULT
        elif operation == op.BELOW:
            registers[out] = 0 <= registers[a] < registers[b]
        elif operation == op.LOAD:
            registers[out] = number_of(memory.words[unsigned(int(registers[a]) + b)])
        elif operation == op.READ:
            registers[out] = machine.heap[unsigned(int(registers[a]) + b)]
        elif operation == op.BRANCH:
            following = unsigned(out if registers[a] else b)
            status = w.UNEXPLORED if following == op.UNEXPLORED else w.RUNNING
        elif operation == op.SWITCH and out and bits_of(registers[a]) == bits_of(registers[b]):
            following = unsigned(out)
        elif operation == op.SWITCH:
            key[0], key[1] = ~np.int64(pc), bits_of(registers[a])
            entry = find(memory, key, 0, 2, hash_of(key, 0, 2))
            if entry == ABSENT:
                status = w.UNEXPLORED
            else:
                following = unsigned(memory.words[memory.first[entry] + 2])
        elif operation == op.PAIR:
            status = _begin_pair(machine, int(registers[a]))
        elif operation == op.LOCATE:
            registers[out] = state = locate(code.operands, a, machine, known, found)
            if state == ABSENT:
                status = w.FAULT if counters[w.IS_CLOSED] else w.STATES_FULL
        elif operation == op.OUTCOME:
            status = add_outcome(machine, registers[a], int(registers[out]), registers[b])
        elif operation == op.NEXT_PATH and jumps < _STRIDE:
            following, jumps = unsigned(_next_path(code, machine, following)), jumps + 1
            status = w.FAULT if counters[w.PATHS] >= counters[w.MAX_PATHS] else w.RUNNING
        elif operation == op.JUMP and jumps < _STRIDE:
            _move(code.operands, np.int64(a), machine)
            following, jumps = unsigned(out), jumps + 1
        elif operation == op.NEXT_PATH or operation == op.JUMP:
            status = w.PAUSED
        elif operation == op.STATE:
            status = _begin_state(machine, known)
        elif operation < op.LOAD:
            registers[out] = value = _calculate(operation, registers[a], registers[b])
            status = w.FAULT if math.isnan(value) else w.RUNNING
        elif operation < op.ASK:
            status = _use_heap(machine, operation, out, registers[a], registers[b])
        else:
            _, hashed = read_list(code.operands, a, machine, 0)
            if operation > op.FIND:
                status = _use_list(machine, operation, out, b, hashed, pc)
            else:
                status = _recall(machine, memory, operation, out, b, hashed)
        if status == w.RUNNING:
            pc = following
    counters[w.PC] = pc
    return status


@inlined
def _set_whole(registers: Floats, out: int, value: float) -> int:
    registers[out] = value
    return w.RUNNING if abs(value) < op.MOST_WHOLE else w.FAULT


@outlined
def _calculate(operation: int, x: float, y: float) -> float:
    """NaN wherever Python raises, NumPy warns, or a whole number is too large."""
    value, limit = math.nan, math.inf
    if operation == op.DIVIDE:
        return x / y if y else math.nan
    if operation == op.ABSOLUTE:
        return abs(x)
    if operation == op.AS_KEY:
        return x + 0.0 if abs(x) < op.HANDLE or math.isinf(x) else math.nan
    if operation == op.WHOLE_QUOTIENT and y:
        value = int(x) // int(y)
    elif operation == op.WHOLE_REMAINDER and y:
        value = int(x) % int(y)
    elif operation == op.QUOTIENT and y:
        value = x // y
    elif operation == op.REMAINDER and y:
        value = x % y
    elif operation == op.POWER:
        value = np.float64(x) ** y
    elif operation == op.WHOLE_POWER and y >= 0 and abs(np.float64(x) ** y) < 2.0**60:
        value, limit = int(x) ** int(y), op.MOST_WHOLE
    elif operation == op.AND:
        value, limit = int(x) & int(y), op.MOST_WHOLE
    elif operation == op.OR:
        value = int(x) | int(y)
    elif operation == op.XOR:
        value, limit = int(x) ^ int(y), op.MOST_WHOLE
    elif operation == op.FLOOR:
        value, limit = np.floor(x) + 0.0, op.MOST_WHOLE
    elif operation == op.TRUNCATE:
        value, limit = np.trunc(x) + 0.0, op.MOST_WHOLE
    elif operation == op.ROUND:
        value, limit = np.rint(x) + 0.0, op.MOST_WHOLE
    elif operation == op.LOG and x > 0:
        value = math.log(x)
    elif operation == op.EXP and x < 709.78:
        value = math.exp(x)
    elif operation == op.ROOT and x >= 0:
        value = math.sqrt(x)
    elif operation == op.SINE and abs(x) < math.inf:
        value = math.sin(x)
    elif operation == op.COSINE and abs(x) < math.inf:
        value = math.cos(x)
    return value if abs(value) < limit else math.nan


@inlined
def _recall(machine: Machine, memory: Pool, operation: int, out: int, count: int, code: int) -> int:
    entry = find(memory, machine.key, 0, count, code)
    if machine.counters[w.ANSWERED]:
        entry = add(memory, machine.key, 0, machine.counters[w.ANSWERED], code)
        machine.counters[w.ANSWERED] = 0
    if entry == ABSENT:
        machine.registers[out] = ABSENT
        return w.ASKING if operation == op.ASK else w.RUNNING
    address = memory.first[unsigned(entry)] + count
    is_asked = operation == op.ASK
    machine.registers[out] = address if is_asked else number_of(memory.words[unsigned(address)])
    return w.RUNNING


@inlined
def _move(operands: Indices, at: Any, machine: Machine) -> None:
    """Draws in progress must now restore their registers."""
    while operands[unsigned(at)] != op.END:
        machine.registers[operands[unsigned(at + 1)]] = machine.registers[operands[unsigned(at)]]
        at += 2
    if machine.counters[w.CHOICE] != ABSENT:
        machine.heap[machine.counters[w.CHOICE] + _JUMPS] = 1


@inlined
def _use_heap(machine: Machine, operation: int, out: int, x: float, y: float) -> int:
    heap, top = machine.heap, machine.counters[w.TOP]
    if operation == op.PEEK:
        machine.registers[out] = machine.dicts.words[int(x)]
    elif operation == op.POKE:
        machine.dicts.words[int(x)] = int(y)
    elif operation == op.PICK:
        machine.registers[op.SERIAL] += 1
        serial = bits_of(machine.registers[op.SERIAL])
        machine.registers[out] = shortened(mixed(mixed(serial, serial), serial)) % int(x)
    elif operation == op.CUT:
        machine.cut[0] += x
        machine.cut[1] = max(machine.cut[0], machine.cut[1])
    elif top + y > len(heap):
        return w.HEAP_FULL
    else:
        for at in range(top + int(y) - 1, top - 1, -1):
            heap[at], x = x, heap[int(x)]  # A cell begins with the address of the one before.
        machine.registers[out], machine.counters[w.TOP] = top, top + int(y)
    return w.RUNNING


@inlined
def _use_list(machine: Machine, operation: int, out: int, count: int, code: int, pc: int) -> int:
    registers, counters, key, heap = machine.registers, machine.counters, machine.key, machine.heap
    if operation == op.UFUNC:
        registers[out] = value = number_of(call_loop(key, count))
        return w.RUNNING if math.isfinite(value) else w.FAULT
    if operation == op.SLOT:
        key[count] = ABSENT
        entry = find(machine.dicts, key, 0, count, code)
        if entry == ABSENT:
            entry = add(machine.dicts, key, 0, count + 1, code)
        if entry == ABSENT:
            return w.DICTS_FULL
        registers[out] = machine.dicts.first[entry] + count
        return w.RUNNING
    top = counters[w.TOP]
    if top + _HEADER + count > len(heap):
        return w.HEAP_FULL
    registers[out] = top
    if operation == op.CHOOSE:
        heap[top + _EARLIER], heap[top + _AT] = counters[w.CHOICE], pc
        registers[out] = heap[top + _VALUE] = heap[top + _JUMPS] = 0
        counters[w.CHOICE], counters[w.DRAWS], top = top, counters[w.DRAWS] + 1, top + _HEADER
        heap[counters[w.CHOICE] + _VALUES] = number_of(key[0])
    for at in range(count):
        heap[unsigned(top + at)] = number_of(key[unsigned(at)])
    counters[w.TOP] = top + count
    return w.FAULT if counters[w.DRAWS] > counters[w.MAX_DRAWS] else w.RUNNING


@inlined
def _next_path(code: Code, machine: Machine, following: int) -> int:
    """Give the next instruction."""
    counters, heap, has_jumped = machine.counters, machine.heap, 0.0
    while counters[w.CHOICE] != ABSENT:
        choice = counters[w.CHOICE]
        has_jumped += heap[unsigned(choice + _JUMPS)]
        value = heap[unsigned(choice + _VALUE)] + 1
        if value < heap[unsigned(choice + _VALUES)]:
            pc = unsigned(int(heap[unsigned(choice + _AT)]))
            begin, count = code.instructions[pc, 2], code.instructions[pc, 3]
            if has_jumped:  # Only code that has run twice can have changed them.
                heap[choice + _JUMPS] = 1
                for at in range(count):
                    saved = heap[unsigned(choice + _HEADER + at)]
                    machine.registers[code.operands[unsigned(begin + at)]] = saved
            machine.registers[code.instructions[pc, 1]] = heap[unsigned(choice + _VALUE)] = value
            counters[w.TOP], counters[w.PATHS] = choice + _HEADER + count, counters[w.PATHS] + 1
            return unsigned(pc + unsigned(1))
        counters[w.CHOICE], counters[w.DRAWS] = int(heap[choice + _EARLIER]), counters[w.DRAWS] - 1
    counters[w.TOP] = counters[w.PAIR_TOP]
    return following


@inlined
def _begin_state(machine: Machine, known: Pool) -> int:
    counters, done = machine.counters, machine.counters[w.STATES] + 1
    state, work = counters[w.BEGIN] + done, done + counters[w.PAIRS] + counters[w.OUTCOMES]
    counters[w.STATES], machine.rows.first_pair[done] = done, counters[w.PAIRS]
    if state >= min(counters[w.END], known.used[0]) or work >= counters[w.ENOUGH]:
        machine.rows.first_outcome[counters[w.PAIRS]] = counters[w.OUTCOMES]
        return w.DONE
    begin, end = known.first[state], known.first[state + 1]
    for at in range(end - begin):
        machine.registers[unsigned(op.ENTRY + at)] = number_of(known.words[unsigned(begin + at)])
    machine.registers[op.FORM], counters[w.TOP] = number_of(known.words[end - 1]), 0
    return w.RUNNING


@inlined
def _begin_pair(machine: Machine, action: int) -> int:
    counters, rows = machine.counters, machine.rows
    pair = counters[w.PAIRS]
    if pair + 1 >= len(rows.action):
        return w.ROWS_FULL
    rows.action[unsigned(pair)], counters[w.PAIRS] = action, pair + 1
    rows.first_outcome[unsigned(pair)] = counters[w.ROW] = counters[w.OUTCOMES]
    counters[w.PAIR_TOP], counters[w.PATHS], machine.cut[0] = counters[w.TOP], 0, 0
    if machine.dicts.used[0]:
        machine.dicts.used[0] = 0
        for slot in range(len(machine.dicts.slots)):
            machine.dicts.slots[slot] = 0
    return w.RUNNING
