"""``bellmark solve``."""

from bellmark.cli import options
from bellmark.cli.session import session


def solve(
    problem: options.Problem,
    assigned: options.Set = None,
    discount: options.Discount = None,
    method: options.Method = "auto",
    criterion: options.Criterion = "total",
    horizon: options.Horizon = None,
    target: options.Target = None,
    avoid: options.Avoid = None,
    minimise: options.Minimise = False,
    temperature: options.Temperature = None,
    tolerance: options.Tolerance = None,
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
        from bellmark.cli import delivery, problems
        from bellmark.models.problem import as_problem

        files = delivery.Files(problem, save=save, out=out, plot=plot, report=report)
        world = problems.load(problem, assigned, discount, criterion)
        keeps_history = False
        if not world.solver:
            world = as_problem(model := world.model())
            keeps_history = report is not None and method != "auto" and len(model.states) <= 10**4
        files.check(world, horizon)
        keywords = problems.goal(world, target, avoid, minimise)
        keywords |= {"history": keeps_history, "temperature": temperature}
        best = bm.solve(world.source, method, tolerance, horizon, criterion, **keywords)
    delivery.present(best, as_json, rows, files)
