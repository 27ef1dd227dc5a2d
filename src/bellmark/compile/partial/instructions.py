"""What the machine can do. An instruction is four numbers: its operation, `out`, `a` and `b`.

Registers hold floats. A whole number is exact there up to 2**53, and the machine stops beyond.
"""

MOST_WHOLE = 2**53
HANDLE = 2.0**960  # Any other object is held as a multiple of this.
MOST_PARTS = 512  # Of a state, or of the arguments of a call.
KEY_LENGTHS = 2 * MOST_PARTS  # A key's header is its length, plus a multiple of this.
SMALL_ACTIONS = 2**16

# Register `out` becomes a function of registers `a` and `b`.
ADD, SUBTRACT, MULTIPLY, WHOLE_ADD, WHOLE_SUBTRACT, WHOLE_MULTIPLY = range(6)
LESS, AT_MOST, EQUAL, UNEQUAL, LESSER, GREATER, COPY = range(6, 13)
DIVIDE, QUOTIENT, REMAINDER, WHOLE_QUOTIENT, WHOLE_REMAINDER, POWER, WHOLE_POWER = range(13, 20)
AND, OR, XOR, ABSOLUTE, FLOOR, TRUNCATE, ROUND, AS_KEY = range(20, 28)
LOG, EXP, ROOT, SINE, COSINE = range(28, 33)
WITHIN = 33  # out = the index a, counted from the start of b items.
BELOW = 34  # out = whether 0 <= a < b.

LOAD = 35  # out = memory[register a + b]. Memory holds tables and Python's answers.
READ = 36  # out = heap[register a + b]. The heap holds the lists whose lengths vary.
INDEX = 37  # out = a new array of the cells of the list that ends at a, and has b of them.
PICK = 38  # out = a whole number below a, at random.
PEEK = 39  # out = the value in the dict slot a.
POKE = 40  # The dict slot a takes the value b.
BRANCH = 41  # Go to `out` if register a is not 0, and otherwise to b.
SWITCH = 42  # Go to `out` if registers a and b are equal, and otherwise where memory says.
CUT = 43  # A draw had the chance a of falling in a tail that was cut.
STATE = 44  # Begin the next state.
PAIR = 45  # Begin a pair, whose action is a: see `actions`.
OUTCOME = 46  # Add one with the chance a and the reward b, whose next state has the number `out`.
NEXT_PATH = 47  # Go back to the last draw that has a value left, if any has.

# These take a list of b registers, which begins at operands[a] and is followed by END.
ASK = 48  # out = where memory holds Python's answer to this call.
FIND = 49  # out = the number that memory holds under this key, or -1.
NEW = 50  # out = a copy of the registers on the heap.
SLOT = 51  # out = the slot of this dict and key.
UFUNC = 52  # out = the result of one of NumPy's loops.
CHOOSE = 53  # Go on with out = 0, 1, ... below the first register. The others are still needed.
LOCATE = 54  # out = the number of a state. An END parts its key from the rest of its entry.
JUMP = 55  # Go to `out`, after copying the first register to the second, the third to the fourth...

UNEXPLORED = 0  # As the target of a branch. No branch leads to the first instruction.

# Registers with a fixed use. The current state's entry is copied to those from ENTRY on.
END, FORM, SERIAL, ENTRY = range(4)
FIRST_FREE = ENTRY + 2 * MOST_PARTS + 2
