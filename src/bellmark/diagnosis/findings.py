"""What a diagnosis is made of."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bellmark.models.conveniences import Displayable
from bellmark.models.labels import Label


@dataclass(frozen=True)
class Explanation:
    """One thing that is true of a run.

    Attributes:
        kind: "loss", "ties" and "play" describe. The others are causes, such as "noise".
        text: The finding in a sentence or two, with its figures.
        advice: What to try, if this is a cause.
        states: Those concerned, the most telling first.
        share: How much of the gap is put down to this cause, where there is a gap to share.
        figures: The text's numbers, by name.
    """

    kind: str
    text: str
    advice: str = ""
    states: tuple[Label, ...] = ()
    share: float | None = None
    figures: Mapping[str, float] = field(default_factory=dict)

    @property
    def is_cause(self) -> bool:
        return bool(self.advice)

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".strip()


@dataclass(frozen=True, repr=False)
class Diagnosis(Displayable):
    """A verdict on a run and the findings behind it, from `diagnose`. Iterate to get those.

    Attributes:
        verdict: How the policy stands to the optimum, in a sentence.
        findings: Each has a `kind`, such as "noise", its `text`, the `states` concerned and the
            text's `figures`. A cause also has `advice`, and its `share` of the gap.
        gap: To the optimum, or None if the problem has no table to find it from.

    Examples:
        >>> run = bm.learn(bm.problems.egg_drop(floors=20), bm.QLearning(), steps=20, seed=0)
        >>> diagnosis = bm.diagnose(run)
        >>> diagnosis.healthy, diagnosis.findings[0].kind
        (False, 'loss')
    """

    verdict: str
    findings: tuple[Explanation, ...]
    gap: float | None

    @property
    def causes(self) -> tuple[Explanation, ...]:
        """What went wrong, the weightiest first. A healthy run has none."""
        return tuple(finding for finding in self.findings if finding.is_cause)

    @property
    def healthy(self) -> bool:
        """Whether no cause was found."""
        return not self.causes

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.findings)

    def __repr__(self) -> str:
        points = (
            textwrap.fill(str(finding), 100, initial_indent="- ", subsequent_indent="  ")
            for finding in self.findings
        )
        return "\n".join([textwrap.fill(self.verdict, 100), *points])
