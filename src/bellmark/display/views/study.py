"""What was found by a sweep."""

import functools
import math
from collections.abc import Iterator
from typing import Any

from bellmark.base.interval import Interval
from bellmark.display import plots, words
from bellmark.display.views.description import Description, Panel, TextTable
from bellmark.models.problem import as_problem
from bellmark.studies.statistics import is_unanimous
from bellmark.studies.study import Study, means
from bellmark.studies.variant import Variant

MOST_DETAILED = 200  # variants

Row = tuple[Any, ...]  # Of the ranking. It begins with a variant's name and its mean.


def describe(study: Study, rows: int) -> Description:
    summary, metric = study.summary(), words.column(study.metric)
    ranking = summary.select("variant", study.metric, "runs", "failed").rows()
    runs, failed = len(study.table), len(study.failures)
    problems = {id(variant.problem): variant for variant in study.variants}
    is_shared = len(problems) == 1
    with study.variants[0].opened() as (source, _, _):
        problem = as_problem(source)
    name = problem.name.partition("(")[0]
    description = Description(f"A study of {name}", settings={"problem": name})
    if is_shared:
        description = Description.of("A study of", problem)
    description.headline = "No run finished."
    description.cautions = list(map(words.sentence, study.remarks))
    detailed = study.variants[:MOST_DETAILED]
    description.details = [(variant.name, _arguments(variant, is_shared)) for variant in detailed]
    description.data = {"metric": study.metric, "runs": runs, "failed": failed}
    description.settings |= _lengths(study) | {"seeds": _seeds(study.seeds)}
    description.data |= {"seeds": len(study.seeds), "interrupted": study.interrupted}
    description.data["summary"] = summary.to_dicts()
    if scored := [row for row in ranking if row[1] is not None]:
        name, centre, *_ = scored[0]
        description.data["best"] = name
        description.headline = (
            f"{_quoted(name)} ends with a mean {metric} of {words.figure(centre, 3)}"
        )
        interval = _interval_of_best(study, name, len(scored))
        description.add(f"best mean {metric}", words.figure(centre, 3), interval)
        if len(scored) > 1:
            _add_comparison(description, study, scored[0], scored[1])
        description.headline += "."
    seeds = words.count(len(study.seeds), "seed")
    variants = words.count(len(study.variants), "variant")
    description.add("runs", f"{runs:,}", f"{variants} on {seeds}")

    intervals = means(summary, study.metric)
    cells = [
        [
            words.variant(name),
            words.figure(centre),
            _span(intervals[name]),
            f"{done:,}",
            *[f"{lost:,}"] * (failed > 0),
        ]
        for name, centre, done, lost in ranking[:rows]
    ]
    header = ["variant", f"mean {metric}", "95% interval", "runs", *["failed"] * (failed > 0)]
    remark = f"The best {rows:,} of {len(ranking):,}." * (len(ranking) > rows)
    description.tables += [TextTable("Ranking", header, cells, remark=remark)] * bool(cells)
    return description


def panels(study: Study) -> Iterator[Panel]:
    from bellmark.display.plots.curves import MOST_CURVES

    among = f" of the best {MOST_CURVES} variants" * (len(study.variants) > MOST_CURVES)
    means = f"Means over seeds{among}, with 95% intervals."
    if study.metric == "value_error":
        yield plots.value_error, f"How far the predicted values were from the true ones. {means}"
    if study.metric == "gap":
        yield plots.gap, f"How much worse than optimal the policy was at each checkpoint. {means}"
    yield plots.ranking, "A dot for each run, and the mean with its 95% interval."
    yield plots.returns, f"What learners earned as they went, exploration included. {means}"
    if study.metric == "gap":
        yield plots.regret, f"What their actions lost against the best ones so far. {means}"
    varied = [setting for setting in study.settings if study.table[setting].n_unique() > 1]
    for setting in varied:
        sensitivity = functools.partial(plots.sensitivity, setting=setting)
        yield sensitivity, "Final results with 95% intervals, for at most the six best lines."
    if len(varied) > 1:
        sensitivity = functools.partial(plots.sensitivity, setting=varied[0], second=varied[1])
        yield sensitivity, "Final results, for the best choice of any other settings."


def _interval_of_best(study: Study, name: str, candidates: int) -> str:
    """The best of many is partly the luckiest, so Bonferroni's rule widens its interval."""
    summary = study.only(name).summary(study.metric, confidence=1 - 0.05 / candidates)
    best = means(summary, study.metric)[name]
    if math.isnan(best.low) or is_unanimous(best):
        return _span(best)
    return f"95% interval {_span(best)}" + f", as the best of {candidates:,}" * (candidates > 1)


def _add_comparison(description: Description, study: Study, best: Row, second: Row) -> None:
    by_variant = study.table.drop_nulls(study.metric).partition_by("variant", as_dict=True)
    if not set(by_variant[best[0],]["seed"]) & set(by_variant[second[0],]["seed"]):
        return
    paired = study.compare(best[0], second[0])
    rival, theirs = _quoted(second[0]), words.figure(second[1], 3)
    if paired.winner == best[0]:
        description.headline += f", and beats the runner-up, {rival}, at {theirs}"
    elif paired.wins or paired.losses:
        description.headline += f", but its lead over {rival}, at {theirs}, may be chance"
    else:
        description.headline += f", and {rival} ties with it on every seed"
    seeds = paired.wins + paired.ties + paired.losses
    remark = f"against the runner-up; {paired.ties:,} tied; p = {paired.p_value:.2g}"
    description.add("seeds won", f"{paired.wins:,} of {seeds:,}", remark)


def _quoted(name: str) -> str:
    return f"“{words.label(words.variant(name), 120)}”"


def _span(mean: Interval) -> str:
    low, high = mean
    if is_unanimous(mean):
        return "the same on every seed"
    if math.isnan(low):
        return ""
    is_rounding = abs(low) < 1e-10 * abs(high) < math.inf
    return f"{words.figure(0 if is_rounding else low, 3)} to {words.figure(high, 3)}"


def _seeds(seeds: tuple[int, ...]) -> str:
    is_a_row = len(seeds) > 2 and seeds == tuple(range(seeds[0], seeds[0] + len(seeds)))
    return f"{seeds[0]} to {seeds[-1]}" if is_a_row else ", ".join(map(str, seeds))


def _lengths(study: Study) -> dict[str, str]:
    lengths = zip(*(variant.lengths() for variant in study.variants), strict=True)
    return {
        f"{unit} a run": " or ".join(f"{n:,}" for n in sorted(filter(None, set(counts))))
        for unit, counts in zip(("steps", "episodes"), lengths, strict=True)
        if any(counts)
    }


def _arguments(variant: Variant, is_shared: bool) -> str:
    problem = []
    if not is_shared:
        with variant.opened() as (made, _, _):
            problem = [as_problem(made).name]
    keywords = (f"{name}={words.code(value)}" for name, value in variant.keywords.items())
    return ", ".join([*problem, *keywords])
