"""What surrounds every command's work: errors, warnings, and a word about compiling."""

import contextlib
import functools
import os
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from bellmark.base.errors import ConvergenceWarning, ModelError, SettingError

BAD_INPUT, INTERRUPTED = 2, 130
# The library's messages name Python's keywords.
_OPTION = re.compile(r'\b(representation|criterion|horizon|discount)=(?:"([\w-]+)")?(?=[\s:;,]|$)')
_CALL = re.compile(r"\b(representation|learner)=bm\.(\w+\([^()]*\))")
_SETTING = re.compile(r"(?<=with )(outcome|encoding|decimal|sheet)=")


@contextlib.contextmanager
def session() -> Iterator[None]:
    """Run a command's work. Whatever users' code prints goes to stderr, to keep JSON whole."""
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(sys.stderr), _compile_notice():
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


def say(message: str) -> None:
    from bellmark.display.words import printable

    print(printable(re.sub(r"\x1b\[[\d;]*m", "", message)), file=sys.stderr, flush=True)


def _explain(error: BaseException) -> str:
    if isinstance(error, ModelError | SettingError):
        message = _OPTION.sub(lambda found: f"--{found[1]} {found[2] or ''}".strip(), str(error))
        message = _CALL.sub(r"--\1 '\2'", message)
        return _SETTING.sub(r"--set \g<0>", message)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ImportError) and "pip install" in str(error):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory for a problem of this size"
    ours = str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")), "<"
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    where = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    return f"{where}{type(error).__name__}: {error}\n(BELLMARK_TRACEBACK=1 shows more.)"


@contextlib.contextmanager
def _compile_notice() -> Iterator[None]:
    from bellmark.compile.internals import event

    with event.install_listener("numba:compile", _listener()):
        yield


@functools.cache
def _listener() -> Any:
    """One for the process, so that it speaks once."""
    from bellmark.compile.internals import event

    class Notice(event.Listener):
        is_given = False

        def on_start(self, _: Any) -> None:
            if not self.is_given:
                self.is_given = True
                say("note: compiling; bellmark keeps its own kernels for later runs")

        def on_end(self, _: Any) -> None:
            pass

    return Notice()
