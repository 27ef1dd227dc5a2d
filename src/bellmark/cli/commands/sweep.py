"""``bellmark sweep``."""

import math
from pathlib import Path
from typing import Annotated

from bellmark.base.interrupts import sigterm_as_interrupt
from bellmark.cli import options
from bellmark.cli.options import option
from bellmark.cli.session import session
from bellmark.formats.catalogue import TABLES

STUDY = "The study"
LEARNERS = "As for learn, or NAME=CALL. Repeat it to compare learners."
VARY = "Values to try for any setting, such as step_size=0.1,0.5. Repeat it for a grid."
DIRECTORY = "Keep finished runs here, so that the study can resume or grow."
STEPS = "Of each run. By default 1e6, or 5e4 in Python code."
COMPILED_STEPS, PYTHON_STEPS = 1_000_000, 50_000


@sigterm_as_interrupt()
def sweep(
    problem: options.Problem,
    assigned: options.Set = None,
    discount: options.Discount = None,
    learner: Annotated[list[str] | None, option("CALL", STUDY, LEARNERS)] = None,
    vary: Annotated[list[str] | None, option("NAME=A,B,...", STUDY, VARY)] = None,
    seeds: Annotated[int, options.counted("How many seeds each variant gets.", STUDY)] = 10,
    seed: Annotated[int, options.counted("The first of them.", STUDY)] = 0,
    workers: Annotated[int | None, options.counted("By default, one a core.", STUDY)] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", STUDY, "Run on this Dask scheduler.")
    ] = None,
    directory: Annotated[Path | None, option("FOLDER", STUDY, DIRECTORY)] = None,
    representation: options.Representation = None,
    steps: Annotated[int | None, options.counted(STEPS, options.LEARNING)] = None,
    episodes: options.Episodes = None,
    step_limit: options.StepLimit = None,
    action_mask: options.ActionMask = False,
    as_json: options.Json = False,
    rows: options.Rows = 20,
    out: Annotated[Path | None, options.written("Write a row for each run.", *TABLES)] = None,
    history: options.History = None,
    plot: options.Plot = None,
    report: options.Report = None,
) -> None:
    """Compare learners and settings over many seeds.

    Ctrl-C or SIGTERM stops early, and shows the runs that have finished.
    """
    with session():
        import bellmark as bm
        from bellmark.base import settings
        from bellmark.cli import delivery, expressions, problems

        files = delivery.Files(problem, out=out, history=history, plot=plot, report=report)
        maker = problems.maker(problem, assigned, discount)
        grid = expressions.read_grid(vary)
        files.check_tables(seeds * len(learner or [None]) * math.prod(map(len, grid.values())))
        learners = expressions.read_learners(learner or [])
        if steps is None and episodes is None and not grid.keys() & {"steps", "episodes"}:
            is_compiled = problems.load(problem, assigned, discount).is_compiled
            is_compiled &= not any(isinstance(each, bm.Agent) for each in learners.values())
            steps = COMPILED_STEPS if is_compiled else PYTHON_STEPS
        study = bm.sweep(
            maker,
            learners or None,
            grid=grid,
            seeds=range(seed, seed + settings.whole("--seeds", seeds, 1, 10**7)),
            steps=steps,
            episodes=episodes,
            workers=workers,
            executor=scheduler,
            directory=directory,
            representation=expressions.read_part(representation, "--representation"),
            discount=discount,
            step_limit=step_limit,
            action_mask=action_mask or None,
        )
        if len(study.failures) == len(study.table) > 0:
            raise bm.ModelError(f"every run failed. The first: {study.failures['error'][0]}")
    delivery.present(study, as_json, rows, files, interrupted=study.interrupted)
