"""``bellmark grade``."""

from typing import Annotated

from bellmark.cli import options
from bellmark.cli.session import session

POLICIES = "A table of state and action, a saved file, or policy.py:name."


def grade(
    problem: options.Problem,
    policy: Annotated[str, options.argument("POLICY", POLICIES)],
    assigned: options.Set = None,
    discount: options.Discount = None,
    policy_columns: options.PolicyColumns = None,
    criterion: options.Criterion = "total",
    horizon: options.Horizon = None,
    target: options.Target = None,
    avoid: options.Avoid = None,
    minimise: options.Minimise = False,
    as_json: options.Json = False,
    rows: options.Rows = 5,
) -> None:
    """Find what a policy of yours is worth, and where it loses."""
    with session():
        import bellmark as bm
        from bellmark.cli import output, problems
        from bellmark.display.views.choice import describe

        world = problems.load(problem, assigned, discount, criterion)
        chosen = problems.load_policy(policy, world, policy_columns)
        goal = problems.goal(world, target, avoid, minimise)
        found = bm.grade(world, chosen, criterion=criterion, horizon=horizon, **goal)
        description = describe(found, rows)
        description.assumptions += getattr(chosen, "assumptions", ())
    output.show(description, as_json)
