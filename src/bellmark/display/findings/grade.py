"""What was found of a policy, beside the optimum."""

import math

from bellmark.display import words
from bellmark.display.findings.finding import Figure, Finding, Table, name_of, problem_settings
from bellmark.display.findings.play import add_performance
from bellmark.display.findings.solution import aim_settings, promise, step_limit_caution
from bellmark.evaluation.grading import Grade
from bellmark.evaluation.performance import Performance

MOST_MISTAKES = 50


def describe_grade(grade: Grade, rows: int) -> Finding:
    settings = problem_settings(grade.mdp) | aim_settings(grade.optimum)
    finding = Finding(f"Grading a policy for {name_of(grade.mdp)}", settings=settings)
    add_grade(finding, grade, "given", rows)
    finding.headline = words.sentence(finding.headline)
    return finding


def add_grade(finding: Finding, grade: Grade | Performance, whose: str, rows: int) -> None:
    if isinstance(grade, Performance):
        add_performance(finding, grade, whose)
        return
    best, terms = grade.optimum, grade.optimum.mdp.terms
    earned, optimal = (words.shown(terms, value) for value in (grade.value, grade.optimal_value))
    gap = grade.gap if grade.gap > 4 * grade.error_bound or math.isinf(grade.gap) else 0
    has_share = 0 < gap < math.inf and 0 < abs(optimal) < math.inf
    share = f"{words.percent(gap / abs(optimal))} of the optimum" if has_share else ""

    verdict = f"against {words.figure(optimal, 5)} at best" if gap else "which is optimal"
    finding.headline = f"the {whose} policy {promise(best, grade.value, 5)}, {verdict}."
    finding.figures += [
        Figure(f"{whose} {words.quantity(terms)}", words.figure(earned, 5), "exact"),
        Figure(f"optimal {words.quantity(terms)}", words.figure(optimal, 5), "exact"),
        Figure("gap", words.figure(gap, 3), share),
    ]
    finding.data |= {"value": grade.value, "optimal_value": grade.optimal_value, "gap": grade.gap}
    if gap == math.inf and best.criterion == "total":
        finding.cautions.append("The gap is infinite because the policy may never end an episode.")
    finding.cautions += step_limit_caution(best)
    finding.tables += _mistakes(grade, whose, min(rows, MOST_MISTAKES))


def _mistakes(grade: Grade, whose: str, rows: int) -> list[Table]:
    terms = grade.optimum.mdp.terms
    cells = [
        [
            *map(words.label, (lost.state, lost.action, lost.best_action)),
            *(words.figure(number, 3) for number in (lost.visits, lost.loss)),
        ]
        for lost in (grade.costliest(rows) if rows else [])
    ]
    header = [words.state_name(terms), f"{whose} {terms.action}", "best", "visits", "loss"]
    remark = "Visits count as rewards do. All states' losses add up to the gap."
    return [Table("Costliest mistakes", header, cells, 3, remark)] if cells else []
