"""Print a finding, for people or for programs."""

import json
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from bellmark.cli.consoles import SPELL_OUT
from bellmark.cli.session import BAD_INPUT, say
from bellmark.display.words import printable

if TYPE_CHECKING:
    from bellmark.display.findings.finding import Finding, Table


def show(finding: "Finding", as_json: bool) -> None:
    try:
        if as_json:
            print_json(finding.data)
        else:
            _print_finding(finding)
    except BrokenPipeError:  # Typer ends quietly.
        raise
    except OSError as error:
        seed = f" (seed {finding.data['seed']})" if "seed" in finding.data else ""
        say(f"error: cannot print the result: {error.strerror}\n{finding.headline}{seed}")
        raise typer.Exit(BAD_INPUT) from None


def _print_finding(finding: "Finding") -> None:
    console = Console(highlight=False)
    console.print(_text(finding.title, "dim"))
    console.print(_text(finding.headline, "bold"), soft_wrap=True)
    for caution in finding.cautions:
        console.print(_text(caution, "yellow"), soft_wrap=True)

    figures = [
        (_text(name), _text(text, "bold cyan"), _text(remark, "dim"))
        for name, text, remark in finding.figures
    ]
    settings = [
        (_text(name, "dim"), _text(text))
        for name, text in finding.settings.items()
        if name != "problem"
    ]
    _print_columns(console, figures)
    _print_columns(console, settings)
    for table in finding.tables:
        print_table(table)
    if finding.causes:
        console.print("\nDiagnosis", style="bold", end="")
        _print_columns(console, [(_text("-"), _text(said)) for said in finding.causes])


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


def print_table(table: "Table") -> None:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", padding=(0, 1, 0, 2))
    for at, name in enumerate(table.header):
        is_text = at < table.text_columns
        grid.add_column(_text(name), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_text, row))
    remark = [_text(f"  {table.remark}", "dim")] * bool(table.remark)
    console = Console(highlight=False)
    for part in "", _text(table.title, "bold"), grid, *remark:
        console.print(part)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(_plain(data), indent=2, allow_nan=False, default=str), flush=True)


def _print_columns(console: Console, rows: Sequence[Sequence[Text]]) -> None:
    grid = RichTable.grid(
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
