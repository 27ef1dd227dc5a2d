"""``bellmark sensitivity``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from bellmark.cli import options
from bellmark.cli.session import session, spelling
from bellmark.formats.catalogue import TABLES

STATES = "Look for changes only here: a named set, a state or a list. Repeat for more."


def sensitivity(
    problem: options.Problem,
    name: Annotated[str, options.argument("NAME", "A setting of the problem, or discount.")],
    low: Annotated[float, options.argument("LOW", "Where its range begins.")],
    high: Annotated[float, options.argument("HIGH", "Where it ends.")],
    assigned: options.Set = None,
    discount: options.Discount = None,
    points: Annotated[int, options.counted("Values to begin with.", options.SOLVING)] = 21,
    whole: Annotated[
        bool, options.option(None, options.SOLVING, "Try only whole numbers.", "--whole")
    ] = False,
    states: Annotated[list[str] | None, options.option("STATES", options.SOLVING, STATES)] = None,
    criterion: options.Criterion = "total",
    horizon: options.Horizon = None,
    target: options.Target = None,
    avoid: options.Avoid = None,
    minimise: options.Minimise = False,
    as_json: options.Json = False,
    rows: options.Rows = 20,
    out: Annotated[Path | None, options.written("Write the optima as a table.", *TABLES)] = None,
    save: options.Save = None,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Vary one setting, and find where the best actions change."""
    with session(), spelling(whole="--whole", states="--states"):
        import bellmark as bm
        from bellmark.cli import delivery, expressions, problems
        from bellmark.models.mdp import MDP
        from bellmark.models.problem import ENVIRONMENT_DISCOUNT, as_problem

        files = delivery.Files(problem, save=save, out=out, plot=plot, report=report)
        name = name.replace("-", "_")
        if name in expressions.assignments(assigned):
            raise bm.SettingError(f"{name} cannot be both varied and given with --set")
        if name == "discount":
            make: Any = problems.load(problem, assigned, low, criterion).source
        else:
            make = problems.maker(problem, assigned, discount)

        def first() -> MDP:
            varied = {name: int(low) if whole else low}
            made = expressions.call(make, problem, **varied) if callable(make) else make
            return as_problem(made, discount).model()

        named = problems.state_sets(first, target=target, avoid=avoid, states=states)
        if problem.startswith(problems.GYM) and name != "discount" and discount is None:
            discount = ENVIRONMENT_DISCOUNT
        keywords: dict[str, Any] = {"horizon": horizon, "criterion": criterion, **named}
        keywords |= {"minimise": minimise, "discount": discount}
        found = bm.sensitivity(make, name, low, high, points=points, whole=whole, **keywords)
        found = replace(found, terms=replace(found.terms, source=problem))
    delivery.present(found, as_json, rows, files)
