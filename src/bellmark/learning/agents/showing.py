"""From a row of the table to what an agent is shown: a state, and the actions legal there."""

from collections.abc import Callable

import numpy as np

from bellmark.base.arrays import Flags
from bellmark.learning.agents.answers import Menu
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs

MOST_MENUS = 2**16

Show = Callable[[int], tuple[Label, Menu]]


def showing(
    rows: Pairs, actions: Labels, legal: Flags | None, observed: Callable[[], Label] | None
) -> Show:
    """`legal` is given if a mask changes it, and `observed` if the one row has no label."""
    menu_at = _menus(rows, actions, legal)
    if observed and legal is None:
        whole = menu_at(0)
        return lambda row: (observed(), whole)
    if legal is not None:
        return lambda row: (observed() if observed else rows.states[row], menu_at(row))
    known: list[tuple[Label, Menu] | None] = [None] * len(rows.states)

    def first_time(row: int) -> tuple[Label, Menu]:
        known[row] = shown = rows.states[row], menu_at(row)
        return shown

    return lambda row: known[row] or first_time(row)


def _menus(rows: Pairs, actions: Labels, legal: Flags | None) -> Callable[[int], Menu]:
    """States that have the same actions share a menu."""
    first, codes = (np.ascontiguousarray(each).data for each in (rows.first, rows.action))
    flags = None if legal is None else legal.data
    menus: dict[bytes, Menu] = {}

    def menu_at(row: int) -> Menu:
        own = slice(first[row], first[row + 1])
        key = codes[own].tobytes() + (flags[own].tobytes() if flags else b"")
        if key not in menus:
            if len(menus) == MOST_MENUS:
                menus.clear()
            places = [p for p in range(own.stop - own.start) if not flags or flags[own.start + p]]
            menus[key] = Menu(actions, {place: codes[own.start + place] for place in places})
        return menus[key]

    return menu_at
