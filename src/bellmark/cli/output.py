"""Print a description, for people or for programs."""

import json
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bellmark.cli.consoles import SPELL_OUT
from bellmark.cli.session import BAD_INPUT, say
from bellmark.display.words import printable

if TYPE_CHECKING:
    from bellmark.display.views.description import Description, TextTable


def show(description: "Description", as_json: bool) -> None:
    try:
        if as_json:
            assumed = {"assumptions": description.assumptions} if description.assumptions else {}
            print_json(description.data | assumed)
        else:
            _print_finding(description)
    except BrokenPipeError:  # Typer ends quietly.
        raise
    except OSError as error:
        seed = f" (seed {description.data['seed']})" if "seed" in description.data else ""
        say(f"error: cannot print the result: {error.strerror}\n{description.headline}{seed}")
        raise typer.Exit(BAD_INPUT) from None


def _print_finding(description: "Description") -> None:
    console = Console(highlight=False)
    console.print(_text(description.title, "dim"))
    console.print(_text(description.headline, "bold"), soft_wrap=True)
    for caution in description.assumptions + description.cautions:
        console.print(_text(caution, "yellow"), soft_wrap=True)

    figures = [
        (_text(name), _text(text, "bold cyan"), _text(remark, "dim"))
        for name, text, remark in description.figures + description.proof
    ]
    settings = [
        (_text(name, "dim"), _text(text))
        for name, text in description.settings.items()
        if name != "problem"
    ]
    _print_columns(console, figures)
    _print_columns(console, settings)
    for table in description.tables:
        _print_table(console, table)
    if description.causes:
        console.print("\nDiagnosis", style="bold", end="")
        _print_columns(console, [(_text("-"), _text(said)) for said in description.causes])


def print_list(title: str, entries: list[tuple[str, str, str]]) -> None:
    """Names, each with a description and a line of detail."""
    console = Console(highlight=False)
    console.print(_text(title, "bold"), end="")
    rows = [
        (_text(name, "cyan"), _text(summary) + _text(f"\n{detail}".rstrip(), "dim"))
        for name, summary, detail in entries
    ]
    _print_columns(console, rows)
    console.print()


def _print_table(console: Console, table: "TextTable") -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", padding=(0, 1, 0, 2))
    for at, name in enumerate(table.header):
        is_text = at < table.text_columns
        grid.add_column(_text(name), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_text, row))
    remark = [_text(f"  {table.remark}", "dim")] * bool(table.remark)
    for part in "", _text(table.title, "bold"), grid, *remark:
        console.print(part)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(_plain(data), indent=2, allow_nan=False, default=str), flush=True)


def _print_columns(console: Console, rows: Sequence[Sequence[Text]]) -> None:
    grid = Table.grid(
        Column(no_wrap=True), Column(overflow="fold"), padding=(0, 0, 0, 2), pad_edge=True
    )
    for row in rows:
        grid.add_row(*row)
    console.print()
    console.print(grid)


def _plain(thing: Any) -> Any:
    """JSON has no infinities or NaN."""
    if isinstance(thing, dict):
        return {str(name): _plain(item) for name, item in thing.items()}
    if isinstance(thing, list | tuple):
        return list(map(_plain, thing))
    if isinstance(thing, float) and not math.isfinite(thing):
        return None if math.isnan(thing) else str(thing)
    return thing.item() if hasattr(thing, "item") else thing


def _text(text: str, style: str = "") -> Text:
    """Rich reads no markup in a Text. Letters are spelled out before they are aligned."""
    encoding = sys.stdout.encoding or "utf-8"
    return Text(printable(text).encode(encoding, SPELL_OUT).decode(encoding), style)
