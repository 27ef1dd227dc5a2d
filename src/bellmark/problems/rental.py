"""Jack's car rental, from Sutton and Barto's example 4.2."""

import itertools
from collections.abc import Iterable

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.models.mdp import MDP
from bellmark.models.terms import described

Cars = tuple[int, int]

REQUESTS, RETURNS = (3, 4), (3, 2)  # Poisson means at the two lots.


@described(state=("cars at lot 1", "cars at lot 2"), action="cars moved")
def car_rental(
    capacity: int = 20,
    largest_move: int = 5,
    rent: float = 10,
    move_cost: float = 2,
    discount: float = 0.9,
) -> MDP:
    """Move cars between two rental lots overnight, to meet the next day's requests.

    The state is the number of cars at each lot, and starts uniform. An action is the number moved
    from the first lot to the second, or back if it is negative. The reward is the day's expected
    profit.

    Args:
        capacity: Cars beyond this at a lot are lost.
        largest_move: The most cars that can be moved in a night.
        rent: Earned for each request that is met.
        move_cost: Paid for each car moved.
        discount: From 0 to 1.

    Returns:
        A model that never ends, in which a step is a night and a day.

    Examples:
        >>> bm.problems.car_rental(capacity=3).actions((2, 1))
        [-1, 0, 1, 2]
    """
    capacity = settings.whole("capacity", capacity, 1, 35)
    largest_move = settings.whole("largest_move", largest_move)
    rent, move_cost = settings.number("rent", rent), settings.number("move_cost", move_cost)
    states = list(itertools.product(range(capacity + 1), range(capacity + 1)))
    lots = [
        [_day_at_lot(cars, requests, returns, capacity) for cars in range(capacity + 1)]
        for requests, returns in zip(REQUESTS, RETURNS, strict=True)
    ]

    def moves(cars: Cars) -> range:
        return range(-min(cars[1], largest_move), min(cars[0], largest_move) + 1)

    def day(cars: Cars, moved: int) -> Iterable[tuple[float, Cars, float]]:
        first, rented_first = lots[0][min(cars[0] - moved, capacity)]
        second, rented_second = lots[1][min(cars[1] + moved, capacity)]
        profit = rent * (rented_first + rented_second) - move_cost * abs(moved)
        return zip(np.outer(first, second).ravel().tolist(), states, itertools.repeat(profit))

    start = dict.fromkeys(states, 1 / len(states))
    return MDP.from_function(day, start=start, actions=moves, discount=discount, compiled=False)


def _day_at_lot(cars: int, requests: float, returns: float, capacity: int) -> tuple[Floats, float]:
    """The chance of each number of cars by evening, and the expected number rented out."""
    evening, rentals = np.zeros(capacity + 1), _capped_poisson(requests, cars)
    for rented, chance in enumerate(rentals):
        evening[cars - rented :] += chance * _capped_poisson(returns, capacity - cars + rented)
    return evening, float(rentals @ np.arange(cars + 1))


def _capped_poisson(mean: float, cap: int) -> Floats:
    """The chances of 0 to `cap`, where `cap` stands for all larger counts too."""
    chances = np.exp(-mean) * np.cumprod([1, *(mean / np.arange(1, cap + 1))])
    chances[cap] = max(1 - chances[:cap].sum(), 0)
    return chances
