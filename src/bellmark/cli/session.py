"""What surrounds every command's work: errors, warnings, and a word about compiling."""

import contextlib
import functools
import os
import re
import shlex
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bellmark.base.errors import (
    ConvergenceWarning,
    MissingExtraError,
    ModelError,
    SettingError,
    keyword_spelling,
)

if TYPE_CHECKING:
    from bellmark.compile.internals import event

BAD_INPUT, INTERRUPTED = 2, 130
# Other keywords are given with --set.
OPTIONS = "criterion", "discount", "representation", "target"


@contextlib.contextmanager
def session() -> Iterator[None]:
    """Run a command's work. Whatever users' code prints goes to stderr, to keep JSON whole."""
    from bellmark.compile.internals import event

    compiling = event.install_listener("numba:compile", _compile_notice())
    try:
        with (
            warnings.catch_warnings(),
            contextlib.redirect_stdout(sys.stderr),
            compiling,
            spelling(),
        ):
            for ours in UserWarning, ConvergenceWarning:
                warnings.simplefilter("default", ours)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            yield
    except KeyboardInterrupt:
        say("interrupted")
        raise typer.Exit(INTERRUPTED) from None
    except (Exception, SystemExit) as error:
        if os.environ.get("BELLMARK_TRACEBACK"):
            raise
        say(f"error: {_explain(error)}")
        raise typer.Exit(BAD_INPUT) from None


@contextlib.contextmanager
def spelling(**options: str) -> Iterator[None]:
    """Let advice name options in place of keywords. These keywords have options of their own."""
    token = keyword_spelling.set(functools.partial(_as_option, options))
    try:
        yield
    finally:
        keyword_spelling.reset(token)


def say(message: str) -> None:
    from bellmark.display.words import printable

    print(printable(re.sub(r"\x1b\[[\d;]*m", "", message)), file=sys.stderr, flush=True)


def _as_option(options: dict[str, str], name: str, value: str) -> str:
    value = value and shlex.quote(value.removeprefix("bm.").strip("'\""))
    value = "" if value == "True" and name in options else value  # A flag.
    option = options.get(name, f"--{name}" if name in OPTIONS else "")
    return f"{option} {value}".strip() if option else f"--set {name}={value}"


def _explain(error: BaseException) -> str:
    if isinstance(error, ModelError | SettingError | MissingExtraError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory for a problem of this size"
    ours = str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")), "<"
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    where = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    return f"{where}{type(error).__name__}: {error}\n(BELLMARK_TRACEBACK=1 shows more.)"


@functools.cache
def _compile_notice() -> "event.Listener":
    """One for the process, so that it speaks once."""
    from bellmark.compile.internals import event

    class Notice(event.Listener):
        is_given = False

        def on_start(self, _: event.Event) -> None:
            if not self.is_given:
                self.is_given = True
                say("note: compiling; bellmark keeps its own kernels for later runs")

        def on_end(self, _: event.Event) -> None:
            pass

    return Notice()
