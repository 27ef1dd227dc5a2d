"""What a run has learned, by state and pair."""

from typing import Any, NamedTuple

from bellmark.exact.system import first_best
from bellmark.learning.engine.training import Training
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy
from bellmark.models.values import ActionValues, StateValues


class LearnedTable(NamedTuple):
    greedy: FixedPolicy
    q: ActionValues | None  # An agent keeps its own.
    values: StateValues | None
    visits: ActionValues


def learned_table(training: Training, policy: Any) -> LearnedTable | None:
    """Without the rows that stand for no state."""
    if not training.has_table:
        return None
    if not training.has_values:
        rows, visits = training.rows, training.agent.q.visits[:-1]
        likeliest = FixedPolicy(rows, first_best(rows.first, policy.chances))
        return LearnedTable(likeliest, None, None, ActionValues(rows, visits))
    if not isinstance(policy, FixedPolicy):
        rows = policy.pairs if isinstance(policy, RandomPolicy) else training.rows
        policy = FixedPolicy(rows, training.best_pairs()[: len(rows.states)])
    pairs, q = policy.pairs, training.greedy().q
    values = training.learner.state_values(q, training.rule, policy.array)
    has_costs = getattr(training.task.problem, "has_costs", False)
    return LearnedTable(
        policy,
        ActionValues(pairs, q.values[: len(pairs)], has_costs),
        StateValues(pairs, values, has_costs),
        ActionValues(pairs, training.agent.q.visits[: len(pairs)]),
    )
