"""What was found of a policy, beside the optimum."""

import math

from bellmark.display import words
from bellmark.display.views.description import Description, TextTable
from bellmark.display.views.policy import outline, promise, step_limit_caution
from bellmark.display.views.policy import panels as panels
from bellmark.evaluation.grading import Grade
from bellmark.models.labels import Label
from bellmark.models.terms import Terms

MOST_MISTAKES = 50


def describe(grade: Grade, rows: int) -> Description:
    description = outline("Grading a policy for", grade.optimum)
    add_grade(description, grade, "given", rows)
    description.headline = words.sentence(description.headline)
    return description


def preview(grade: Grade, rows: int) -> Description:
    return describe(grade, rows if grade.has_quick_losses else 0)


def add_grade(description: Description, grade: Grade, whose: str, rows: int) -> None:
    best, terms = grade.optimum, grade.optimum.terms
    earned, optimal = (words.shown(terms, value) for value in (grade.value, grade.optimal_value))
    gap = grade.gap if grade.gap > 4 * grade.error_bound or math.isinf(grade.gap) else 0
    has_share = 0 < gap < math.inf and 0 < abs(optimal) < math.inf
    share = f"{words.percent(gap / abs(optimal))} of the optimum" if has_share else ""

    verdict = f"against {words.figure(optimal, 5)} at best" if gap else "which is optimal"
    description.headline = f"the {whose} policy {promise(best, grade.value, 5)}, {verdict}."
    description.add(f"{whose} {words.quantity(terms)}", words.figure(earned, 5), "exact")
    description.add(f"optimal {words.quantity(terms)}", words.figure(optimal, 5), "exact")
    description.add("gap", words.figure(gap, 3), share)
    description.data |= {
        "value": grade.value,
        "optimal_value": grade.optimal_value,
        "gap": grade.gap,
    }
    if gap == math.inf and best.criterion == "total":
        who = "another" if best.minimise else "the"
        fault = "miss the target" if best.goal else "never end an episode"
        description.cautions.append(f"The gap is infinite because {who} policy may {fault}.")
    description.cautions += step_limit_caution(best)
    description.tables += _mistakes(grade, whose, min(rows, MOST_MISTAKES))


def _mistakes(grade: Grade, whose: str, rows: int) -> list[TextTable]:
    terms = grade.optimum.terms
    cells = [
        [
            words.state(terms, lost.state),
            *(_choice(terms, each) for each in (lost.action, lost.best_action)),
            *(words.figure(number, 3) for number in (lost.visits, lost.loss)),
        ]
        for lost in (grade.costliest(rows) if rows else [])
    ]
    header = [words.state_heading(terms), f"{whose} {terms.action}", "best", "visits", "loss"]
    remark = "Visits are weighted as rewards are. All states' losses add up to the gap."
    return [TextTable("Costliest mistakes", header, cells, 3, remark)] if cells else []


def _choice(terms: Terms, taken: Label) -> str:
    """An action, or a random policy's ``{action: probability}``."""
    if not isinstance(taken, dict):
        return words.action(terms, taken)
    likeliest = sorted(taken, key=lambda action: -taken[action])
    return words.listing(f"{words.action(terms, a)} ({words.percent(taken[a])})" for a in likeliest)
