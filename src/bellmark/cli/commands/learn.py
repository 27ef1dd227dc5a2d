"""``bellmark learn``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bellmark.base.errors import SettingError
from bellmark.base.interrupts import sigterm_as_interrupt
from bellmark.cli import options
from bellmark.cli.session import session

if TYPE_CHECKING:
    from bellmark.learning.run import Run
    from bellmark.models.problem import Source

# Each takes a few seconds. They are counts and not times, so that a seed repeats a run anywhere.
COMPILED_STEPS, PYTHON_STEPS = 10_000_000, 200_000


@sigterm_as_interrupt()
def learn(
    problem: options.Problem,
    assigned: options.Set = None,
    discount: options.Discount = None,
    learner: options.Learner = None,
    representation: options.Representation = None,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    step_limit: options.StepLimit = None,
    action_mask: options.ActionMask = False,
    resume: options.Resume = None,
    changed: options.Changed = False,
    as_json: options.Json = False,
    rows: options.Rows = 5,
    out: options.Out = None,
    save: options.Save = None,
    history: options.History = None,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Learn a policy by trial and error, and grade it against the optimum.

    Ctrl-C or SIGTERM stops early, and shows and saves the run so far. --save is also written
    every minute.
    """
    with session():
        from bellmark.cli import autosave, delivery, expressions, problems
        from bellmark.display.views.run import outline
        from bellmark.learning.learn import prepare
        from bellmark.learning.run import reopened

        files = delivery.Files(
            problem, save=save, out=out, history=history, plot=plot, report=report
        )
        world = problems.load(problem, assigned, discount)
        files.check(world)
        if changed and resume is None:
            raise SettingError("--changed needs the earlier run, as --resume FILE")
        if resume is None and problems.is_saved_run(problem):
            resume = Path(problem)
        parts = {
            "learner": expressions.read_part(learner, "--learner"),
            "representation": expressions.read_part(representation, "--representation"),
        }
        how: dict[str, Any] = {"seed": seed, "discount": discount, "step_limit": step_limit}
        if resume is None:
            training = prepare(world, action_mask=action_mask, **parts, **how)
        else:
            how["action_mask"] = action_mask or None
            saved = _saved_run(resume, None if changed else world.source, parts, how)
            training = reopened(saved, world.source if changed else None)
        if steps is None and episodes is None:
            steps = COMPILED_STEPS if world.is_compiled and training.is_compiled else PYTHON_STEPS
        if files.tables and not training.has_table:
            name = training.task.representation.title if training.has_values else "this agent"
            raise SettingError(
                f"cannot write {files.tables[0]}: {name} has no table of states; "
                "keep the run with --save run.bellmark"
            )
        run = autosave.train_and_keep(training, steps, episodes, files)
    again = f"--seed {run.seed}" * (seed is None and resume is None)
    delivery.present(run, as_json, rows, files, again, outline, run.interrupted)


def _saved_run(
    path: Path, world: "Source | None", parts: dict[str, Any], given: dict[str, Any]
) -> "Run":
    """A run goes on as it began, so whatever else is asked for must agree with it."""
    import bellmark as bm
    from bellmark.cli.problems import existing_file
    from bellmark.models.identity import identity

    if not isinstance(run := bm.load(existing_file(str(path)), world, **parts), bm.Run):
        raise SettingError(f"{path} holds a {type(run).__name__}, not a run")
    if lacking := run.lacking:
        raise SettingError(
            f"code is never saved, so give the {' and '.join(lacking)} again, with --resume {path}"
        )
    for name, asked in (parts | given).items():
        saved = getattr(run, name)
        if asked is not None and asked != saved and repr(asked) != repr(saved):
            raise SettingError(f"{path} has the {name} {saved!r}, and cannot go on with {asked!r}")
    if world is not None and run.problem is not world and identity(run.problem) != identity(world):
        raise SettingError(
            f"{path} is a run on another problem; 'bellmark learn {path}' resumes it, and "
            "--changed goes on with this one"
        )
    return run
