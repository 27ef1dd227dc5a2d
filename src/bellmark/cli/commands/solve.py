"""``bellmark solve``."""

from typing import Annotated

import typer

from bellmark.cli import options
from bellmark.cli.session import session

SOLVING = "Solving"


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
            rich_help_panel=SOLVING,
        ),
    ] = "auto",
    criterion: Annotated[
        str, typer.Option(metavar="NAME", help="Or average or worst-case.", rich_help_panel=SOLVING)
    ] = "total",
    horizon: Annotated[int | None, options.counted("Count only this many steps.", SOLVING)] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR", help="The largest to allow in a value.", rich_help_panel=SOLVING
        ),
    ] = None,
    as_json: options.Json = False,
    rows: options.Rows = 20,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Find the best policy and its value, with a proven bound on the error."""
    with session():
        import bellmark as bm
        from bellmark.cli import output, problems

        mdp = problems.as_model(problems.load(problem, assigned, discount), discount)
        best = bm.solve(mdp, method, tolerance, horizon, criterion)
    output.present(best, as_json, rows, plot=plot, report=report)
