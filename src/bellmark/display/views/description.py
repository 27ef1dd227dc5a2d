"""The parts of a description. All their text is plain, and is escaped by whatever shows it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from bellmark.display import words
from bellmark.models.mdp import MDP
from bellmark.models.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Panel = tuple[Callable[..., "Axes"], str]  # A plot of the result into ``ax``, and its caption.


class KeyFigure(NamedTuple):
    name: str
    text: str
    remark: str = ""


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # The leading ones. The rest hold numbers.
    remark: str = ""


class Section(NamedTuple):
    """Plots beside tables, for a page."""

    title: str
    panels: list[Panel]
    tables: list[TextTable]


@dataclass
class Description:
    """A result, most important part first."""

    title: str
    headline: str = ""
    decision: str = ""  # It goes before the headline.
    figures: list[KeyFigure] = field(default_factory=list)
    proof: list[KeyFigure] = field(default_factory=list)  # Figures of the computation.
    cautions: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)  # Those made in reading a table.
    diagnosis: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)  # The part of it to act on.
    tables: list[TextTable] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    details: list[tuple[str, str]] = field(default_factory=list)  # Settings too long to print.
    data: dict[str, Any] = field(default_factory=dict)  # For programs to read.
    model: MDP | None = None  # For the report's checksum.

    @classmethod
    def of(cls, doing: str, problem: Problem) -> Self:
        """Begin with the problem: `doing` is such as "Solving"."""
        settings = {"problem": problem.name}
        if problem.options:
            settings["options"] = ", ".join(f"{k}={v!r}" for k, v in problem.options.items())
        if (mdp := problem.own_model) is not None:
            sizes = {
                "state": len(mdp.states),
                "state-action pair": len(mdp.pairs),
                "transition": mdp.stored.outcome_count,
            }
            settings["size"] = ", ".join(words.count(size, noun) for noun, size in sizes.items())
        assumed = mdp.assumptions if mdp else []
        return cls(f"{doing} {problem.name}", settings=settings, assumptions=assumed, model=mdp)

    def add(self, name: str, text: str, remark: str = "") -> None:
        self.figures.append(KeyFigure(name, text, remark))
