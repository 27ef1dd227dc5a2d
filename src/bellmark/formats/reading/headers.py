"""Find a table's header, and give its columns their roles."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

from bellmark.base.errors import MissingColumnsError, ModelError, SettingError, keyword
from bellmark.formats.reading.titles import is_part_of_state, key, next_column, position, role_of

ColumnNames: TypeAlias = Mapping[str, str | int | Sequence[str | int] | None] | Sequence[str | None]

HEADER_DEPTH = 100  # How many rows may stand above the header.
NO_HEADER = -1

LABELS = "state", "action", "next_state", "idoutcome", "episode"
NUMBERS = "probability", "reward", "cost", "weight", "value"
OTHER = "other"  # The role of a column that has none.
WIDE = "wide"  # That of columns which were turned into rows, of two more columns.


class Header(NamedTuple):
    """A table's columns: what the user calls each, and what it is for."""

    row: int
    names: list[str]
    roles: dict[str, list[int]]  # Several columns may make one state, or add up to one reward.

    @property
    def positions(self) -> dict[str, int]:
        """Each column under its key: its role, with a number if several have that role."""
        used = set(itertools.chain(*self.roles.values()))
        others = {f"{OTHER} {at}": at for at in range(len(self.names)) if at not in used}
        return {
            role if len(places) == 1 else f"{role} {part}": at
            for role, places in self.roles.items()
            for part, at in enumerate(places)
        } | others

    def keys(self, *roles: str) -> list[str]:
        return [column for column in self.positions if column.split()[0] in roles]

    @property
    def titles(self) -> dict[str, str]:
        return {key: self.names[position] for key, position in self.positions.items()}

    @property
    def found(self) -> str:
        own = self.names[:-2] if WIDE in self.roles else self.names
        names = [repr(name[:30]) for name in own if name]
        return f"found {', '.join(names[:30] + ['...'] * (len(names) > 30)) or 'nothing'}"


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader looks for, and what the user's ``columns=`` says of them."""

    usual: tuple[str, ...]  # In the order of rows that come with no names.
    optional: tuple[str, ...] = ()
    given: Mapping[str, Sequence[str | int]] = field(default_factory=dict)
    dismissed: frozenset[str] = frozenset()  # Roles and columns that the user has left out.
    aliases: Mapping[str, str] = field(default_factory=dict)  # More names, with their roles.
    width: int | None = None  # How many columns the user has listed.
    is_lenient: bool = False  # Whether a given name may be absent.

    def named(self, columns: ColumnNames | None) -> Self:
        if columns is None:
            return self
        if isinstance(columns, str) or not isinstance(columns, Mapping | Sequence):
            example = advice({"probability": "Pr"})
            raise SettingError(f"columns must be like {example} or a list, not {columns!r}")
        given: dict[str, list[str | int]] = {}
        if not isinstance(columns, Mapping):
            for at, name in enumerate(columns):
                if name is not None and (role := self._role(str(name))):
                    given.setdefault(role, []).append(at)
            return replace(self, given=given, width=len(columns))
        for name, titles in columns.items():
            if titles is not None:
                if not (role := self._role(str(name))):
                    roles = ", ".join(self.usual + self.optional)
                    raise SettingError(f"columns names {name!r}, which is none of {roles}")
                listed: Any = titles if isinstance(titles, list | tuple) else [titles]
                if not (listed and all(isinstance(title, str | int) for title in listed)):
                    raise SettingError(f"columns must give {name} names or positions: {titles!r}")
                given[role] = list(listed)
        dismissed = frozenset(key(str(name)) for name in columns if columns[name] is None)
        return replace(self, given=given, dismissed=dismissed)

    def without(self, *roles: str) -> Self:
        """As if the user had named no column for these."""
        return replace(self, given={r: t for r, t in self.given.items() if r not in roles})

    @property
    def is_by_position(self) -> bool:
        titles = list(itertools.chain(*self.given.values()))
        return self.width is not None or (bool(titles) and all(type(t) is int for t in titles))

    def find(self, rows: Iterable[Sequence[Any]]) -> Header:
        """The first row that names all the usual columns, or else the likeliest header."""
        headers = []
        for number, cells in zip(range(HEADER_DEPTH), rows, strict=False):
            names = ["" if cell is None else str(cell).strip() for cell in cells]
            if self.is_by_position and any(names):
                titles = [f"column {at}" for at in range(len(names))]
                return Header(NO_HEADER, titles, self._match(titles))
            headers.append(header := Header(number, names, self._match(names)))
            if not self.missing(header):
                return header
        return max(headers, key=self.likelihood, default=Header(0, [], {}))

    def likelihood(self, header: Header) -> tuple[int, int]:
        """One familiar name may be chance, as in a state called "a". Then the widest row wins."""
        known = len(self.usual) - len(self.missing(header))
        width = max((at + 1 for at, name in enumerate(header.names) if name), default=0)
        return known if known > 1 else 0, width

    def missing(self, header: Header) -> list[str]:
        roles = {*header.roles, *["reward"] * ("cost" in header.roles)}
        return [role for role in self.usual if role not in roles]

    def check(self, header: Header, source: str) -> Header:
        """Refuse names that the table lacks, and two columns for one role."""
        if self.width not in (None, len(header.names)):
            counts = f"{len(header.names)} columns, but columns lists {self.width}"
            raise ModelError(f"{source} has {counts}; put None for each one to leave out")
        for role, titles in self.given.items():
            if role not in header.roles and not self.is_lenient:
                absent = next(t for t in titles if position(t, header.names) is None)
                raise ModelError(f"{source} has no column {absent!r} for {role}; {header.found}")
        if not header.roles.keys() & {"state", "next_state"} or not header.names:
            raise self.lack(header, source)
        taken = set(itertools.chain(*header.roles.values()))
        others = [name for at, name in enumerate(header.names) if at not in taken]
        for role, (at, *_) in header.roles.items():
            own, rivals = header.names[at], [name for name in others if self._meaning(name) == role]
            if key(own) == key(role):  # The full name beats a short one.
                rivals = [name for name in rivals if key(name) == key(role)]
            if rivals and role not in self.given:
                raise ModelError(
                    f"{source}: the columns {own!r} and {rivals[0]!r} both mean {role}; "
                    f"{header.found}. Pick one, as in {self.advice({role: own})}"
                )
        return header

    def lack(self, header: Header, source: str, aside: str = "") -> MissingColumnsError:
        """The refusal of a table without the usual columns, with a guess at what would do."""
        missing, names = self.missing(header), header.names
        spare = list(filter(None, map(header.titles.get, header.keys(OTHER))))
        later = {name: names[at] for name in spare if (at := next_column(name, names)) is not None}
        guess: dict[str, Any] = {}
        if "state" in missing and later:
            guess = {"state": list(later), "next_state": list(later.values())}
            spare = [name for name in spare if name not in {*later, *later.values()}]
        unguessed = [role for role in missing if role not in guess]
        guess |= dict(zip(unguessed, itertools.chain(spare, itertools.repeat("...")), strict=False))
        if "reward" in guess and "cost" in key(guess["reward"]):
            guess["cost"] = guess.pop("reward")
        way = f"Say which is which, as in {self.advice(guess)}"
        if len(header.roles) < 2 and any(re.fullmatch(r"[-+.,\de]*\d", name) for name in names):
            way = f"If it has no header, list its columns in order, as in {advice(self.usual)}"
        fault = f"{source} has no column for {', '.join(missing)}; {header.found}"
        return MissingColumnsError(f"{fault}. {way}{aside}", missing)

    def advice(self, more: Mapping[str, Any]) -> str:
        """The user's ``columns=``, with these entries too."""
        given = {role: t[0] if len(t) == 1 else t for role, t in self.given.items()}
        return advice({**dict.fromkeys(sorted(self.dismissed)), **given, **more})

    def _role(self, name: str) -> str | None:
        role = role_of(name) or self.aliases.get(key(name))
        return role if role in self.usual + self.optional else None

    def _meaning(self, name: str) -> str | None:
        role = self._role(name)
        return None if {key(name), key(role or "")} & self.dismissed else role

    def _match(self, names: list[str]) -> dict[str, list[int]]:
        roles: dict[str, list[int]] = {}
        for role, titles in self.given.items():
            places = [at for title in titles if (at := position(title, names)) is not None]
            if places and len(places) == len(titles):
                roles[role] = places
        taken = set(itertools.chain(*roles.values()))
        settled = set(roles if self.is_lenient else self.given)
        for at, name in enumerate(names):
            if not (meant := self._meaning(name)) or at in taken or meant in settled:
                continue
            if meant not in roles or key(name) == key(meant) != key(names[roles[meant][0]]):
                roles[meant] = [at]
        if "state" not in {*roles, *settled} and (parts := self._state_columns(names, roles)):
            roles["state"] = parts
        if "next_state" in self.usual + self.optional and "next_state" not in settled:
            following = [next_column(names[at], names) for at in roles.get("state", [])]
            if (
                following
                and None not in following
                and (len(following) > 1 or "next_state" not in roles)
            ):
                roles["next_state"] = [at for at in following if at is not None]
        return roles

    def _state_columns(self, names: list[str], roles: dict[str, list[int]]) -> list[int]:
        """Such as ``state_1, state_2``; or a policy's unnamed first column, as pandas writes it."""
        taken = set(itertools.chain(*roles.values()))
        parts = [at for at, n in enumerate(names) if at not in taken and is_part_of_state(n, names)]
        has_index = len(names) > 1 and key(names[0]) in ("", "unnamed0") and any(names[1:])
        return parts or [0] * (has_index and "next_state" not in self.usual)


def advice(columns: object) -> str:
    """A ``columns=`` for a message to suggest."""
    text = json.dumps(columns, ensure_ascii=False, default=str)
    return keyword("columns", re.sub(r"(?<=: )null(?=[,}])", "None", text))
