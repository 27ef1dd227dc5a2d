"""Gridworlds. A state is ``(row, column)``, counted from the top left."""

from collections.abc import Mapping, Sequence

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.models.mdp import MDP
from bellmark.models.terms import described

Cell = tuple[int, int]
Outcomes = list[tuple[float, Cell, float]]

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
LEGEND = "S start, G goal, H hole, C cliff, # wall, . or F floor"

TWO_ROOMS = """
    S...#....
    ....#.H..
    .........
    .H..#...G
"""


@described(state=("row", "column"), action="move")
def gridworld(
    layout: str | Sequence[str] = TWO_ROOMS,
    slip: float = 0,
    step_reward: float = -1,
    rewards: Mapping[str, float] | None = None,
    discount: float = 1,
) -> MDP:
    """Walk up, right, down and left to the goal of a map that you draw as text.

    ``S`` is a start, ``.`` or ``F`` is floor and ``#`` is a wall. The goal ``G`` and a hole ``H``
    end the episode, and a cliff ``C`` sends the walker back to a start.

    Args:
        layout: Rows of equal length, as a list, or parted by line breaks, spaces or slashes.
            In a list, or on several lines, spaces may stand between the cells.
        slip: The chance of moving at right angles to the way intended.
        step_reward: For a step onto a cell that has no reward of its own.
        rewards: For a step onto each kind of cell. Holes and cliffs pay -100 unless listed, and
            any other letter listed here is floor.
        discount: From 0 to 1.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> best = bm.solve(bm.problems.gridworld("S.H/..G"))
        >>> round(best.value), best.policy[0, 1]
        (-3, 'down')
    """
    slip = settings.number("slip", slip, 0, 1)
    if not isinstance(rewards, Mapping | None):
        raise SettingError(f"rewards must look like {{'G': 10}}, not {rewards!r}")
    pay = dict.fromkeys("SG.F", settings.number("step_reward", step_reward))
    for mark, reward in {"H": -100, "C": -100, **(rewards or {})}.items():
        pay[mark] = settings.number(f"the reward of {mark!r}", reward)
    cells = _read_map(layout, known={*pay, "#"})
    starts = [cell for cell, mark in cells.items() if mark == "S"]

    def actions(cell: Cell) -> list[str]:
        return [] if cells[cell] in "GH" else list(MOVES)

    def walk(cell: Cell, action: str) -> Outcomes:
        down, right = MOVES[action]
        ways = (1 - slip, down, right), (slip / 2, right, down), (slip / 2, -right, -down)
        outcomes: Outcomes = []
        for chance, down, right in ways if slip else ways[:1]:
            ahead = cell[0] + down, cell[1] + right
            mark = cells[there := ahead if ahead in cells else cell]
            landings = starts if mark == "C" else [there]
            outcomes += [(chance / len(landings), landing, pay[mark]) for landing in landings]
        return outcomes

    start = dict.fromkeys(starts, 1 / len(starts))
    return MDP.from_function(walk, start=start, actions=actions, discount=discount)


@described()
def cliff_walk() -> MDP:
    """Walk along the edge of a cliff, where one wrong step costs 100.

    Sutton and Barto's example 6.6. Q-learning learns the edge, and SARSA a safer path.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> round(bm.solve(bm.problems.cliff_walk()).value, 3)
        -13.0
    """
    return gridworld("""
        ............
        ............
        ............
        SCCCCCCCCCCG
    """)


@described()
def dyna_maze(discount: float = 0.95) -> MDP:
    """Find the way through a small maze that pays nothing until the goal (+1).

    Sutton and Barto's example 8.1, where planning between steps pays off.

    Args:
        discount: From 0 to 1.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> round(bm.solve(bm.problems.dyna_maze()).value, 3)
        0.513
    """
    layout = """
        .......#G
        ..#....#.
        S.#....#.
        ..#......
        .....#...
        .........
    """
    return gridworld(layout, step_reward=0, rewards={"G": 1}, discount=discount)


@described()
def blocking_maze(changed: bool = False, discount: float = 0.95) -> MDP:
    """Get round a wall to the goal (+1). The change shuts the short way, and opens a long one.

    Sutton and Barto's example 8.2, where it changes after 1,000 steps. See `Run.resume`.

    Args:
        changed: Whether the gap in the wall is on the left, and not on the right.
        discount: From 0 to 1.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> round(bm.solve(bm.problems.blocking_maze(changed=True)).value, 3)
        0.463
    """
    return _walled("########.", ".########", changed, discount)


@described()
def shortcut_maze(changed: bool = False, discount: float = 0.95) -> MDP:
    """Get round a wall to the goal (+1). The change opens a short way, and leaves the long one.

    Sutton and Barto's example 8.3, where it changes after 3,000 steps. See `Run.resume`.

    Args:
        changed: Whether the wall has a gap on the right, besides the one on the left.
        discount: From 0 to 1.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> round(bm.solve(bm.problems.shortcut_maze(changed=True)).value, 3)
        0.63
    """
    return _walled(".########", ".#######.", changed, discount)


@described(state=("row", "column"), action="move", unit="steps", is_cost=True)
def windy_gridworld() -> MDP:
    """Reach the goal in the fewest steps while a wind blows up the middle columns.

    Sutton and Barto's example 6.5.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> round(bm.solve(bm.problems.windy_gridworld()).value, 3)
        -15.0
    """
    wind, goal = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0), (3, 7)

    def actions(cell: Cell) -> list[str]:
        return [] if cell == goal else list(MOVES)

    def walk(cell: Cell, action: str) -> Outcomes:
        (row, column), (down, right) = cell, MOVES[action]
        row, column = row + down - wind[column], column + right
        return [(1, (min(max(row, 0), 6), min(max(column, 0), 9)), -1)]

    return MDP.from_function(walk, start=(3, 0), actions=actions, discount=1)


@described(state=("row", "column"), action="move")
def jump_gridworld(discount: float = 0.9) -> MDP:
    """Roam a 5x5 grid where two cells pay to throw you down it, and the edge costs 1.

    Sutton and Barto's figures 3.2 and 3.5. It starts anywhere, and never ends.

    Args:
        discount: From 0 to 1.

    Returns:
        A model whose states are ``(row, column)`` and actions "up", "right", "down" and "left".

    Examples:
        >>> round(bm.solve(bm.problems.jump_gridworld()).values[0, 1], 1)
        24.4
    """
    start = {(row, column): 1 / 25 for row in range(5) for column in range(5)}
    jumps = {(0, 1): ((4, 1), 10), (0, 3): ((2, 3), 5)}

    def walk(cell: Cell, action: str) -> Outcomes:
        if cell in jumps:
            return [(1, *jumps[cell])]
        down, right = MOVES[action]
        ahead = cell[0] + down, cell[1] + right
        return [(1, ahead, 0) if ahead in start else (1, cell, -1)]

    return MDP.from_function(walk, start=start, actions=MOVES, discount=discount)


def _walled(before: str, after: str, changed: bool, discount: float) -> MDP:
    settings.one_of("changed", changed, (True, False))
    floor, wall = ".........", after if changed else before
    layout = "........G", floor, floor, wall, floor, "...S....."
    return gridworld(layout, step_reward=0, rewards={"G": 1}, discount=discount)


def _read_map(layout: str | Sequence[str], known: set[str]) -> dict[Cell, str]:
    """Every cell but the walls."""
    rows = layout
    if isinstance(layout, str):
        lines = [line for line in layout.replace("/", "\n").splitlines() if line.strip()]
        is_spaced = len(lines) > 1 and all(len(cell) == 1 for row in lines for cell in row.split())
        rows = lines if is_spaced else " ".join(lines).split()
    if not (isinstance(rows, Sequence) and all(isinstance(row, str) for row in rows)):
        raise SettingError(f"layout must be rows of text ({LEGEND}), not {layout!r}")
    rows = [row if " " in known else "".join(row.split()) for row in rows]
    for number, row in enumerate(rows):
        if unknown := sorted(set(row) - known):
            raise SettingError(f"row {number} of the layout has {unknown[0]!r}; use {LEGEND}")
        if len(row) != len(rows[0]):
            raise SettingError(f"row {number} of the layout is not as long as row 0: {row!r}")
    if not any("S" in row for row in rows):
        raise SettingError("the layout needs a start, S")
    return {(r, c): mark for r, row in enumerate(rows) for c, mark in enumerate(row) if mark != "#"}
