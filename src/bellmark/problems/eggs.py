"""The egg drop puzzle, in the form that Declan Oller studied."""

from dataclasses import replace

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.terms import Terms, described

SOLVED, FAILED = "solved", "failed"
MAX_TRANSITIONS = 25_000_000


@described(action="floor", unit="drops", is_cost=True)
def egg_drop(
    floors: int = 25,
    eggs: int = 2,
    penalty: float = 9000,
    random_start: bool = False,
    absolute: bool = False,
) -> MDP:
    """Find the lowest floor that breaks an egg in as few drops as possible.

    The state is ``(eggs, f)``: the answer is one of f equally likely floors, renumbered 1 to f.
    An action is the floor to drop from, and a drop costs 1. Play ends in "solved" or "failed".

    Args:
        floors: The height of the building.
        eggs: How many eggs may break.
        penalty: The cost of breaking the last egg without finding the answer.
        random_start: Start with f uniform on 1 to `floors`, and not at the top.
        absolute: Keep the floors' own numbers, in states ``(eggs, lowest, highest)``.

    Returns:
        An undiscounted model, whose value is minus the expected number of drops.

    Examples:
        >>> best = bm.solve(bm.problems.egg_drop(floors=100))
        >>> round(best.value, 2), sorted(best.optimal_actions((2, 100)))
        (-10.3, [13, 14])
    """
    floors, eggs = settings.whole("floors", floors, 1), settings.whole("eggs", eggs, 1)
    penalty = settings.number("penalty", penalty, 0)
    settings.one_of("random_start", random_start, (True, False))
    settings.one_of("absolute", absolute, (True, False))
    _check_size(floors, eggs, random_start, absolute)

    def situation(eggs: int, lowest: int, highest: int) -> Label:
        return (eggs, lowest, highest) if absolute else (eggs, highest - lowest + 1)

    def candidates(state: Label) -> range:
        if state in (SOLVED, FAILED):
            return range(0)
        return range(state[1] if absolute else 1, state[-1] + 1)

    def drop(state: Label, floor: int) -> list[tuple[float, Label, float]]:
        eggs, lowest, highest = state if absolute else (state[0], 1, state[1])
        breaks = (floor - lowest + 1) / (highest - lowest + 1)
        survival = 1 - breaks, situation(eggs, floor + 1, highest), -1
        if floor == lowest:  # A sole candidate needs no drop.
            return [survival, (breaks, SOLVED, -1 if lowest < highest else 0)]
        if eggs > 1:
            return [survival, (breaks, situation(eggs - 1, lowest, floor), -1)]
        return [survival, (breaks, FAILED, -penalty)]

    heights = range(1 if random_start else floors, floors + 1)
    start = {situation(eggs, 1, height): 1 / len(heights) for height in heights}
    mdp = MDP.from_function(drop, start=start, actions=candidates, discount=1)
    parts = ("eggs", "lowest", "highest") if absolute else ("eggs", "floors left")
    return replace(mdp, terms=Terms(state=parts))


def _check_size(floors: int, eggs: int, random_start: bool, absolute: bool) -> None:
    """Refuse at once what would take gigabytes."""
    transitions = eggs * floors**2
    if absolute:
        transitions += (eggs - 1 + random_start) * floors**3 // 3
    if transitions > MAX_TRANSITIONS:
        raise SettingError(
            f"floors={floors:,} with eggs={eggs:,} makes about {transitions:,} transitions, "
            f"and the limit is {MAX_TRANSITIONS:,}"
        )
