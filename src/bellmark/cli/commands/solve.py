"""``bellmark solve``."""

from typing import Annotated, Any, cast

import typer

from bellmark.cli import options
from bellmark.cli.session import session


def solve(
    problem: options.Problem,
    assigned: options.Set = None,
    discount: options.Discount = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="Or value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration "
            "or linear-programming (vi, gs, pi, mpi, lp).",
            rich_help_panel=options.SOLVING,
        ),
    ] = "auto",
    criterion: options.Criterion = "total",
    horizon: options.Horizon = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="The largest to allow in a value.",
            rich_help_panel=options.SOLVING,
        ),
    ] = None,
    as_json: options.Json = False,
    rows: options.Rows = 20,
    out: options.Out = None,
    save: options.Save = None,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Find the best policy and its value, with a proven bound on the error."""
    with session():
        import bellmark as bm
        from bellmark.cli import delivery, output, problems
        from bellmark.display.findings.play import describe_best_play

        files = delivery.Files(problem, save=save, out=out, plot=plot, report=report)
        model = problems.as_model(problems.load(problem, assigned, discount), discount)
        files.check(model, horizon)
        if isinstance(model, bm.MDP):
            keeps_history = report is not None and method != "auto" and len(model.states) <= 10**4
            best = bm.solve(model, method, tolerance, horizon, criterion, history=keeps_history)
        elif files.paths:
            raise bm.SettingError(f"{problem} has no table of states to save or draw")
        else:
            how: Any = {"method": method, "tolerance": tolerance}
            how |= {"horizon": horizon, "criterion": criterion}
            finding = describe_best_play(model, cast(Any, bm.solve(model, **how)))
    if isinstance(model, bm.MDP):
        delivery.present(best, as_json, rows, files)
    else:
        output.show(finding, as_json)
