"""Ten models, each in a style of its own."""

import itertools
import math
from collections import Counter, namedtuple
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache

import numpy as np
from scipy import stats
from scipy.stats import binom, poisson

import bellmark as bm


def card_game(suits=4, top=9, target=31, **kw):
    """Draw from a finite deck without going over the target."""

    def step(state, action, draw):
        hand, deck = state
        if action == "stick":
            return "over", sum(hand) - 20 + 5 * (len(set(hand)) < len(hand))
        left = sum(deck)
        card = draw({rank + 1: n / left for rank, n in enumerate(deck) if n > 0})
        hand = tuple(sorted((*hand, card)))
        if sum(hand) > target:
            return "over", -25
        deck = tuple(n - (rank + 1 == card) for rank, n in enumerate(deck))
        return (hand, deck), 0

    def actions(state):
        if state == "over":
            return []
        return ["hit", "stick"]

    return bm.MDP.from_step(step, start=((), (suits,) * top), actions=actions, discount=1, **kw)


def queue_network(cap=14, **kw):
    lam = [0.3, 0.0, 0.25, 0.0]
    mu = np.array([0.9, 0.6, 0.8, 0.7])
    route = {0: 1, 1: None, 2: 3, 3: None}
    hold = np.array([1.0, 2.0, 1.0, 3.0])
    total_rate = sum(lam) + mu.sum()

    def transitions(q, serve):
        cost = float(np.dot(hold, q))
        out = []
        for i, rate in enumerate(lam):
            if rate == 0:
                continue
            nq = list(q)
            if nq[i] < cap:
                nq[i] += 1
            out.append((rate / total_rate, tuple(nq), -cost))
        for i in serve:
            if q[i] > 0:
                nq = list(q)
                nq[i] -= 1
                j = route[i]
                if j is not None:
                    nq[j] = min(nq[j] + 1, cap)
                out.append((mu[i] / total_rate, tuple(nq), -cost))
        stay = 1 - sum(p for p, _, _ in out)
        out.append((stay, q, -cost))
        return out

    return bm.MDP.from_function(
        transitions,
        start=(0, 0, 0, 0),
        actions=list(itertools.product([0, 3], [1, 2])),
        discount=0.99,
        **kw,
    )


def fishery(capacity=100.0, **kw):
    r, price = 0.8, {"low": 1.0, "high": 1.6}
    shocks = {0.8: 0.25, 1.0: 0.5, 1.2: 0.25}
    market = {"low": {"low": 0.7, "high": 0.3}, "high": {"low": 0.4, "high": 0.6}}
    quotas = np.round(np.arange(0, 0.95, 0.02), 2)

    def grow(x):
        return x * np.exp(r * (1 - x / capacity))

    def season(state, share, draw):
        biomass, regime = state
        catch = share * biomass
        nxt = grow(biomass - catch) * draw(shocks)
        nxt = float(np.clip(round(nxt, 1), 0.1, 1.5 * capacity))
        profit = price[regime] * catch - 0.02 * catch**2 - (3 if share > 0 else 0)
        return (nxt, draw(market[regime])), profit

    return bm.MDP.from_step(season, start=(50.0, "low"), actions=quotas, discount=0.95, **kw)


def dice_game(rounds=3, **kw):
    """Three dice, two rerolls, and points for sets."""

    def score(dice):
        most = max(Counter(dice).values())
        if most == 3:
            return 25
        if dice[2] - dice[0] == 2 and most == 1:
            return 15
        return sum(dice) if most == 2 else 0

    def turn(s, keep, draw):
        rnd, rolls, dice, total = s
        if keep == "score":
            total = min(total + score(dice), 60)
            fresh = tuple(sorted(draw(range(1, 7)) for _ in range(3)))
            return (rnd + 1, 2, fresh, total), float(rnd + 1 == rounds and total >= 60)
        rolled = [d if k else draw([1, 2, 3, 4, 5, 6]) for d, k in zip(dice, keep, strict=False)]
        rolled.sort()
        return (rnd, rolls - 1, tuple(rolled), total), 0.0

    def options(s):
        if s[0] == rounds:
            return []
        acts = ["score"]
        if s[1] > 0:
            acts += [m for m in itertools.product((False, True), repeat=3) if not all(m)]
        return acts

    return bm.MDP.from_step(turn, start=(0, 2, (1, 2, 4), 0), actions=options, discount=1, **kw)


def schedule(n=12, **kw):
    rng = np.random.default_rng(3)
    jobs = {
        f"job{i}": {
            "length": int(rng.integers(1, 6)),
            "due": int(rng.integers(5, 30)),
            "weight": float(rng.random()),
        }
        for i in range(n)
    }

    def outcomes(state, job):
        t, todo = state
        spec = jobs[job]
        for delay, p in ((0, 0.6), (1, 0.3), (3, 0.1)):
            end = t + spec["length"] + delay
            yield p, (end, todo - {job}), -spec["weight"] * max(0, end - spec["due"])

    return bm.MDP.from_function(
        outcomes, start=(0, frozenset(jobs)), actions=lambda s: sorted(s[1]), discount=1, **kw
    )


class Act(Enum):
    WAIT = 0
    REPAIR = 1
    REPLACE = 2


Plant = namedtuple("Plant", "wear age spares")


def maintenance(levels=20, **kw):
    cost = {Act.WAIT: 0, Act.REPAIR: 20, Act.REPLACE: 90}

    def legal(s):
        acts = [Act.WAIT, Act.REPAIR]
        if s.spares:
            acts.append(Act.REPLACE)
        return acts

    def step(s, a, draw):
        if a is Act.REPLACE:
            s = Plant(wear=0, age=0, spares=s.spares - 1)
        elif a == Act.REPAIR:
            s = s._replace(wear=s.wear // 2)
        shock = draw(stats.binom(6, 0.1 + 0.01 * (s.age // 5)))
        arrived = draw({True: 0.1, False: 0.9})
        wear = min(levels, s.wear + shock)
        broken = wear >= levels
        return Plant(wear, min(s.age + 1, 20), min(s.spares + arrived, 3)), -cost[
            a
        ] - 200 * broken - 0.01 * wear**2

    return bm.MDP.from_step(step, start=Plant(0, 0, 1), actions=legal, discount=0.98, **kw)


def hospital(beds=40, waiting=60, **kw):
    @cache
    def leave(k, n):
        return binom.pmf(k, n, 0.2)

    arrive = [poisson.pmf(k, 4) for k in range(12)]
    arrive.append(1 - sum(arrive))

    def day(s, admit):
        ward, queue = s
        ward += admit
        result = {}
        for gone in range(ward + 1):
            for new, p in enumerate(arrive):
                key = (ward - gone, min(queue - admit + new, waiting))
                result[key] = result.get(key, 0) + leave(gone, ward) * p
        cost = 2 * (queue - admit) + 10 * math.sqrt(max(ward - 30, 0))
        return [(p, nxt, -cost) for nxt, p in result.items()]

    return bm.MDP.from_function(
        day,
        start=(0, 0),
        actions=lambda s: range(min(beds - s[0], s[1], 6) + 1),
        discount=0.97,
        **kw,
    )


@dataclass(frozen=True)
class Battery:
    hour: int
    charge: int
    price: int


class Storage:
    def __init__(self, capacity=50, efficiency=0.9):
        self.capacity, self.efficiency = capacity, efficiency
        self.prices = np.linspace(10, 120, 15)
        m = np.exp(-0.5 * (np.arange(15)[:, None] - np.arange(15)) ** 2)
        m[m < 1e-3] = 0
        self.chain = m / m.sum(axis=1, keepdims=True)

    def actions(self, s):
        return [a for a in range(-5, 6) if 0 <= s.charge + a <= self.capacity]

    def revenue(self, s, a):
        price = self.prices[s.price] * (1 + 0.3 * math.sin(2 * math.pi * s.hour / 24))
        return -a * price * (self.efficiency if a < 0 else 1)

    def outcomes(self, s, a):
        money = self.revenue(s, a)
        return [
            (p, replace(s, hour=(s.hour + 1) % 24, charge=s.charge + a, price=j), money)
            for j, p in enumerate(self.chain[s.price])
            if p > 0
        ]


def storage(**kw):
    plant = Storage()
    return bm.MDP.from_function(
        plant.outcomes, start=Battery(0, 0, 7), actions=plant.actions, discount=0.999, **kw
    )


def warehouse_robot(size=30, **kw):
    rng = np.random.default_rng(0)
    layout = [
        "".join("#" if rng.random() < 0.15 and (r, c) != (0, 0) else "." for c in range(size))
        for r in range(size)
    ]
    shelves = [(3, 4), (20, 7), (11, 25), (28, 28), (15, 15)]
    moves = {"N": (-1, 0), "E": (0, 1), "S": (1, 0), "W": (0, -1)}
    sideways = {"N": "EW", "S": "EW", "E": "NS", "W": "NS"}

    def step(state, action, draw):
        pos, got = state
        heading = action if draw({"ok": 0.8, "slip": 0.2}) == "ok" else draw(sideways[action])
        dr, dc = moves[heading]
        r, c = pos[0] + dr, pos[1] + dc
        if not (0 <= r < size and 0 <= c < size) or layout[r][c] == "#":
            r, c = pos
        reward = -1
        if (r, c) in shelves:
            bit = 1 << shelves.index((r, c))
            if not got & bit:
                got |= bit
                reward += 50
        if got == 2 ** len(shelves) - 1:
            return None, reward + 100
        return ((r, c), got), reward

    return bm.MDP.from_step(
        step, start=((0, 0), 0), actions=lambda s: () if s is None else moves, discount=0.99, **kw
    )


def airline(seats=(12, 14, 12), days=60, **kw):
    """Network revenue management, with NumPy throughout."""
    legs = np.array([[1, 0, 0, 1, 0], [0, 1, 0, 1, 1], [0, 0, 1, 0, 1]])
    fares = np.array([100, 120, 90, 190, 180])

    def step(state, floor, draw):
        t, *left = state
        left = np.array(left)
        weights = np.array([3, 3, 2, 1, 1]) * (1 + np.arange(5) * t / days)
        probs = 0.8 * weights / weights.sum()
        j = draw({**dict(enumerate(probs)), -1: 0.2})
        revenue = 0
        while j >= 0 and fares[j] >= floor and np.all(left >= legs[:, j]):
            left = left - legs[:, j]
            revenue += fares[j]
            break
        return (t + 1, *map(int, left)), revenue

    return bm.MDP.from_step(
        step,
        start=(0, *seats),
        actions=lambda s: [0, 100, 150] if s[0] < days else [],
        discount=1,
        **kw,
    )


ALL = [
    card_game,
    queue_network,
    fishery,
    dice_game,
    schedule,
    maintenance,
    hospital,
    storage,
    warehouse_robot,
    airline,
]
