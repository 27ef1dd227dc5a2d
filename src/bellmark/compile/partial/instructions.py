"""What the machine can do. An instruction is four numbers: its operation, `out`, `a` and `b`.

Registers hold floats. A whole number is exact there up to 2**53, and the machine stops beyond.
"""

MOST_WHOLE = 2**53
HANDLE = 2.0**960  # Any other object is held as a multiple of this.
MOST_PARTS = 512  # Of a state, or of the arguments of a call.

# Register `out` becomes a function of registers `a` and `b`.
ADD, SUBTRACT, MULTIPLY, WHOLE_ADD, WHOLE_SUBTRACT, WHOLE_MULTIPLY = range(6)
LESS, AT_MOST, EQUAL, UNEQUAL, LESSER, GREATER, COPY = range(6, 13)
DIVIDE, QUOTIENT, REMAINDER, WHOLE_QUOTIENT, WHOLE_REMAINDER, POWER, WHOLE_POWER = range(13, 20)
AND, OR, XOR, ABSOLUTE, FLOOR, TRUNCATE, ROUND, AS_KEY = range(20, 28)
LOG, EXP, ROOT, SINE, COSINE = range(28, 33)
WITHIN = 33  # out = the index a, counted from the start of b items.

LOAD = 34  # out = memory[register a + b]. Memory holds tables and Python's answers.
READ = 35  # out = heap[register a + b]. The heap holds the lists whose lengths vary.
INDEX = 36  # out = a new array of the cells of the list that ends at a, and has b of them.
PEEK = 37  # out = the value in the dict slot a.
POKE = 38  # The dict slot a takes the value b.
BRANCH = 39  # Go to `out` if register a is not 0, and otherwise to b.
SWITCH = 40  # Go to `out` if registers a and b are equal, and otherwise where memory says.
CUT = 41  # A draw had the chance a of falling in a tail that was cut.
STATE = 42  # Begin the next state.
PAIR = 43  # Begin a pair, whose action has the number a.
END_PAIR = 44  # End it, unless a draw has values left.

# These take a list of b registers, which begins at operands[a].
ASK = 45  # out = where memory holds Python's answer to this call.
FIND = 46  # out = the number that memory holds under this key, or -1.
NEW = 47  # out = a copy of the registers on the heap.
SLOT = 48  # out = the slot of this dict and key.
UFUNC = 49  # out = the result of one of NumPy's loops.
JUMP = 50  # Go to `out`, after copying the list's first half to its second.
CHOOSE = 51  # Go on with out = 0, 1, ... below the first register. The others are still needed.
OUTCOME = 52  # A chance, a reward, and a state's entry, whose key is `out` words long.

UNEXPLORED = 0  # As the target of a branch. No branch leads to the first instruction.

# Registers with a fixed use. The current state's entry is copied to those from ENTRY on.
FORM, SERIAL, ENTRY = range(3)
FIRST_FREE = ENTRY + 2 * MOST_PARTS + 2
