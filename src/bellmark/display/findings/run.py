"""What was found by learning."""

from bellmark.diagnosis.diagnosing import diagnose
from bellmark.display import words
from bellmark.display.findings.finding import (
    Figure,
    Finding,
    name_of,
    problem_settings,
)
from bellmark.display.findings.grade import add_grade
from bellmark.display.verdict import verdict_on
from bellmark.learning.run import Run


def outline_run(run: Run) -> Finding:
    """What is known without grading."""
    return Finding(
        title=f"Learning {name_of(run.problem)}",
        headline=f"After {words.count(run.steps, 'step')}, the learned policy was not graded.",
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


def describe_run(run: Run, rows: int) -> Finding:
    finding, verdict = outline_run(run), verdict_on(run)
    if graded := verdict.grade or verdict.performance:
        add_grade(finding, graded, "learned", rows)
    else:
        finding.headline = "the learned policy could not be graded."
    finding.headline = f"After {words.count(run.steps, 'step')}, {finding.headline}"
    finding.figures.append(Figure("steps", f"{run.steps:,}", words.count(run.episodes, "episode")))
    if verdict.obstacle:
        finding.cautions.append(f"There is no exact grade, as {verdict.obstacle}.")
    if not run.saw_reward:
        finding.cautions.append("The run never saw a reward, so its policy is arbitrary.")
    if run.interrupted:
        finding.cautions.append("The run was interrupted. This is what it had learned by then.")
    if rows:
        found = diagnose(run)
        # With a grade, the headline has already given the verdict's figures.
        lead = ["Nothing needs explaining."] * found.healthy if verdict.grade else [found.verdict]
        finding.diagnosis = [*lead, *map(str, found)]
        finding.causes = list(map(str, found.causes))
    return finding


def _settings(run: Run) -> dict[str, str]:
    settings = {"learner": repr(run.learner)}
    if run.representation:
        settings["representation"] = repr(run.representation)
    return settings | {
        "discount": f"{run.learning_discount:.12g}",
        "step limit": f"{run.step_limit:,}",
        "seed": str(run.seed),
    }
