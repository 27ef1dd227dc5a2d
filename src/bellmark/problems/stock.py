"""Ordering stock against random demand."""

from bellmark.base import settings
from bellmark.models.builders.steps import Draw
from bellmark.models.mdp import MDP
from bellmark.models.terms import described

Stock = tuple[int, int]


@described(state=("stock", "on its way"), action="order", is_cost=True)
def inventory(
    demand: float = 5,
    holding_cost: float = 1,
    lost_sale_cost: float = 4,
    capacity: int = 25,
    largest_order: int = 10,
    discount: float = 0.95,
) -> MDP:
    """Order stock two days ahead, paying for what is left over and for sales that are lost.

    The state is ``(stock, order on its way)``, and an action is the next order.

    Args:
        demand: The mean of a day's Poisson demand.
        holding_cost: For each unit left at the end of a day.
        lost_sale_cost: For each unit of demand that is not met.
        capacity: Stock beyond this is thrown away.
        largest_order: Orders run from 0 to this.
        discount: From 0 to 1.

    Returns:
        A model that never ends, whose rewards are minus each day's costs.

    Examples:
        >>> shop = bm.problems.inventory(demand=1, capacity=4, largest_order=2)
        >>> shop.actions((4, 2))
        [0, 1, 2]
    """
    from scipy import stats

    customers = stats.poisson(settings.number("demand", demand, 0))
    holding_cost = settings.number("holding_cost", holding_cost)
    lost_sale_cost = settings.number("lost_sale_cost", lost_sale_cost)
    capacity = settings.whole("capacity", capacity, 1)
    orders = range(settings.whole("largest_order", largest_order, 1) + 1)

    def day(state: Stock, order: int, draw: Draw) -> tuple[Stock, float]:
        stock, on_its_way = state
        wanted = draw(customers)
        left, lost = max(stock - wanted, 0), max(wanted - stock, 0)
        cost = holding_cost * left + lost_sale_cost * lost
        return (min(left + on_its_way, capacity), order), -cost

    start = min(5, capacity), min(5, orders[-1])
    return MDP.from_step(day, start=start, actions=orders, discount=discount)
