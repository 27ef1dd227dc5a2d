"""Random model functions, on which compiled and plain builds must agree to the last bit."""

import random
import warnings

import numpy as np

import bellmark as bm
from bellmark.base.errors import NotCompiledWarning

PREAMBLE = """
import bisect, collections, itertools, math
import numpy as np
from scipy import special, stats
GRID, COUNTS = np.linspace(-2, 3, 7), np.arange(12).reshape(3, 4) % 5
PRICES, NAMES = {"a": 1.5, "b": 2, "c": np.float64(0.3)}, ["a", "b", "c"]
LONG, POISSON = [n * n % 7 for n in range(40)], stats.poisson(0.3)
Pair = collections.namedtuple("Pair", "left right")
def helper(x, y=2, *rest, scale=1):
    return (x if x > y else y - len(rest)) * scale
def steps(count):
    for at in range(count):
        if at != 1:
            yield at
    yield from (7, 8)
"""
WHOLES = """
    {i} + {i}; {i} - {i}; {i} * {i} % 11; {i} // {p}; {i} % -{p}; -{i}; ~{i}; abs({i}); {i} & {i}
    {i} | {i}; {i} ^ {i}; {i} >> {p}; {p} << {p}; {p} ** ({i} % 3); min({i}, {i})
    max({i}, {i}, {i}); int({f}); round({f}); math.floor({f}); math.ceil({f}); {i} if {b} else {i}
    {b} + {i}; len({l}); sum({l}); max({l}, default=0); min({l} + [3], key=abs); ({l} + [1])[-1]
    LONG[{i} % 40]; COUNTS[{i} % 3][{i} % 4]; COUNTS[{i} % 3, -1]; helper({i}, scale={i})
    helper({i}, {i}, 0); {l}.count({i}); len(set({l})); sum(steps({p})); NAMES.index({s})
    d.get({i}, 0); len(d); Pair({i}, right={i})._replace(left={i}).right
    int(np.searchsorted(GRID, {f})); divmod({i}, {p})[1]; bisect.bisect(GRID, {f})
    np.sum(np.array([{i}, {i}]) * {i}); np.clip({i}, -1, 3); {i} or {i}
    np.maximum(np.array({l} + [0]) - 1, 0).max(); next((v for v in {l} if v > 1), 0); len({s} + "!")
    sum(v * w for v, w in zip({l}, itertools.count())); sum(k * v for k, v in d.items())
    {{{s}: {i}}}.get({s}, 2)
"""
FLOATS = """
    {f} + {f}; {f} - {i}; {f} * {f} % 5; {i} / {p}; {f} // {p}; -{f}; abs({f}); min({f}, {f})
    max({i}, {f}); round({f}, 1); np.round({f}, 2); math.exp({f} % 3); math.log(abs({f}) + 1)
    math.sqrt(abs({f})); np.exp({f} % 2); np.log1p(abs({f})); special.expit({f}); abs({f}) ** 0.7
    ({f} % 4) ** 2; np.power(abs({f}), 0.3); GRID[{i} % 7]; PRICES[{s}]; float({i})
    {f} if {b} else {i}; sum(v / 3 for v in {l}); np.clip({f}, 0, 2); np.dot([0.5, 2], ({i}, {i}))
    math.sin({f}); (np.array([{f}, {i}, 1]) / {p}).sum(); POISSON.cdf({i} % 2); math.tanh({i})
    np.minimum({f}, {i})
"""
TRUTHS = """
    {i} < {i}; {f} >= {i}; {i} == {i}; {s} != {s}; not {i}; {b} and {b}; {b} or {b}; {i} in {l}
    0 <= {i} < 3; ({i}, {s}) == ({i}, "a"); any(v > 2 for v in {l}); all({l}); {i} in d; {l} == {l}
    {i} in range({i}, 5, 2); isinstance({f}, float); {s} in "ab"; ({i}, {i}) < ({i}, 1); bool({l})
"""
LISTS = """
    [{i}, {i}]; {l} + [{i}]; {l}[1:]; {l}[: {i} % 3]; [v + {i} for v in {l}]; sorted({l}); list(d)
    [v for v in range({p} + 2) if v != {i}]; [{i}] * ({i} % 3); list(reversed({l}))
    list(steps({p})); [v for v in LONG[:9] if v < {i}]; sorted({l}, key=lambda v: -v % 3)
    list(itertools.accumulate({l}))
"""
WORDS = 'NAMES[{i} % 3]; {s} if {b} else {s}; max({s}, {s}); f"{{name}}"; "abc"[{i} % 3]'
STATEMENTS = """
    x = {i} % 9; y += {i} % 3; z = {f} % 7; name = {s}; x, y = y, x; items = {l}[:5]
    items.append({i} % 5); d[{i} % 6] = {i} % 5; d[x] = d.get(x, 0) + 1; items += [x]; items.sort()
    *items, x = items + [y]; items[:1] = [{i} % 4]; items and items.pop()
"""
DRAWS = """
    x = draw([0, 1, {i} % 4]); y = draw(range({p}))
    name = draw({{"a": 0.25, name: 0.75}} if name != "a" else NAMES)
    x += draw({{0: 0.5, 1: 0, 2: 0.5}}); z = draw((0.5, 1, np.float64(2)))
    x = draw({{1: (q := 1 / {p}), 3: 1 - q}}); y = min(draw(POISSON), 2); items.append(draw([1, 2]))
"""
HEADS = "if {b}:; if {b}:; for _ in range({p}):; for x in tuple({l}):; for y in LONG[:17]:"
ACTIONS = """
    range(x % 3 + 1); [0, 1]; [a for a in range(7) if a != x + y]; {{y, 2}}; np.arange(y + 1)
"""
LEAVES = {
    "i": ["x", "y", "action", "0", "1", "3", "-2", "np.int64(2)"],
    "f": ["z", "0.25", "x", "-1.5", "np.float64(0.1)"],
    "b": ["x > y", "action == 0", "True"],
    "l": ["items", "[x, y]", "[]"],
    "s": ["name", '"b"'],
}
FORMS = {"i": WHOLES, "f": FLOATS, "b": TRUTHS, "l": LISTS, "s": WORDS}


class Writer:
    def __init__(self, seed):
        self.rng, self.is_step, self.draws = random.Random(seed), seed % 2 == 1, 0

    def filled(self, forms, depth):
        """One of some forms, with an expression for each of its fields."""
        writer = self

        class Fields(dict):
            def __missing__(self, kind):
                return f"({writer.expression(kind, depth)})"

        choices = [form.strip() for line in forms.strip().splitlines() for form in line.split(";")]
        return self.rng.choice(choices).format_map(Fields())

    def expression(self, kind, depth):
        if kind == "p":
            return f"int({self.expression('i', depth)}) % 3 + 1"
        if depth == 0 or self.rng.random() < 0.25:
            return self.rng.choice(LEAVES[kind])
        return self.filled(FORMS[kind], depth - 1)

    def block(self, depth, *, in_loop=False):
        for _ in range(self.rng.randint(1, 4)):
            chance = self.rng.random()
            if depth and chance < 0.35:
                yield (head := self.filled(HEADS, 1))
                inner = self.block(depth - 1, in_loop=in_loop or head.startswith("for"))
                yield from (f"    {line}" for line in inner)
                if head.startswith("for") and self.rng.random() < 0.5:
                    yield "    " + self.filled("if {b}: break; if {b}: continue", 1)
            elif self.is_step and not in_loop and chance > 0.7 and self.draws < 3:
                self.draws += 1
                yield self.filled(DRAWS, 1)
            else:
                yield self.filled(STATEMENTS, 2)

    def source(self):
        body = ["(x, y), z, name = state", "items, d = [x], {}", *self.block(2), *self.block(1)]
        state = "((x % 4, y % 3), round(z % 2, 0), name)"
        if self.is_step:
            body.append(self.filled(f"return {state}, {{f}}", 3))
        else:
            ways = "[(1 / 2 / len(ways), ((v % 4, y % 3), z % 2 // 1, name), {f}) for v in ways]"
            form = f"return {ways} + [(0.5, {state}, {{i}})]"
            body += [self.filled("ways = {l}[:6] + [x + action]", 2), self.filled(form, 2)]
        return "\n".join(
            [
                PREAMBLE,
                f"def function(state, action{', draw' * self.is_step}):",
                *(f"    {line}" for line in body),
                "def actions(state):\n    x, y = state[0]",
                f"    return {self.filled(ACTIONS, 0)}",
            ]
        )


def contents(mdp):
    """All that there is to a model, with the types of its labels."""
    arrays = mdp.pairs.first, mdp.pairs.action, *mdp.transitions, mdp.start
    labels = repr([*mdp.states, *mdp.pairs.actions])
    return labels, [array.tobytes() for array in arrays], getattr(mdp, "tail_cut", 0), mdp.doubt


def built(seed, compiled):
    """A random model's contents, or its fault."""
    writer, scope = Writer(seed), {"__name__": "program"}
    exec(writer.source(), scope)
    build = bm.MDP.from_step if writer.is_step else bm.MDP.from_function
    start = {((x, y), 0.5 * y, "abc"[x % 3]): 1 / 6 for x in range(3) for y in range(2)}
    try:
        with np.errstate(all="ignore"):
            options = {"actions": scope["actions"], "discount": 0.9, "compiled": compiled}
            return contents(build(scope["function"], start=start, **options))
    except Exception as fault:
        return repr(fault)


def compare(seed):
    """Whether the two builds agree, and the note if the function was not compiled."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", NotCompiledWarning)
        agrees = built(seed, True) == built(seed, False)
    return agrees, str(notes[0].message) if notes else None
