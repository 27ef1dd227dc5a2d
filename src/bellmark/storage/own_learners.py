"""What is kept of a learner whose class is the user's own."""

from dataclasses import dataclass
from typing import Any

from bellmark.base.arrays import Floats
from bellmark.learning.engine.table import Table
from bellmark.learning.engine.training import Training
from bellmark.storage.names import LeftOut, name_of


@dataclass(frozen=True, eq=False, repr=False)
class LeftOutLearner(LeftOut):
    """Answers for the learner with what it had learned, so that its run can be inspected."""

    criterion: str
    starts_informed: bool
    table: Table
    values: Floats

    def learned(self, agent: Any, rule: Any) -> Table:
        return self.table

    def state_values(self, q: Table, rule: Any) -> Floats:
        return self.values


def stored_learner(training: Training) -> Any:
    if name_of(type(learner := training.learner)):
        return learner
    table = training.learned()
    values = learner.state_values(table, training.rule)
    return LeftOutLearner(
        type(learner).__name__, learner.criterion, learner.starts_informed, table, values
    )
