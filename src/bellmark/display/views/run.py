"""What was found by learning."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from bellmark.base.errors import ModelError, SettingError
from bellmark.diagnosis.diagnosing import diagnose
from bellmark.display import plots, words
from bellmark.display.runs import feature_names, grade_of, is_quick_to_grade, problem_of
from bellmark.display.views.description import Description, Panel, TextTable
from bellmark.display.views.grade import add_grade
from bellmark.display.views.play import add_performance
from bellmark.evaluation.grading import Grade
from bellmark.evaluation.performance import Performance
from bellmark.learning.learners.prediction import Prediction
from bellmark.learning.run import Run
from bellmark.learning.world_model.insight import Insight

if TYPE_CHECKING:
    from bellmark.storage.left_out import LeftOut

FEATURES = (
    "Importance is a feature's share of what the policy would lose if each were shuffled in turn. "
    "The model's predictions are judged on steps that it was not fitted to."
)


def outline(run: Run) -> Description:
    """What is known without grading."""
    if problem := problem_of(run.problem):
        description = Description.of("Learning", problem)
    else:
        name = cast("LeftOut", run.problem).name
        description = Description(f"Learning {name}", settings={"problem": name})
    description.headline = _after(run, "the learned policy was not graded.")
    description.settings |= _settings(run)
    description.data = {
        "steps": run.steps,
        "episodes": run.episodes,
        "seed": run.seed,
        "learner": repr(run.learner),
        "interrupted": run.interrupted,
        **dict.fromkeys(["value", "optimal_value", "gap", "regret"]),
    }
    return description


def preview(run: Run, rows: int) -> Description:
    """Without the diagnosis, and with a grade only if that is quick to find."""
    description = outline(run)
    if not is_quick_to_grade(run):
        description.headline = "the learned policy is yet to be graded."
        description.diagnosis = ["Read its .value, or ask for its .report()."]
    else:
        is_slow = (grade := grade_of(run)) and not grade.has_quick_losses
        _add_earnings(description, run, 0 if is_slow else rows)
    _add_course(description, run, rows)
    return description


def describe(run: Run, rows: int) -> Description:
    description = outline(run)
    _add_earnings(description, run, rows)
    _add_course(description, run, rows)
    if (regret := run.regret) is not None:
        description.add("regret", words.figure(regret), "lost by all the steps of learning")
        description.data["regret"] = regret
    if rows:
        found = diagnose(run)
        # With a grade, the headline has already given the verdict's figures.
        lead = ["Nothing needs explaining."] * found.healthy if grade_of(run) else [found.verdict]
        description.diagnosis = [*lead, *map(str, found)]
        description.causes = list(map(str, found.causes))
    return description


def panels(run: Run) -> Iterator[Panel]:
    if grade_of(run):
        if isinstance(run.learner, Prediction):
            yield (
                plots.value_error,
                "How far the predicted values were from the policy's true ones.",
            )
        yield plots.gap, "How much worse than optimal the policy was, over time."
        yield plots.policy, "Only a mistake in a state that the policy reaches costs anything."
        yield plots.values, "What the learned policy really earns from each state."
        yield plots.returns, "What the learner earned as it went, exploration included."
        yield plots.regret, "What its actions lost against the best ones, summed over the steps."
    else:
        yield plots.scores, "Each episode while learning, exploration included."
        if run.insight:
            yield plots.features, FEATURES
        yield plots.returns, "What the learner earned between one checkpoint and the next."
        if run.has_table:
            yield plots.policy, "The action that the learner prefers in each state visited."
            yield plots.values, "What the learner believes each state is worth."
    if run.has_table:
        yield plots.visits, "Where the learner's experience comes from."
    if run.has_q:
        yield plots.q, "What the learner believes of each action in one state that matters."
    if run.watched_state is not None:
        yield plots.watched, "How its beliefs about the watched state changed."


def _add_course(description: Description, run: Run, rows: int) -> None:
    """How the learning went."""
    description.headline = _after(run, description.headline)
    description.add("steps", f"{run.steps:,}", words.count(run.episodes, "episode"))
    if run.insight:
        _add_insight(description, run.insight, feature_names(run), rows)
    if not run.saw_reward:
        description.cautions.append("The run never saw a reward, so its policy is arbitrary.")
    if run.interrupted:
        description.cautions.append("The run was interrupted. This is what it had learned by then.")


def _add_earnings(description: Description, run: Run, rows: int) -> None:
    """Add the grade, or else what playing shows, or else why there is neither."""
    try:
        grade = run.grade
    except ModelError as error:
        return _add_obstacle(description, str(error))
    if grade:
        if isinstance(run.learner, Prediction) and run.value_error is not None:
            return _add_prediction(description, run.value_error, grade, rows)
        return add_grade(description, grade, "learned", rows)
    try:
        return add_performance(description, cast(Performance, run.performance), "learned")
    except SettingError:
        if not run.lacking:
            raise
        return _add_obstacle(description, "the run was loaded without its code")


def _add_prediction(description: Description, error: float, grade: Grade, rows: int) -> None:
    description.add("value error", words.figure(error), "root mean square, of the prediction")
    description.data["value_error"] = error
    add_grade(description, grade, "improved", rows)
    lead = f"the predicted values are off by {words.figure(error, 3)}"
    description.headline = f"{lead}, and {description.headline}"


def _add_obstacle(description: Description, obstacle: str) -> None:
    description.headline = "the learned policy could not be graded."
    description.cautions.append(f"There is no exact grade, as {obstacle}.")


def _add_insight(description: Description, found: Insight, names: list[str], rows: int) -> None:
    def percent(share: float) -> str:
        return "" if math.isnan(share) else f"{share:.0%}"

    ranked = sorted(zip(names, found.importance, found.accuracy, strict=False), key=lambda f: -f[1])
    cells = [[name, *map(percent, shares)] for name, *shares in ranked[:rows]]
    source = "in its model of the world" if found.from_model else "on real steps alone"
    remark = f"The policy was trained {source}."
    if found.memory:
        remark += f" It also goes by {words.count(found.memory, 'earlier observation')}."
    if rewards := percent(found.accuracy[-1]):
        remark += f" The model predicts {rewards} of the variation in rewards."
    header = ["feature", "importance", "change predicted"]
    description.tables += [TextTable("What was learned", header, cells, remark=remark)] * bool(rows)
    description.data |= {"importance": found.importance.tolist(), "memory": found.memory}


def _after(run: Run, outcome: str) -> str:
    return f"After {words.count(run.steps, 'step')}, {outcome}"


def _settings(run: Run) -> dict[str, str]:
    settings = {"learner": repr(run.learner)}
    if run.representation:
        settings["representation"] = repr(run.representation)
    return settings | {
        "discount": f"{run.learning_discount:.12g}",
        "step limit": f"{run.step_limit:,}",
        "seed": str(run.seed),
    }
