"""The kernel that runs a program on one state after another, and lists their outcomes."""

import math
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel, outlined
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.ufuncs import call_loop
from bellmark.compile.pool import ABSENT, Pool, add, find, hash_of, mixed

# Why `run` returns. It can go on after any but a FAULT, once Python has seen to it.
RUNNING, DONE, PAUSED, UNEXPLORED, ASKING, FAULT = range(6)
ROWS_FULL, STATES_FULL, HEAP_FULL, DICTS_FULL, MERGING_FULL = range(6, 11)

# What a machine counts. It expands the states from BEGIN to END, or until it has ENOUGH rows.
PC, BEGIN, END, ENOUGH, STATES, PAIRS, OUTCOMES, ROW, TOP, PAIR_TOP = range(10)
CHOICE, DRAWS, PATHS, MAX_DRAWS, MAX_PATHS, MAX_ROW, IS_CLOSED, OFFSET = range(10, 18)
COUNTERS = 18

# A draw in progress is on the heap: these, and then the registers that it will need again.
_EARLIER, _AT, _VALUE, _VALUES, _JUMPS, _HEADER = range(6)
_STRIDE = 2**21  # Jumps and paths between pauses, at which Ctrl-C is heard.

unsigned: Any = np.uint64  # An index that need not be checked for counting from the end.


class Code(NamedTuple):
    instructions: Indices  # A row for each.
    operands: Indices
    memory: Pool


class Rows(NamedTuple):
    first_pair: Indices
    action: Indices
    first_outcome: Indices
    successor: Indices
    probability: Floats
    reward: Floats

    @property
    def work(self) -> int:
        return len(self.first_pair) + len(self.action) + len(self.successor)


class Machine(NamedTuple):
    """All that one thread changes."""

    registers: Floats
    counters: Counts
    key: Counts  # The bits of an instruction's list of registers.
    heap: Floats
    dicts: Pool
    merging: Counts  # A hash table of the current pair's outcomes.
    last_use: Counts  # For each action, the latest pair that took it.
    cut: Floats  # The current pair's chance of a cut tail, and the greatest so far.
    rows: Rows


@lean_kernel
def run(code: Code, machine: Machine, known: Pool, found: Pool) -> int:
    """Run until Python is needed. States that are not `known` go to `found`, which may be it."""
    registers, counters, key, memory = machine.registers, machine.counters, machine.key, code.memory
    pc, jumps, status = unsigned(counters[PC]), 0, RUNNING
    while status == RUNNING:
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
            status = RUNNING if 0 <= index < registers[b] else FAULT
        elif operation == op.LOAD:
            registers[out] = _number(memory.words[unsigned(int(registers[a]) + b)])
        elif operation == op.READ:
            registers[out] = machine.heap[unsigned(int(registers[a]) + b)]
        elif operation == op.BRANCH:
            following = unsigned(out if registers[a] else b)
            status = UNEXPLORED if following == op.UNEXPLORED else RUNNING
        elif operation == op.SWITCH and out and _bits(registers[a]) == _bits(registers[b]):
            following = unsigned(out)
        elif operation == op.SWITCH:
            key[0], key[1] = ~np.int64(pc), _bits(registers[a])
            entry = find(memory, key, 0, 2, hash_of(key, 0, 2))
            if entry == ABSENT:
                status = UNEXPLORED
            else:
                following = unsigned(memory.words[memory.first[entry] + 2])
        elif operation == op.PAIR:
            status = _begin_pair(machine, int(registers[a]))
        elif operation == op.END_PAIR:
            jumps += _STRIDE >> 20
            following = unsigned(_next_path(code, machine, following))
            status = FAULT if counters[PATHS] >= counters[MAX_PATHS] else RUNNING
        elif operation == op.JUMP:
            _move(code.operands, a, b // 2, machine)
            following, jumps = unsigned(out), jumps + 1
        elif operation == op.STATE:
            status = _begin_state(machine, known)
        elif operation < op.LOAD:
            registers[out] = value = _calculate(operation, registers[a], registers[b])
            status = FAULT if math.isnan(value) else RUNNING
        elif operation < op.ASK:
            status = _use_heap(machine, operation, out, registers[a], registers[b])
        else:
            for at in range(b):
                key[unsigned(at)] = _bits(registers[code.operands[unsigned(a + at)]])
            if operation >= op.OUTCOME:
                status = _add_outcome(machine, known, found, out, b, operation == op.PATH)
            elif operation != op.ASK:
                status = _use_list(machine, operation, out, b, pc)
            else:
                entry = find(memory, key, 0, b, hash_of(key, 0, b))
                status = ASKING if entry == ABSENT else RUNNING
                registers[out] = memory.first[entry] + b
        if status == RUNNING:
            pc = following
            status = PAUSED if jumps > _STRIDE else RUNNING
    counters[PC] = pc
    return status


@inlined
def _bits(number: float) -> int:
    return np.float64(number).view(np.int64)  # type: ignore[return-value]


@inlined
def _number(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@inlined
def _set_whole(registers: Floats, out: int, value: float) -> int:
    registers[out] = value
    return RUNNING if abs(value) < op.MOST_WHOLE else FAULT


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
def _move(operands: Indices, begin: int, count: int, machine: Machine) -> None:
    """Copy registers as if all at once. Draws in progress must now restore theirs."""
    for at in range(count):
        machine.key[unsigned(at)] = _bits(machine.registers[operands[unsigned(begin + at)]])
    for at in range(count):
        machine.registers[operands[unsigned(begin + count + at)]] = _number(machine.key[at])
    if machine.counters[CHOICE] != ABSENT:
        machine.heap[machine.counters[CHOICE] + _JUMPS] = 1


@inlined
def _use_heap(machine: Machine, operation: int, out: int, x: float, y: float) -> int:
    heap, top = machine.heap, machine.counters[TOP]
    if operation == op.PEEK:
        machine.registers[out] = machine.dicts.words[int(x)]
    elif operation == op.POKE:
        machine.dicts.words[int(x)] = int(y)
    elif operation == op.CUT:
        machine.cut[0] += x
        machine.cut[1] = max(machine.cut[0], machine.cut[1])
    elif top + y > len(heap):
        return HEAP_FULL
    else:
        for at in range(top + int(y) - 1, top - 1, -1):
            heap[at], x = x, heap[int(x)]  # A cell begins with the address of the one before.
        machine.registers[out], machine.counters[TOP] = top, top + int(y)
    return RUNNING


@inlined
def _use_list(machine: Machine, operation: int, out: int, count: int, pc: int) -> int:
    registers, counters, key, heap = machine.registers, machine.counters, machine.key, machine.heap
    if operation == op.UFUNC:
        registers[out] = value = _number(call_loop(key, count))
        return RUNNING if math.isfinite(value) else FAULT
    if operation == op.SLOT:
        code, key[count] = hash_of(key, 0, count), ABSENT
        entry = find(machine.dicts, key, 0, count, code)
        if entry == ABSENT:
            entry = add(machine.dicts, key, 0, count + 1, code)
        if entry == ABSENT:
            return DICTS_FULL
        registers[out] = machine.dicts.first[entry] + count
        return RUNNING
    top = counters[TOP]
    if top + _HEADER + count > len(heap):
        return HEAP_FULL
    registers[out] = top
    if operation == op.CHOOSE:
        heap[top + _EARLIER], heap[top + _AT] = counters[CHOICE], pc
        registers[out] = heap[top + _VALUE] = heap[top + _JUMPS] = 0
        counters[CHOICE], counters[DRAWS], top = top, counters[DRAWS] + 1, top + _HEADER
        heap[counters[CHOICE] + _VALUES] = _number(key[0])
    for at in range(count):
        heap[unsigned(top + at)] = _number(key[unsigned(at)])
    counters[TOP] = top + count
    return FAULT if counters[DRAWS] > counters[MAX_DRAWS] else RUNNING


@inlined
def _next_path(code: Code, machine: Machine, following: int) -> int:
    """Go back to the last draw that has a value left, if any has. Give the next instruction."""
    counters, heap, has_jumped = machine.counters, machine.heap, 0.0
    while counters[CHOICE] != ABSENT:
        choice = counters[CHOICE]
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
            counters[TOP], counters[PATHS] = choice + _HEADER + count, counters[PATHS] + 1
            return unsigned(pc + unsigned(1))
        counters[CHOICE], counters[DRAWS] = int(heap[choice + _EARLIER]), counters[DRAWS] - 1
    counters[TOP] = counters[PAIR_TOP]
    return following


@inlined
def _begin_state(machine: Machine, known: Pool) -> int:
    counters, rows = machine.counters, machine.rows
    done = counters[STATES] = counters[STATES] + 1
    rows.first_pair[done] = counters[PAIRS]
    rows.first_outcome[counters[PAIRS]] = counters[OUTCOMES]
    state, work = counters[BEGIN] + done, done + counters[PAIRS] + counters[OUTCOMES]
    if state >= min(counters[END], known.used[0]) or work >= counters[ENOUGH]:
        return DONE
    begin, end = known.first[state], known.first[state + 1]
    for at in range(end - begin):
        machine.registers[unsigned(op.ENTRY + at)] = _number(known.words[unsigned(begin + at)])
    machine.registers[op.FORM], counters[TOP] = _number(known.words[end - 1]), 0
    return RUNNING


@inlined
def _begin_pair(machine: Machine, action: int) -> int:
    counters, rows = machine.counters, machine.rows
    pair, last = counters[PAIRS], machine.last_use[action]
    if pair + 1 >= len(rows.action):
        return ROWS_FULL
    if rows.first_pair[counters[STATES]] <= last < pair and rows.action[last] == action:
        return FAULT
    machine.last_use[action], rows.action[pair], counters[PAIRS] = pair, action, pair + 1
    rows.first_outcome[pair] = counters[ROW] = counters[OUTCOMES]
    counters[PAIR_TOP], counters[PATHS], machine.cut[0] = counters[TOP], 0, 0
    if machine.dicts.used[0]:
        machine.dicts.used[0] = 0
        for slot in range(len(machine.dicts.slots)):
            machine.dicts.slots[slot] = 0
    return RUNNING


@inlined
def _add_outcome(
    machine: Machine, known: Pool, found: Pool, length: int, count: int, merges: bool
) -> int:
    counters, rows, key = machine.counters, machine.rows, machine.key
    chance, reward, outcome = _number(key[0]), _number(key[1]), counters[OUTCOMES]
    if outcome == len(rows.successor):
        return ROWS_FULL
    if outcome - counters[ROW] >= counters[MAX_ROW]:
        return FAULT
    if merges and not chance:  # It was too small for a float.
        return RUNNING
    code = hash_of(key, 2, length)
    successor = find(known, key, 2, length, code)
    if successor == ABSENT:
        if counters[IS_CLOSED]:
            return FAULT
        successor = find(found, key, 2, length, code) if counters[OFFSET] else ABSENT
        if successor == ABSENT:
            successor = add(found, key, 2, count - 2, code)
        if successor == ABSENT:
            return STATES_FULL
        successor += counters[OFFSET]
    if merges:
        table = machine.merging
        if 4 * (outcome - counters[ROW]) > len(table):
            return MERGING_FULL
        slot = mixed(np.int64(code), _bits(reward + 0.0)) >> 40  # type: ignore[arg-type]
        while table[unsigned(slot & (len(table) - 1))] >= counters[ROW]:
            earlier = unsigned(table[unsigned(slot & (len(table) - 1))])
            if rows.successor[earlier] == successor and rows.reward[earlier] == reward:
                rows.probability[earlier] += chance
                return RUNNING
            slot += 1
        table[unsigned(slot & (len(table) - 1))] = outcome
    at, counters[OUTCOMES] = unsigned(outcome), outcome + 1
    rows.successor[at], rows.probability[at], rows.reward[at] = successor, chance, reward
    return RUNNING
