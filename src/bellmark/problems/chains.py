"""Small problems whose states lie along a line."""

import numpy as np

from bellmark.base import settings
from bellmark.models.builders.steps import Draw
from bellmark.models.mdp import MDP
from bellmark.models.terms import described


@described(state="position")
def river_swim(states: int = 6, discount: float = 0.99) -> MDP:
    """Swim against the current for a large reward, or drift to the bank for a small one.

    From Strehl and Littman (2008). A learner that explores too little never leaves state 0.

    Args:
        states: The length of the river. The swimmer starts in state 0.
        discount: From 0 to 1.

    Returns:
        A model that never ends, with the actions "left" and "right".

    Examples:
        >>> bm.solve(bm.problems.river_swim()).policy[0]
        'right'
    """
    source = settings.whole("states", states, 2) - 1

    def swim(place: int, direction: str) -> list[tuple[float, int, float]]:
        if direction == "left":
            return [(1, max(place - 1, 0), 5 if place == 0 else 0)]
        if place == 0:
            return [(0.7, 0, 0), (0.3, 1, 0)]
        if place == source:
            return [(0.3, place, 10_000), (0.7, place - 1, 0)]
        return [(0.3, place + 1, 0), (0.6, place, 0), (0.1, place - 1, 0)]

    return MDP.from_function(swim, start=0, actions=["left", "right"], discount=discount)


@described(state="age")
def forest(
    states: int = 3,
    fire: float = 0.1,
    wait_reward: float = 4,
    cut_reward: float = 2,
    discount: float = 0.9,
) -> MDP:
    """Let a forest age, at the risk of fire, or cut it and sell the wood.

    The example from MDPtoolbox. The state is the forest's age, from 0. Cutting a forest that is
    neither the youngest nor the oldest pays 1.

    Args:
        states: The number of ages.
        fire: The chance each year that the forest burns down.
        wait_reward: For leaving the oldest forest standing.
        cut_reward: For cutting the oldest forest.
        discount: From 0 to 1.

    Returns:
        A model that never ends, with the actions "wait" and "cut".

    Examples:
        >>> round(bm.solve(bm.problems.forest()).value, 3)
        26.244
    """
    oldest, fire = settings.whole("states", states, 2) - 1, settings.number("fire", fire, 0, 1)
    wait_reward = settings.number("wait_reward", wait_reward)
    cut_reward = settings.number("cut_reward", cut_reward)

    def year(age: int, action: str) -> list[tuple[float, int, float]]:
        if action == "cut":
            return [(1, 0, cut_reward if age == oldest else min(age, 1))]
        reward = wait_reward if age == oldest else 0
        return [(fire, 0, reward), (1 - fire, min(age + 1, oldest), reward)]

    return MDP.from_function(year, start=0, actions=["wait", "cut"], discount=discount)


@described(state="capital", action="stake")
def gambler(heads: float = 0.4, goal: int = 100) -> MDP:
    """Stake money on coin flips to reach a goal (+1) before going broke.

    Sutton and Barto's example 4.3. The state is the gambler's capital, which starts uniform
    between 0 and the goal, and its value is the chance of winning.

    Args:
        heads: The chance that a stake is doubled and not lost.
        goal: The capital that wins.

    Returns:
        An undiscounted model, whose actions are the stakes.

    Examples:
        >>> round(bm.solve(bm.problems.gambler()).values[50], 3)
        0.4
    """
    heads, goal = settings.number("heads", heads, 0, 1), settings.whole("goal", goal, 2, 7_000)

    def stakes(capital: int) -> range:
        return range(1, min(capital, goal - capital) + 1)

    def flip(capital: int, stake: int) -> list[tuple[float, int, float]]:
        return [(heads, capital + stake, capital + stake == goal), (1 - heads, capital - stake, 0)]

    start = {capital: (0 < capital < goal) / (goal - 1) for capital in range(goal + 1)}
    return MDP.from_function(flip, start=start, actions=stakes, discount=1)


@described(state="position")
def random_walk(states: int = 5, left_reward: float = 0, stride: int = 1) -> MDP:
    """Wander left and right from the middle until falling off an end: a test of prediction.

    Sutton and Barto's example 6.2. The only action is "step". The walk ends in state 0 or in
    state ``states + 1``, which pays 1.

    Args:
        states: How many states lie between the ends.
        left_reward: For ending in state 0. Their example 7.1 has 19 states and -1.
        stride: The longest step. Each length is as likely. Their example 9.1 has 1,000 states, -1
            and 100.

    Returns:
        An undiscounted model with one policy.

    Examples:
        >>> round(bm.solve(bm.problems.random_walk()).value, 3)
        0.5
    """
    states = settings.whole("states", states, 1)
    prizes = {0: settings.number("left_reward", left_reward), states + 1: 1}
    stride = settings.whole("stride", stride, 1, 10_000)
    steps = [*range(-stride, 0), *range(1, stride + 1)]

    def walk(place: int, _: str, draw: Draw) -> tuple[int, float]:
        place = min(max(place + draw(steps), 0), states + 1)
        return place, prizes.get(place, 0)

    def actions(place: int) -> list[str]:
        return [] if place in prizes else ["step"]

    return MDP.from_step(walk, start=(states + 1) // 2, actions=actions, discount=1)


@described()
def maximisation_bias(gambles: int = 10, mean: float = -0.1) -> MDP:
    """Stop for 0, or go left to many noisy gambles that each lose a little on average.

    Sutton and Barto's example 6.7. The best of many noisy estimates looks better than it is, which
    lures Q-learning from "A" to "B". The noise takes 21 values that share the standard normal
    distribution's first 41 moments.

    Args:
        gambles: The number of actions in state "B".
        mean: The mean reward of each.

    Returns:
        An undiscounted model that starts in "A", with the actions "left" and "right".

    Examples:
        >>> bm.solve(bm.problems.maximisation_bias()).policy["A"]
        'right'
    """
    bets = range(settings.whole("gambles", gambles, 1, 100_000))
    noise, weights = np.polynomial.hermite_e.hermegauss(21)
    payouts = dict(zip(settings.number("mean", mean) + noise, weights / weights.sum(), strict=True))
    actions = {"A": ["left", "right"], "B": bets, "end": []}

    def move(state: str, action: str | int, draw: Draw) -> tuple[str, float]:
        if state == "B":
            return "end", draw(payouts)
        return "B" if action == "left" else "end", 0

    return MDP.from_step(move, start="A", actions=actions.__getitem__, discount=1)
