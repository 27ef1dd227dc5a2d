"""Awkward little models, and their optima by trying every policy in exact rational arithmetic.

This shares no code with the solvers. The tests use it too.
"""

import itertools
import math
import random
from fractions import Fraction

import bellmark as bm

DISCOUNTS = [0, 0.5, 0.9, 0.999, 1 - 1e-7, 1, 1, 1, 1, 1]
REWARDS = [
    [0, 0, 0, 1],
    [0, 0, -1],
    [0, -1, 1],
    [0, -1, -2, 1],
    [-1, -2, -3, 0.5],
    [0.1 + 0.2, 0.3, -0.3, -0.1, 0],
    [-1e-9, -1e9, -1, 0, 1e-3],
    None,
]


def awkward_model(seed, discount=None):
    """Up to five states, with ties, free loops, traps, repeated successors and rare outcomes."""
    draw = random.Random(seed)
    size, menu = draw.randint(1, 5), draw.choice(REWARDS)
    scale, weights = (
        draw.choice([1, 1, 1, 1e-12, 1e12]),
        draw.choice([[1], [1, 2, 7], [1, 1, 1e-6], [1, 2, 1e-9]]),
    )
    is_certain, ends = draw.random() < 0.6, draw.choice([0, 1, 1, 2])

    def reward():
        return scale * (draw.choice(menu) if menu else draw.gauss(-0.5, 1))

    def row():
        shares, paid = [draw.choice(weights) for _ in range(draw.choice([1, 1, 2, 3]))], reward()
        return [
            (share / sum(shares), draw.randrange(size + ends), paid if is_certain else reward())
            for share in shares
        ]

    table = [[row() for _ in range(draw.randint(1, 3))] for _ in range(size)] + [[]] * ends
    return bm.MDP.from_function(
        lambda state, action: table[state][action],
        start=dict.fromkeys(range(len(table)), 1 / len(table)),
        actions=lambda state: range(len(table[state])),
        discount=draw.choice(DISCOUNTS) if discount is None else discount,
    )


def with_outlier(mdp, seed):
    """The same model with one more state, whose reward is up to 1e15 times the others'.

    It is unreachable, or reached only by a new action, "enter", that loses far more than is to be
    had. It may keep paying for ever, or lead back.
    """
    draw, outlier = random.Random(seed), len(mdp.states)
    live = [state for state in mdp.states if mdp.actions(state)]
    largest = max(abs(r) for s in live for a in mdp.actions(s) for *_, r in mdp.outcomes(s, a))
    reward = draw.choice([-1, -1, 1]) * (largest or 1) * draw.choice([1e12, 1e15])
    if draw.random() < 0.4 and (reward < 0 or mdp.discount < 1):
        onward, doors = outlier, draw.sample(live, draw.randint(0, len(live)) * (reward < 0))
    else:
        onward = draw.choice(live)
        doors = [onward] * draw.choice([0, 1, 1])
    toll = -3 * abs(reward) if reward > 0 or mdp.discount == 0 else 0

    def outcomes(state, action):
        if state == outlier:
            return [(1, onward, reward)]
        return [(1, outlier, toll)] if action == "enter" else mdp.outcomes(state, action)

    def actions(state):
        return [0] if state == outlier else mdp.actions(state) + ["enter"] * (state in doors)

    start = dict(enumerate([*mdp.start, 0]))
    return bm.MDP.from_function(outcomes, start=start, actions=actions, discount=mdp.discount)


def policies(mdp):
    """Every deterministic policy."""
    live = [state for state in mdp.states if mdp.actions(state)]
    for actions in itertools.product(*map(mdp.actions, live)):
        yield dict(zip(live, actions, strict=True))


def outcomes(mdp, state, action):
    """As fractions, with probabilities that sum to exactly 1."""
    listed = [(Fraction(p), after, Fraction(r)) for p, after, r in mdp.outcomes(state, action)]
    return [(p / sum(p for p, _, _ in listed), after, r) for p, after, r in listed]


class Chain:
    """One policy's rows. A terminal state is a free self-loop."""

    def __init__(self, rows):
        self.rows, self.states = rows, range(len(rows))
        self.rewards = [sum(p * r for p, _, r in row) for row in rows]
        self.stakes = [sum(p * abs(r) for p, _, r in row) for row in rows]
        self.reach = [{state} for state in self.states]
        for _, state in itertools.product(self.states, repeat=2):
            self.reach[state].update(*(self.reach[after] for _, after, _ in rows[state]))
        self.recurrent = [s for s in self.states if all(s in self.reach[t] for t in self.reach[s])]

    @classmethod
    def of(cls, mdp, policy):
        return cls(
            [outcomes(mdp, s, policy[s]) if s in policy else [(1, s, 0)] for s in mdp.states]
        )

    def replies(self):
        """Every chain that an adversary can make by picking one outcome in each state."""
        choices = ([[(1, after, reward)] for _, after, reward in row] for row in self.rows)
        return map(Chain, itertools.product(*choices))

    def totals(self, rewards, discount=1, known=()):
        """Solve v = rewards + discount P v, except that v = rewards at the known states."""
        rows = [
            [Fraction(s == t) for t in self.states] + [Fraction(rewards[s])] for s in self.states
        ]
        for state in set(self.states) - set(known):
            for p, after, _ in self.rows[state]:
                rows[state][after] -= Fraction(discount) * p
        for pivot in self.states:
            rows[pivot] = [entry / rows[pivot][pivot] for entry in rows[pivot]]
            for other in self.states:
                if other != pivot and (factor := rows[other][pivot]):
                    rows[other] = [
                        a - factor * b for a, b in zip(rows[other], rows[pivot], strict=True)
                    ]
        return [row[-1] for row in rows]

    def gains(self, rewards):
        homes, gains = {min(self.reach[s]) for s in self.recurrent}, [0] * len(self.rows)
        earned = self.totals([r * (s not in homes) for s, r in enumerate(rewards)], 1, homes)
        steps = self.totals([s not in homes for s in self.states], 1, homes)
        for home in homes:
            trip = rewards[home] + sum(p * earned[t] for p, t, _ in self.rows[home])
            gains[home] = Fraction(trip) / (1 + sum(p * steps[t] for p, t, _ in self.rows[home]))
        return self.totals(gains, 1, homes)

    def values(self, discount):
        """Infinite wherever a cycle that gains or loses may be reached; NaN for one that swings."""
        if discount < 1:
            return self.totals(self.rewards, discount)
        paid = [r * (s not in self.recurrent) for s, r in enumerate(self.rewards)]
        values, signs = self.totals(paid, 1, self.recurrent), {}
        if paying := [s for s in self.recurrent if _sign(self.rewards[s], self.stakes[s])]:
            gains, stakes = self.gains(self.rewards), self.gains(self.stakes)
            signs = {s: _sign(gains[s], stakes[s]) for s in paying}
        for state in self.states:
            if met := {signs[s] for s in self.reach[state] if s in signs}:
                values[state] = math.inf if 1 in met else -math.inf if -1 in met else math.nan
        return values


def _sign(amount, stakes):
    """As the solvers do, take what is within rounding of 0 for 0."""
    return 0 if abs(amount) <= stakes / 2**51 else 1 if amount > 0 else -1


def policy_values(mdp, policy, criterion, *, stakes=False):
    """With `stakes`, what the policy's rewards come to if none cancels another."""
    chain = Chain.of(mdp, policy)
    if stakes:
        chain = Chain([[(p, after, -abs(r)) for p, after, r in row] for row in chain.rows])
    if criterion == "average":
        return chain.gains(chain.rewards)
    if criterion == "total":
        return chain.values(mdp.discount)
    return _extremes(min, (reply.values(mdp.discount) for reply in chain.replies()))


def optimal_values(mdp, criterion):
    """The best of all policies, passing over those that swing."""
    return _extremes(max, (policy_values(mdp, policy, criterion) for policy in policies(mdp)))


def may_swing(mdp, criterion):
    chains = (Chain.of(mdp, policy) for policy in policies(mdp))
    if criterion == "worst-case":
        chains = (reply for chain in chains for reply in chain.replies())
    return any(value != value for chain in chains for value in chain.values(mdp.discount))


def horizon_values(mdp, horizon, plan=None, *, stakes=False):
    values = [0] * len(mdp.states)
    for step in reversed(range(horizon)):
        values = [
            max(
                (
                    sum(
                        p * ((abs(r) if stakes else r) + Fraction(mdp.discount) * values[t])
                        for p, t, r in outcomes(mdp, s, a)
                    )
                    for a in mdp.actions(s)
                    if plan is None or a == plan(s, step)
                ),
                default=0,
            )
            for s in mdp.states
        ]
    return values


def awkward_goal(mdp, seed):
    """Keywords for a target, which may be empty or hold states that have actions."""
    draw = random.Random(f"goal {seed}")
    roles = {s: draw.choice("tta" + "." * 12 if mdp.actions(s) else "tttta.") for s in mdp.states}
    target, avoid = ({s for s in roles if roles[s] == role} for role in "ta")
    return {"target": target, "avoid": avoid, "minimise": draw.random() < 0.5}


def target_values(mdp, policy, criterion, goal, *, stakes=False):
    """A policy's chance of reaching the target, or its total until then."""
    chain = Chain.of(mdp, {s: policy[s] for s in policy if s not in goal["target"] | goal["avoid"]})
    chances = chain.totals([s in goal["target"] for s in chain.states], 1, chain.recurrent)
    if criterion == "reach":
        return chances
    paid = chain.stakes if stakes else chain.rewards
    totals = chain.totals(paid, mdp.discount, chain.recurrent)
    return [total if p == 1 else -math.inf for total, p in zip(totals, chances, strict=True)]


def optimal_target_values(mdp, criterion, goal):
    tried = (target_values(mdp, policy, criterion, goal) for policy in policies(mdp))
    return _extremes(min if goal["minimise"] else max, tried)


def pays_to_postpone(mdp, goal, best):
    """Whether putting the target off for a while beats the best policy that heads there."""
    return any(
        sum(p * (r + Fraction(mdp.discount) * best[t]) for p, t, r in row) > best[state]
        for state in set(mdp.states) - goal["target"] - goal["avoid"]
        for row in (outcomes(mdp, state, action) for action in mdp.actions(state))
        if all(best[t] > -math.inf for _, t, _ in row)
    )


def bounded_chances(mdp, horizon, goal, plan=None):
    chances = [int(s in goal["target"]) for s in mdp.states]
    for step in reversed(range(horizon)):
        chances = [
            (min if goal["minimise"] else max)(
                (
                    sum(p * chances[t] for p, t, _ in outcomes(mdp, s, a))
                    for a in mdp.actions(s)
                    if s not in goal["target"] | goal["avoid"]
                    and (plan is None or a == plan(s, step))
                ),
                default=chances[s],
            )
            for s in mdp.states
        ]
    return chances


def errors(values, truth):
    return [
        0
        if value == exact
        else abs(Fraction(value) - exact)
        if math.isfinite(value - exact)
        else math.inf
        for value, exact in zip(values.values(), truth, strict=True)
    ]


def _extremes(pick, tried):
    by_state = zip(*tried, strict=True)
    return [pick((v for v in values if v == v), default=math.nan) for values in by_state]
