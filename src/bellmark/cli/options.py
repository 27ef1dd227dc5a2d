"""The arguments that several commands take."""

import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from bellmark.base.errors import SettingError
from bellmark.formats.catalogue import PICTURES, TABLES
from bellmark.formats.writing.atomic import check_writable

PROBLEM, SOLVING, LEARNING, OUTPUT = "The problem", "Solving", "Learning", "Output"


def count(text: str | int) -> int:
    """A whole number, also as 1e7, 10_000 or 10,000."""

    spelled = re.sub(r"(?<=\d),(?=\d{3}(,|$))", "", str(text))
    try:
        if 0 <= (number := Decimal(spelled)) < 10**30 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise typer.BadParameter(f"{text!r} is not a whole number, such as 5000 or 1e6.")


def counted(help: str, panel: str, *names: str) -> Any:
    return typer.Option(*names, parser=count, metavar="N", help=help, rich_help_panel=panel)


def written(help: str, *suffixes: str) -> Any:
    """A file to write, which is checked before any long work."""
    return typer.Option(
        callback=_writable(suffixes), metavar="FILE", help=help, rich_help_panel=OUTPUT
    )


def _writable(suffixes: tuple[str, ...]) -> Callable[[Path | None], Path | None]:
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

    return check


Problem = Annotated[
    str,
    typer.Argument(
        metavar="PROBLEM",
        help="A name from 'bellmark list', gym:Taxi-v4, a file, or model.py:name.",
        show_default=False,
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="A setting of the problem. Repeat it for more.",
        rich_help_panel=PROBLEM,
    ),
]
Discount = Annotated[
    float | None,
    typer.Option(
        metavar="0..1",
        help="Replaces the problem's own. A table needs one; gym: gets 0.99.",
        rich_help_panel=PROBLEM,
    ),
]
Criterion = Annotated[
    str, typer.Option(metavar="NAME", help="Or average or worst-case.", rich_help_panel=SOLVING)
]
Horizon = Annotated[int | None, counted("Count only this many steps.", SOLVING)]
Episodes = Annotated[int | None, counted("How long to learn, in episodes.", LEARNING)]
StepLimit = Annotated[int | None, counted("Cut episodes off at this length.", LEARNING)]
Representation = Annotated[
    str | None,
    typer.Option(
        metavar="CALL",
        help="For continuous observations, such as 'tiles(counts=8)'.",
        rich_help_panel=LEARNING,
    ),
]
ActionMask = Annotated[
    bool,
    typer.Option(
        "--action-mask", help="Honour an environment's action_mask.", rich_help_panel=LEARNING
    ),
]
Json = Annotated[
    bool,
    typer.Option("--json", help="Print one JSON object and nothing else.", rich_help_panel=OUTPUT),
]
Rows = Annotated[int, counted("The most rows to print of a table.", OUTPUT)]
Out = Annotated[Path | None, written("Write the policy and its values as a table.", *TABLES)]
Save = Annotated[Path | None, written("Save the whole result, such as to result.bellmark.")]
Plot = Annotated[Path | None, written("Save a picture of the chief plots.", *PICTURES)]
Report = Annotated[Path | None, written("Write a self-contained HTML page.")]
