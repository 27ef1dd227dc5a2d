"""Find columns by name, however people spell them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bellmark.base.errors import MissingColumnsError, ModelError

HEADER_DEPTH = 100  # How many rows may stand above the header.

LABELS = "state", "action", "next_state", "idoutcome", "episode"
NUMBERS = "probability", "reward"

_NAMES = {
    "state": "state s idstatefrom statefrom fromstate from currentstate obs observation",
    "action": "action a idaction decision",
    "next_state": "nextstate sp s' idstateto stateto tostate to sprime snext nexts newstate "
    "nextobs nextobservation",
    "probability": "probability p prob",
    "reward": "reward r",
    "idoutcome": "idoutcome",
    "terminated": "terminated terminal terminals isterminal isterminated termination",
    "done": "done dones isdone",
    "truncated": "truncated istruncated truncation timeout timeouts",
    "episode": "episode",
    "step": "step",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


class Header(NamedTuple):
    """Where a table's columns are, and what the user calls them."""

    row: int
    names: list[str]
    positions: dict[str, int]

    @property
    def titles(self) -> dict[str, str]:
        return {role: self.names[position] for role, position in self.positions.items()}


class Wanted(NamedTuple):
    """The columns that a reader looks for."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def find(self, rows: Iterable[Sequence[Any]]) -> Header:
        """The first row that names all the required columns, or else the nearest miss."""
        best = Header(0, [], {})
        for number, cells in zip(range(HEADER_DEPTH), rows, strict=False):
            names = ["" if cell is None else str(cell).strip() for cell in cells]
            header = Header(number, names, self._match(names))
            if not self.missing(header):
                return header
            if not any(best.names) or len(self.missing(header)) < len(self.missing(best)):
                best = header
        return best

    def missing(self, header: Header) -> list[str]:
        return [role for role in self.required if role not in header.positions]

    def check(self, header: Header, source: str) -> Header:
        if missing := self.missing(header):
            found = ", ".join(repr(name[:30]) for name in header.names[:12] if name) or "nothing"
            has_cost = "reward" in missing and any("cost" in _key(name) for name in header.names)
            advice = ". Rewards are maximised, so a reward is minus the cost" * has_cost
            raise MissingColumnsError(
                f"{source} has no column for {', '.join(missing)}. Its header must name "
                f"{', '.join(self.required)}; found {found}{advice}",
                missing,
            )
        for role, position in header.positions.items():
            rivals = [name for name in header.names if _ROLES.get(_key(name)) == role]
            if _key(header.names[position]) == _key(role):  # The full name beats a short one.
                rivals = [name for name in rivals if _key(name) == _key(role)]
            if len(rivals) > 1:
                both = f"{rivals[0]!r} and {rivals[1]!r}"
                raise ModelError(f"{source}: the columns {both} both mean {role}; rename one")
        return header

    def _match(self, names: list[str]) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, key in enumerate(map(_key, names)):
            role = _ROLES.get(key, "")
            if role in self.required + self.optional and (
                role not in positions or key == _key(role)
            ):
                positions[role] = position
        return positions


def _key(name: str) -> str:
    """A name without its case, spacing and unit in brackets."""
    return re.sub(r"\(.{0,20}\)$|[^\w']|_", "", name.casefold().replace("\u2019", "'"))
