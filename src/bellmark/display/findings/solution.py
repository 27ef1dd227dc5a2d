"""What was found by solving."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmark.display import words
from bellmark.display.findings.finding import (
    Figure,
    Finding,
    Table,
    name_of,
    problem_settings,
)
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.table_result import TableResult


def describe_solution(best: Solution, rows: int) -> Finding:
    mdp, terms = best.mdp, best.mdp.terms
    finding = Finding(
        title=f"Solving {name_of(mdp)}",
        headline=f"The best policy {promise(best, best.value, digits=7)}.",
        figures=[
            Figure(
                f"optimal {words.quantity(terms)}",
                words.figure(words.shown(terms, best.value), 7),
                "from the start",
            ),
            Figure("error bound", words.figure(best.error_bound, 2), "proven, for every state"),
            Figure("iterations", f"{best.iterations:,}", best.method),
        ],
        tables=[policy_table(best, rows, "best", functools.partial(_best_actions, best))]
        if rows
        else [],
        settings=problem_settings(mdp)
        | aim_settings(best)
        | {"tolerance": f"{best.tolerance:.2g}"},
        data={
            "value": best.value,
            "error_bound": best.error_bound,
            "converged": best.converged,
            "method": best.method,
            "iterations": best.iterations,
            "criterion": best.criterion,
            "horizon": best.horizon,
            "discount": mdp.discount,
            "states": len(mdp.states),
        },
    )
    if not best.converged:
        finding.cautions.append(
            f"Not converged: the values may be off by up to {best.error_bound:.2g}."
        )
    finding.cautions += step_limit_caution(best)
    if hasattr(mdp, "coverage"):
        _add_evidence(finding, best)
    return finding


def _add_evidence(finding: Finding, best: Solution) -> None:
    """An estimated model's optimum is only as good as its data."""
    estimate: Any = best.mdp
    seen, terms = estimate.coverage, best.mdp.terms
    finding.headline = f"Judging by {words.count(seen.steps, 'step')}, t{finding.headline[1:]}"
    finding.figures[1] = finding.figures[1]._replace(remark="of solving the estimated model")
    finding.cautions.append(
        f"The model is estimated: {words.percent(seen.share)} of state-action pairs were tried, "
        f"{seen.rare_pairs:,} of them rarely, and "
        f"{len(seen.unseen_states):,} of the states reached were never left."
    )
    if best.criterion == "total" and best.horizon is None:
        truth = estimate.interval(best.policy)
        ends = sorted(words.shown(terms, end) for end in (truth.low, truth.high))
        span = " to ".join(map(words.figure, ends))
        finding.figures.insert(1, Figure(f"true {words.quantity(terms)}", span, "95% interval"))
        finding.data["interval"] = [truth.low, truth.high]


def promise(best: TableResult, value: float, digits: int = 4) -> str:
    """A value under a solution's criterion, such as "expects 10.3 drops"."""
    verb = "guarantees" if best.criterion == "worst-case" else "expects"
    span = " a step" * (best.criterion == "average")
    if best.horizon is not None:
        span += f" in {words.count(best.horizon, 'step')}"
    return f"{verb} {words.amount(best.mdp.terms, value, digits)}{span}"


def aim_settings(best: TableResult) -> dict[str, str]:
    if best.criterion == "average":  # It has no use for the discount.
        return {"criterion": best.criterion}
    horizon = {} if best.horizon is None else {"horizon": f"{best.horizon:,}"}
    return {"criterion": best.criterion, **horizon, "discount": f"{best.mdp.discount:.12g}"}


def step_limit_caution(best: TableResult) -> list[str]:
    if (limit := best.mdp.step_limit) is None or best.horizon is not None:
        return []
    return [f"Values are for play with no step limit, though episodes are cut off at {limit:,}."]


def _best_actions(best: Solution, at: int) -> str:
    pairs = best.mdp.pairs
    return words.listing(pairs.action_of(pair) for pair in pairs.of(at) if best.optimal_pairs[pair])


def policy_table(best: TableResult, rows: int, whose: str, actions: Callable[[int], str]) -> Table:
    """Evenly spaced states, with the likeliest start among them."""
    mdp, terms = best.mdp, best.mdp.terms
    live = np.flatnonzero(~mdp.pairs.terminal)
    start = int(np.argmax(mdp.start))
    # Sorting every label of a large model would cost more than solving it.
    candidates = {*live[:: max(1, len(live) // (50 * rows))].tolist(), start}
    in_order = sorted(sorted(candidates), key=lambda at: words.order(mdp.states[at]))
    picks = np.linspace(0, len(in_order) - 1, min(rows, len(in_order))).round().astype(int)
    picks[np.argmin(np.abs(picks - in_order.index(start)))] = in_order.index(start)
    cells = [
        [
            words.label(mdp.states[at]),
            actions(at),
            words.figure(words.shown(terms, best.values.array[at]), 7),
        ]
        for at in (in_order[pick] for pick in picks)
    ]
    return Table(
        "Policy" if best.horizon is None else "Policy at the first step",
        [words.state_name(terms), f"{whose} {terms.action}", words.quantity(terms)],
        cells,
        text_columns=2,
        remark=f"{rows:,} of {len(live):,} states." * (rows < len(live)),
    )
