"""The parts of a finding. All their text is plain, and is escaped by whatever shows it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bellmark.display import words
from bellmark.models.problem import as_problem, is_problem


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
    """A run that was loaded without its environment has only a stand-in for it."""
    return as_problem(problem).name if is_problem(problem) else problem.name


def problem_settings(source: Any) -> dict[str, str]:
    settings = {"problem": name_of(source)}
    if not is_problem(source):
        return settings
    if options := (problem := as_problem(source)).options:
        settings["options"] = ", ".join(f"{name}={value!r}" for name, value in options.items())
    if (mdp := problem.own_model) is not None:
        sizes = {
            "state": len(mdp.states),
            "state-action pair": len(mdp.pairs),
            "transition": len(mdp.transitions.next_state),
        }
        settings["size"] = ", ".join(words.count(size, noun) for noun, size in sizes.items())
    return settings
