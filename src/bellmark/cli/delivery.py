"""Hand a result over: to the terminal, and to the files that were asked for."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import bellmark as bm
from bellmark.base.errors import SettingError, WriteError
from bellmark.base.interrupts import deferred_interrupt
from bellmark.cli.output import show
from bellmark.cli.problems import LOG, is_saved_run
from bellmark.cli.session import INTERRUPTED, say, session
from bellmark.display.views.choice import describe
from bellmark.display.views.description import Description
from bellmark.formats.catalogue import TABLES
from bellmark.models.columns import Columns
from bellmark.models.conveniences import Tabulated
from bellmark.models.labels import Labels
from bellmark.models.problem import Problem

if TYPE_CHECKING:
    from bellmark.evaluation.sensitivity import Sensitivity
    from bellmark.models.result import Result
    from bellmark.studies.study import Study


class _History(Tabulated):
    """A run's or a study's checkpoints, with their times."""

    def __init__(self, result: Any) -> None:
        self._result = result

    def columns(self) -> Columns:
        result = self._result
        frame = result.history if isinstance(result, bm.Run) else result.curves
        return {column.name: column for column in (*frame, result.timings["seconds"])}


class Files:
    """The files that a command is to write, by the option that names each."""

    def __init__(self, source: str, **paths: Path | None) -> None:
        self.paths = {option: path for option, path in paths.items() if path}
        self.tables = [
            path
            for option, path in self.paths.items()
            if option != "history" and path.suffix.lower() in TABLES
        ]
        script, mark, _ = source.removeprefix(LOG).partition(".py:")
        given = Path(script + mark.rstrip(":"))
        taken = {given.resolve(): "the problem"} if os.path.exists(given) else {}  # noqa: PTH110
        for option, path in self.paths.items():
            user = taken.setdefault(path.resolve(), f"--{option}")
            is_resumed = option == "save" and user == "the problem" and is_saved_run(source)
            if user != f"--{option}" and not is_resumed:
                raise SettingError(f"--{option} would overwrite {path}, which is {user}'s file")
        self.check_tables(0)

    def check(self, problem: Problem, horizon: int | None = None) -> None:
        """Refuse, before the work, a model whose labels or size these files cannot hold."""
        if (model := problem.own_model) is None:
            return
        if (save := self.paths.get("save")) and save not in self.tables:
            from bellmark.storage.saving import check_labels

            with _writing(save):
                check_labels(model.pairs)
        pairs = model.pairs
        rows = int((~pairs.terminal).sum()) * horizon if horizon else len(pairs.states)
        self.check_tables(rows, pairs.states, pairs.actions)

    def check_tables(self, rows: int, *columns: Labels) -> None:
        for path in self.tables:
            from bellmark.formats.writing.tables import check_table

            with _writing(path):
                check_table(path, rows, *columns)

    def write(self, result: "Result | Study | Sensitivity", option: str, command: str = "") -> None:
        """A run is saved with as much grading as it has had, so that saving is quick."""
        with _writing(path := self.paths[option]):
            if option == "report":
                from bellmark.display.report import write_report

                write_report(result, path, command)
            elif option == "plot":
                result.plot(path)
            elif option == "history":
                bm.write_table(_History(result), path)
            elif option == "save":
                from bellmark.storage.saving import write

                write(result, path, derive=not isinstance(result, bm.Run))
            else:
                bm.write_table(result, path)


def present(
    result: "Result | Study | Sensitivity",
    as_json: bool,
    rows: int,
    files: Files,
    again: str = "",
    outline: Callable[[Any], Description] | None = None,
    interrupted: bool = False,
) -> None:
    """Save a result, print it and draw it. No step's failure costs another.

    `again` is what to add to the command line to repeat it. `outline` gives what to print if
    grading fails or is interrupted.
    """
    exit_codes = [INTERRUPTED] if interrupted else []
    command = shlex.join(["bellmark", *sys.argv[1:], *again.split()])

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            with session():
                yield
        except typer.Exit as stop:
            exit_codes.append(stop.exit_code)

    def write(*options: str) -> None:
        for option in filter(files.paths.get, options):
            with attempt():
                files.write(result, option, command)
                say(f"Wrote {files.paths[option]}")

    with deferred_interrupt():
        write("save", "out")
        description, earlier = outline(result) if outline else None, len(exit_codes)
    with attempt():
        description = describe(result, 0 if as_json else rows)
    try:
        if description:
            show(description, as_json)
    finally:  # A pipe that closes early, as head's does, must not cost the files.
        if INTERRUPTED not in exit_codes[earlier:]:  # They would begin the grading again.
            write("history", "report", "plot")
            if "save" in files.paths and isinstance(result, bm.Run) and not exit_codes:
                with attempt():
                    result.history  # noqa: B018
                    with deferred_interrupt():
                        files.write(result, "save")  # Again, now with its grades.
    if exit_codes:
        raise typer.Exit(min(exit_codes))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except WriteError:
        raise
    except (OSError, bm.ModelError, SettingError) as error:
        raise WriteError(path, getattr(error, "strerror", None) or error) from error
