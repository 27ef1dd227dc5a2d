"""The parts of a finding. All their text is plain, and is escaped by whatever shows it."""

import functools
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bellmark.display import words
from bellmark.models.mdp import MDP


class Figure(NamedTuple):
    name: str
    text: str
    remark: str = ""


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # The leading ones. The rest hold numbers.
    remark: str = ""


@dataclass
class Finding:
    """A result, most important part first."""

    title: str
    headline: str = ""
    figures: list[Figure] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    diagnosis: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)  # The part of it to act on.
    tables: list[Table] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    details: list[tuple[str, str]] = field(default_factory=list)  # Settings too long to print.
    data: dict[str, Any] = field(default_factory=dict)  # For programs to read.


def name_of(problem: Any) -> str:
    if source := words.terms_of(problem).source:
        return source
    if isinstance(problem, MDP):
        return f"a model of {words.count(len(problem.states), 'state')}"
    spec = getattr(problem, "spec", None)
    return str(getattr(spec, "id", None) or getattr(problem, "name", type(problem).__name__))


def problem_settings(problem: Any) -> dict[str, str]:
    settings = {"problem": name_of(problem)}
    if options := getattr(getattr(problem, "spec", None), "kwargs", None):
        settings["options"] = ", ".join(f"{name}={value!r}" for name, value in options.items())
    if isinstance(problem, MDP):
        sizes = {
            "state": len(problem.states),
            "state-action pair": len(problem.pairs),
            "transition": len(problem.transitions.next_state),
        }
        settings["size"] = ", ".join(words.count(size, noun) for noun, size in sizes.items())
    return settings


def identity(problem: Any) -> Any:
    """Equal for problems that are the same, as far as can be told without running any code."""
    if isinstance(problem, MDP):
        arrays = problem.pairs.first, problem.pairs.action, *problem.transitions, problem.start
        checksum = functools.reduce(
            lambda so_far, array: zlib.crc32(np.ascontiguousarray(array).data, so_far), arrays, 0
        )
        return f"{checksum:08x}"
    return getattr(problem, "name", None), repr(getattr(problem, "parameters", None))
