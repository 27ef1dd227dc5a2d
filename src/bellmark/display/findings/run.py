"""What was found by learning."""

import math

from bellmark.display import words
from bellmark.display.findings.finding import Figure, Finding, Table, name_of, problem_settings
from bellmark.display.findings.play import add_performance
from bellmark.display.findings.solution import promise, step_limit_caution
from bellmark.display.verdict import verdict_on
from bellmark.exact.grading import Grade
from bellmark.learning.representations.representation import Discrete
from bellmark.learning.run import Run


def describe_run(run: Run, rows: int) -> Finding:
    verdict = verdict_on(run)
    finding = Finding(
        title=f"Learning {name_of(run.problem)}",
        settings=problem_settings(run.problem) | _settings(run),
        data={
            "steps": run.steps,
            "episodes": run.episodes,
            "seed": run.seed,
            "learner": repr(run.learner),
            "interrupted": run.interrupted,
            **dict.fromkeys(["value", "optimal_value", "gap"]),
        },
    )
    if verdict.grade:
        _add_grade(finding, verdict.grade, rows)
    elif verdict.performance:
        add_performance(
            finding, verdict.performance, words.terms_of(run.problem, for_score=True), "learned"
        )
    else:
        finding.headline = "the learned policy could not be graded."
    finding.headline = f"After {words.count(run.steps, 'step')}, {finding.headline}"
    finding.figures.append(Figure("steps", f"{run.steps:,}", words.count(run.episodes, "episode")))
    if verdict.obstacle:
        finding.cautions.append(f"There is no exact grade, as {verdict.obstacle}.")
    if run.interrupted:
        finding.cautions.append("The run was interrupted. This is what it had learned by then.")
    return finding


def _settings(run: Run) -> dict[str, str]:
    task = run.training.task
    settings = {"learner": repr(run.learner)}
    if not isinstance(task.representation, Discrete):
        settings["representation"] = repr(task.representation)
    return settings | {
        "discount": f"{task.discount:.12g}",
        "step limit": f"{task.step_limit:,}",
        "seed": str(run.seed),
    }


def _add_grade(finding: Finding, grade: Grade, rows: int) -> None:
    best, terms = grade.optimum, grade.optimum.mdp.terms
    learned, optimal = (words.shown(terms, value) for value in (grade.value, grade.optimal_value))
    gap = grade.gap if grade.gap > 4 * best.error_bound else 0
    has_share = 0 < gap < math.inf and 0 < abs(optimal) < math.inf
    share = f"{words.percent(gap / abs(optimal))} of the optimum" if has_share else ""

    finding.headline = f"the learned policy {promise(best, grade.value, 5)}, "
    finding.headline += (
        f"against {words.figure(optimal, 5)} at best." if gap else "which is optimal."
    )
    finding.figures += [
        Figure(f"learned {words.quantity(terms)}", words.figure(learned, 5), "exact"),
        Figure(f"optimal {words.quantity(terms)}", words.figure(optimal, 5), "exact"),
        Figure("gap", words.figure(gap, 3), share),
    ]
    finding.data |= {"value": grade.value, "optimal_value": grade.optimal_value, "gap": grade.gap}
    finding.cautions += step_limit_caution(best)
    if mistakes := grade.costliest(min(rows, 10)):
        cells = [
            [
                *map(words.label, (lost.state, lost.action, lost.best_action)),
                *(words.figure(number, 3) for number in (lost.visits, lost.loss)),
            ]
            for lost in mistakes
        ]
        header = [words.state_name(terms), f"learned {terms.action}", "best", "visits", "loss"]
        remark = "Visits are per episode, discounted. All states' losses add up to the gap."
        finding.tables.append(Table("Costliest mistakes", header, cells, 3, remark))
