"""`estimate`, which takes a log, a simulator or an environment."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, cast

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.estimation.model import Estimate
from bellmark.models.labels import Label
from bellmark.models.mdp import checked_discount
from bellmark.models.problem import as_problem, is_problem

if TYPE_CHECKING:
    from bellmark.formats.reading.headers import ColumnNames
    from bellmark.formats.reading.sources import TableSource
    from bellmark.learning.representations.grid import Grid
    from bellmark.models.problem import Source


def estimate(
    log: "TableSource | Source",
    *,
    discount: float,
    start: Label | Mapping[Label, float] = None,
    columns: "ColumnNames | None" = None,
    terminal: Iterable[Label] = (),
    last_step: str | None = None,
    unseen_value: float | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    grid: "Grid | None" = None,
    steps: int | None = None,
    seed: int = 0,
) -> Estimate:
    """Count a model from logged steps, or from sampling a simulator or an environment.

    Args:
        log: A file, a data frame or rows of ``state, action, reward, next_state``, perhaps with
            ``terminated``, ``done``, ``truncated``, ``episode`` and ``weight``. With episodes,
            ``next_state`` may be absent. Or a Minari data set, a Simulator or an environment.
        discount: From 0 to 1.
        start: For a log: a state or ``{state: probability}``. By default, any that was acted in.
        columns: For a log: each role's column or columns, as for `read_model`.
        terminal: For a log with no flags: the states where episodes end.
        last_step: For a log with an ``episode`` column: whether an episode's last step, if it has
            no flag, is "terminated", so that the return ends, or only "truncated".
        unseen_value: The worth of a state that was reached but never left. By default, that of the
            lowest reward seen (or 0) for ever, or with a discount of 1 for the longest episode.
        encoding: For a log in text that is not UTF-8, UTF-16 or Windows-1252.
        decimal: "." or ",", for a log that leaves the meaning of ``1.234`` open.
        sheet: The log's worksheet, if several hold a table.
        grid: For sampling: the cells that observations fall in, unless they are discrete.
        steps: How many to sample. By default 5 million compiled, or a million in Python.
        seed: Fixes the samples.

    Returns:
        An `Estimate`: a model in which only tried actions are legal. It has a `coverage`, and an
        `interval()` for the true value. A sampled one also has a `policy` on observations, and a
        `check` of what that policy earns in the simulator.

    Examples:
        >>> log = dict(state=[0, 0, 0, 1], action=["go", "go", "stay", "go"],
        ...            reward=[1, 3, 0, 0], next_state=[1, 1, 0, 0])
        >>> bm.estimate(log, discount=0.5, start=0).outcomes(0, "go")
        [(1.0, 1, 2.0)]
    """
    discount = checked_discount(discount)
    if unseen_value is not None:
        unseen_value = settings.number("unseen_value", unseen_value)
    reading = {"encoding": encoding, "decimal": decimal, "sheet": sheet}
    if is_problem(log):
        from bellmark.estimation.simulators import from_simulator

        if (problem := as_problem(cast("Source", log), discount)).own_model is not None:
            raise ModelError("this problem is a model already; solve it with bm.solve")
        settings.unused(
            "a simulator",
            start=start,
            terminal=terminal or None,
            columns=columns,
            last_step=last_step,
            **reading,
        )
        return from_simulator(problem, grid, steps, seed, unseen_value)
    from bellmark.estimation.logs import from_log, read_log

    settings.unused("a log", grid=grid, steps=steps)
    settings.one_of("last_step", last_step, ("terminated", "truncated", None))
    table = read_log(cast("TableSource", log), columns, **reading)
    return from_log(table, discount, start, terminal, last_step, unseen_value)
