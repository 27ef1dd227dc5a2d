"""What was found of one policy on a table: a given one, or the best within budgets."""

from bellmark.display import words
from bellmark.display.findings.finding import Figure, Finding, name_of, problem_settings
from bellmark.display.findings.solution import (
    aim_settings,
    policy_table,
    promise,
    step_limit_caution,
)
from bellmark.evaluation.budgets import BudgetedSolution
from bellmark.evaluation.evaluating import Evaluation


def describe_policy(result: Evaluation | BudgetedSolution, rows: int) -> Finding:
    mdp, terms, chances = result.mdp, result.mdp.terms, result.policy.chances
    is_best = isinstance(result, BudgetedSolution)
    whose = "best policy within the budgets" if is_best else "given policy"

    def actions(at: int) -> str:
        taken = [pair for pair in mdp.pairs.of(at) if chances[pair]]
        shares = [f" ({words.percent(chances[pair])})" * (len(taken) > 1) for pair in taken]
        names = (words.label(mdp.pairs.action_of(pair)) for pair in taken)
        return words.listing(name + share for name, share in zip(names, shares, strict=True))

    value, doubt = words.shown(terms, result.value), result.interval.high - result.value
    finding = Finding(
        title=f"{'Solving' if is_best else 'Evaluating a policy for'} {name_of(mdp)}",
        headline=f"The {whose} {promise(result, result.value, digits=7)}.",
        figures=[
            Figure(words.quantity(terms), words.figure(value, 7), "from the start"),
            Figure("error bound", words.figure(doubt, 2), "proven"),
        ],
        cautions=step_limit_caution(result),
        tables=[policy_table(result, rows, "chosen", actions)] if rows else [],
        settings=problem_settings(mdp) | aim_settings(result),
        data={"value": result.value, "error_bound": result.error_bound},
    )
    if isinstance(result, BudgetedSolution):
        for name, cost in result.costs.items():
            price = f"one more unit would earn {words.figure(result.prices[name])}"
            finding.figures.append(Figure(f"budget {words.label(name)}", words.figure(cost), price))
    return finding
