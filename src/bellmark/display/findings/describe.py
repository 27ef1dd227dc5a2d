"""The finding of any result."""

from typing import Any

import bellmark as bm
from bellmark.display.findings.finding import Finding


def describe(result: Any, rows: int) -> Finding:
    """Tables get at most this many rows. Only the result's own layer is imported."""
    if isinstance(result, bm.Solution):
        from bellmark.display.findings.solution import describe_solution

        return describe_solution(result, rows)
    if isinstance(result, bm.Grade):
        from bellmark.display.findings.grade import describe_grade

        return describe_grade(result, rows)
    if isinstance(result, bm.Evaluation | bm.BudgetedSolution):
        from bellmark.display.findings.policy import describe_policy

        return describe_policy(result, rows)
    if isinstance(result, bm.Performance):
        from bellmark.display.findings.play import describe_performance

        return describe_performance(result)
    if isinstance(result, bm.Run):
        from bellmark.display.findings.run import describe_run

        return describe_run(result, rows)
    from bellmark.display.findings.study import describe_study

    return describe_study(result, rows)
