"""The commands' arguments, by the panel of ``--help`` that shows them."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from bellmark.base.errors import SettingError
from bellmark.formats.catalogue import PICTURES, TABLES
from bellmark.formats.writing.atomic import check_writable

PROBLEM, SOLVING, LEARNING, OUTPUT = "The problem", "Solving", "Learning", "Output"
METHODS = (
    "Or value-iteration, gauss-seidel, policy-iteration, modified-policy-iteration "
    "or linear-programming (vi, gs, pi, mpi, lp)."
)
LEARNERS = "Such as sarsa, 'sarsa(step_size=0.5)' or rules.py:name. See 'bellmark list'."


def count(text: str | int) -> int:
    """A whole number, also as 1e7, 10_000 or 10,000."""
    spelled = re.sub(r"(?<=\d),(?=\d{3}(,|$))", "", str(text))
    try:
        if 0 <= (number := Decimal(spelled)) < 10**30 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise typer.BadParameter(f"{text!r} is not a whole number, such as 5000 or 1e6.")


def option(metavar: str | None, panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, **more)


def counted(help: str, panel: str) -> Any:
    return option("N", panel, help, parser=count)


def written(help: str, *suffixes: str) -> Any:
    """A file to write, which is checked before any long work."""

    def check(path: Path | None) -> Path | None:
        if path is None:
            return None
        if suffixes and path.suffix.lower() not in suffixes:
            raise typer.BadParameter(f"the name must end in {' or '.join(suffixes)}.")
        try:
            check_writable(path)
        except SettingError as error:
            raise typer.BadParameter(f"{error}.") from None
        return path.expanduser()

    return option("FILE", OUTPUT, help, callback=check)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


Problem = Annotated[
    str, argument("PROBLEM", "A name from 'bellmark list', gym:Taxi-v4, a file, or model.py:name.")
]
Set = Annotated[
    list[str] | None,
    option("NAME=VALUE", PROBLEM, "A setting of the problem. Repeat it for more.", "--set"),
]
Discount = Annotated[
    float | None,
    option("0..1", PROBLEM, "Replaces the problem's own. A table needs one; gym: gets 0.99."),
]
PolicyColumns = Annotated[
    str | None, option("NAMES", PROBLEM, "The policy's columns, such as '{action: order}'.")
]

Method = Annotated[str, option("NAME", SOLVING, METHODS)]
Criterion = Annotated[str, option("NAME", SOLVING, "Or average, worst-case or reach.")]
Horizon = Annotated[int | None, counted("Count only this many steps.", SOLVING)]
Target = Annotated[
    list[str] | None,
    option("STATES", SOLVING, "Where runs stop: a named set, a state or a list. Repeat for more."),
]
Avoid = Annotated[list[str] | None, option("STATES", SOLVING, "Where runs stop and have failed.")]
Minimise = Annotated[
    bool, option(None, SOLVING, "With a target, seek the least chance or total.", "--minimise")
]
Temperature = Annotated[
    float | None, option("T", SOLVING, "Solve for logit choices: soft Bellman.")
]
Tolerance = Annotated[float | None, option("ERROR", SOLVING, "The largest to allow in a value.")]

Learner = Annotated[str | None, option("CALL", LEARNING, LEARNERS)]
Representation = Annotated[
    str | None, option("CALL", LEARNING, "For continuous observations, such as 'tiles(counts=8)'.")
]
Steps = Annotated[
    int | None, counted("How long to learn. By default 1e7, or 2e5 in Python.", LEARNING)
]
Episodes = Annotated[int | None, counted("How long to learn, in episodes.", LEARNING)]
Seed = Annotated[int | None, counted("Repeats a run. By default one is drawn.", LEARNING)]
StepLimit = Annotated[int | None, counted("Cut episodes off at this length.", LEARNING)]
ActionMask = Annotated[
    bool, option(None, LEARNING, "Honour an environment's action_mask.", "--action-mask")
]
Resume = Annotated[Path | None, option("FILE", LEARNING, "Go on with a saved run.")]
Changed = Annotated[
    bool, option(None, LEARNING, "With --resume: the problem has changed.", "--changed")
]

Json = Annotated[bool, option(None, OUTPUT, "Print one JSON object and nothing else.", "--json")]
Rows = Annotated[int, counted("The most rows to print of a table.", OUTPUT)]
Out = Annotated[Path | None, written("Write the policy and its values as a table.", *TABLES)]
Save = Annotated[Path | None, written("Save the whole result, such as to result.bellmark.")]
History = Annotated[
    Path | None, written("Write a row for each checkpoint, with its time.", *TABLES)
]
Plot = Annotated[Path | None, written("Save a picture of the chief plots.", *PICTURES)]
Report = Annotated[Path | None, written("Write a self-contained HTML page.")]
