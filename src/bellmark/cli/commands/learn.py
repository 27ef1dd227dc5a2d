"""``bellmark learn``."""

from typing import Annotated

import typer

from bellmark.cli import options
from bellmark.cli.session import INTERRUPTED, session

# Each takes a few seconds. They are counts and not times, so that a seed repeats a run anywhere.
COMPILED_STEPS, PYTHON_STEPS = 10_000_000, 200_000


def learn(
    problem: options.Problem,
    assigned: options.Set = None,
    discount: options.Discount = None,
    learner: Annotated[
        str | None,
        typer.Option(
            metavar="CALL",
            help="Such as sarsa, 'sarsa(step_size=0.5)' or rules.py:name. See 'bellmark list'.",
            rich_help_panel=options.LEARNING,
        ),
    ] = None,
    representation: options.Representation = None,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    seed: Annotated[
        int | None, options.counted("Repeats a run. By default one is drawn.", options.LEARNING)
    ] = None,
    step_limit: options.StepLimit = None,
    action_mask: options.ActionMask = False,
    as_json: options.Json = False,
    rows: options.Rows = 5,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Learn a policy by trial and error, and grade it against the optimum.

    Ctrl-C stops early, and shows the run so far.
    """
    with session():
        import bellmark as bm
        from bellmark.cli import expressions, output, problems

        world = problems.load(problem, assigned, discount)
        if steps is None and episodes is None:
            steps = COMPILED_STEPS if problems.is_compiled(world) else PYTHON_STEPS
        run = bm.learn(
            world,
            expressions.read_part(learner, "--learner"),
            representation=expressions.read_part(representation, "--representation"),
            steps=steps,
            episodes=episodes,
            seed=seed,
            discount=discount,
            step_limit=step_limit,
            action_mask=action_mask,
        )
    again = f"--seed {run.seed}" * (seed is None)
    output.present(run, as_json, rows, again=again, plot=plot, report=report)
    if run.interrupted:
        raise typer.Exit(INTERRUPTED)
