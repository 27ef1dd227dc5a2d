"""The commands, gathered."""

import atexit
import gc
from typing import Annotated

import typer

from bellmark.cli.commands import catalogue, grade, learn, play, sensitivity, solve, sweep
from bellmark.cli.consoles import spell_out_on_console

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(solve.solve)
app.command()(learn.learn)
app.command()(grade.grade)
# So that a negative number is not taken for an option.
app.command(context_settings={"ignore_unknown_options": True})(sensitivity.sensitivity)
app.command()(sweep.sweep)
app.command()(play.play)
app.command("list")(catalogue.catalogue)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"bellmark {version('bellmark')}")
        raise typer.Exit


@app.callback()
def bellmark(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Solve a decision problem exactly, learn it by trial and error, and measure the gap.

    Try: bellmark learn egg-drop --set floors=100
    """


def main() -> None:
    atexit.register(gc.freeze)  # Spares the exit a slow search of Numba's objects for cycles.
    spell_out_on_console()
    app(prog_name="bellmark")
