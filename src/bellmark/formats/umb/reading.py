"""Turn a file's arrays into a model."""

import itertools
import numbers
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.formats.umb.archive import DamagedError, read_files, read_index
from bellmark.formats.umb.index import FileIndex, Numbers
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP, checked_discount
from bellmark.models.pairs import Pairs
from bellmark.models.sets import StateSet
from bellmark.models.start import Start
from bellmark.models.terms import Terms
from bellmark.models.transitions import RawTransitions

Structure = str | float | None  # A reward structure's name, or an amount for every step.

CHOICES, BRANCHES, INITIAL = (
    "state-to-choices.bin",
    "choice-to-branches.bin",
    "state-is-initial.bin",
)
TARGETS, PROBABILITIES = "branch-to-target.bin", "branch-to-probability.bin"
ACTIONS, NAME_OFFSETS, NAMES = (
    f"actions/choices/{name}.bin" for name in ("values", "string-mapping", "strings")
)


def read_umb(
    path: Path, discount: float, start: Start, rewards: Structure, costs: Structure
) -> MDP:
    checked_discount(discount)  # Before the long part.
    if rewards is not None and costs is not None:
        raise SettingError("give either rewards or costs, not both")
    try:
        arrays = _Arrays(path, rewards if costs is None else costs)
        pairs, raw = arrays.pairs(), arrays.transitions()
        if costs is not None:
            raw = replace(raw, reward=0.0 - raw.reward)
        if start is None and (initial := arrays.flags(INITIAL)).any():
            start = initial / np.count_nonzero(initial)
        mdp = MDP.assemble(pairs, raw, start, discount)
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror or error}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    sets = {name: StateSet(mdp.states, arrays.flags(at)) for name, at in arrays.index.sets.items()}
    return replace(mdp, sets=sets, terms=Terms(is_cost=costs is not None))


class _Arrays:
    """The files that a model needs. One that is absent has the format's default."""

    def __init__(self, path: Path, structure: Structure) -> None:
        try:
            self.index = index = FileIndex(read_index(path))
            self._each_step, self._paid, self._kind = _reward_files(index, structure)
        except (ModelError, SettingError):
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            fault = f"lacks {error}" if isinstance(error, KeyError) else f"is malformed ({error})"
            raise DamagedError(f"its index {fault}") from None
        self._states, self._choices, self._branches = index.counts.values()
        sizes: dict[str, int | None] = {
            CHOICES: 8 * (self._states + 1),
            BRANCHES: 8 * (self._choices + 1),
            TARGETS: 8 * self._branches,
            PROBABILITIES: index.probability.width * self._branches if index.probability else 0,
            ACTIONS: 4 * self._choices * bool(index.actions),
            NAME_OFFSETS: 8 * (index.actions + 1),
            NAMES: None,
        }
        sizes |= dict.fromkeys([INITIAL, *index.sets.values()], (self._states + 63) // 64 * 8)
        sizes |= {file: self._kind.width * index.counts[at] for at, file in self._paid.items()}
        self._files = read_files(path, sizes)
        # The format would fill these with zeros, but only a file that was cut short lacks them.
        expected = [TARGETS, *[PROBABILITIES] * bool(index.probability)] * bool(self._branches)
        for name in set(expected) - set(self._files):
            raise DamagedError(f"it lacks {name}")
        self._first_branch = self._offsets(BRANCHES, self._choices, self._branches)
        self._first_choice = self._offsets(CHOICES, self._states, self._choices)

    def flags(self, name: str) -> Flags:
        if name not in self._files:
            return np.zeros(self._states, np.bool_)
        bits = np.unpackbits(self._array(name, "u1"), count=self._states, bitorder="little")
        return bits.view(np.bool_)

    def pairs(self) -> Pairs:
        """An action is its choice's name, or else the choice's place among the state's own."""
        first, counts = self._first_choice, np.diff(self._first_choice)
        action = np.arange(self._choices) - np.repeat(first[:-1], counts)
        actions: Any = range(counts.max())
        if NAME_OFFSETS in self._files or ACTIONS in self._files:
            actions, action = self._named(np.repeat(np.arange(self._states), counts), action)
        layout = first.astype(np.uint32), action.astype(np.uint32)
        return Pairs(Labels(range(self._states)), Labels(actions), *layout)

    def transitions(self) -> RawTransitions:
        """A step is paid the rewards of its state, its choice and its branch."""
        first, kind = self._first_branch, self.index.probability
        if kind is None and np.any(np.diff(first) != 1):
            raise ModelError("its branches have no probabilities")
        chances = self._numbers(PROBABILITIES, kind) if kind else np.ones(self._branches)
        paid = {at: file for at, file in self._paid.items() if file in self._files}
        reward = np.full(self._choices, self._each_step)
        if "states" in paid:
            reward += self._numbers(paid["states"], self._kind).repeat(np.diff(self._first_choice))
        if "choices" in paid:
            reward += self._numbers(paid["choices"], self._kind)
        if "branches" in paid:
            reward = reward.repeat(np.diff(first)) + self._numbers(paid["branches"], self._kind)
        targets = self._array(TARGETS, "<i8")
        return RawTransitions(first, targets, chances, reward, "branches" in paid)

    def _named(self, state: Counts, place: Counts) -> tuple[list[Any], Counts]:
        """A name that is empty, or shared within a state, gets the place added: "send#1"."""
        codes = self._array(ACTIONS, "<u4") if ACTIONS in self._files else np.zeros_like(place)
        if np.any(codes >= self.index.actions):
            raise DamagedError(f"{ACTIONS} holds an action that its index does not count")
        used, code = np.unique(codes, return_inverse=True)
        names, code = _distinct(self._names(used), code)
        _, group, sizes = np.unique(state * len(names) + code, False, True, True)
        is_plain = (sizes[group] == 1) & np.array([name != "" for name in names], np.bool_)[code]
        keys, action = np.unique(np.where(is_plain, 0, place + 1) * len(names) + code, False, True)
        parts = (divmod(key, len(names)) for key in keys.tolist())
        labels = [f"{names[name]}#{at - 1}" if at else names[name] for at, name in parts]
        if not any(name != "" for name in names) or len(set(labels)) < len(labels):
            return list(range(place.max(initial=-1) + 1)), place
        return labels, action

    def _names(self, codes: Any) -> list[Any]:
        if NAME_OFFSETS not in self._files:
            return list(codes.tolist())
        text = self._files.get(NAMES, b"")
        first = self._offsets(NAME_OFFSETS, self.index.actions, len(text))
        return [text[first[code] : first[code + 1]].decode(errors="replace") for code in codes]

    def _array(self, name: str, dtype: str) -> Any:
        return np.frombuffer(self._files.get(name, bytearray()), dtype)

    def _offsets(self, name: str, rows: int, total: int) -> Counts:
        if name not in self._files and rows == total:
            return np.arange(rows + 1)
        first: Counts = self._array(name, "<i8")
        if not len(first) or first[0] or first[-1] != total or np.any(first[1:] < first[:-1]):
            raise DamagedError(f"{name} does not count up from 0 to {total:,}")
        return first

    def _numbers(self, name: str, kind: Numbers) -> Floats:
        if not kind.is_rational:
            return np.asarray(self._array(name, "<f8"), float)
        distinct, which = np.unique(self._array(name, f"V{kind.width}"), return_inverse=True)
        try:
            return np.array([_ratio(each.tobytes()) for each in distinct], float)[which]
        except ArithmeticError:
            raise DamagedError(f"{name} holds a fraction that is not a finite number") from None


def _ratio(raw: bytes) -> float:
    half = len(raw) // 2
    return int.from_bytes(raw[:half], "little", signed=True) / int.from_bytes(raw[half:], "little")


def _distinct(names: list[Any], code: Counts) -> tuple[list[Any], Counts]:
    """Let equal names share a code."""
    places = dict(zip(dict.fromkeys(names), itertools.count()))
    return list(places), np.array([places[name] for name in names], np.int64)[code]


def _reward_files(index: FileIndex, structure: Structure) -> tuple[float, dict[str, str], Numbers]:
    """What every step is paid, and the files that add to it."""
    names = list(index.rewards)
    if structure is None and len(names) == 1:
        return 0.0, *index.reward_files(names[0])
    if isinstance(structure, str) and structure in names:
        return 0.0, *index.reward_files(structure)
    if isinstance(structure, numbers.Real) or (structure is None and not names):
        return float(structure or 0), {}, Numbers(False, 8)
    if structure is None:
        choices = " or ".join(keyword(sign, repr(names[0])) for sign in ("rewards", "costs"))
        raise ModelError(f"it has the reward structures {names}; pick one, as with {choices}")
    raise ModelError(f"it has no reward structure {structure!r}; there are {names or 'none'}")
