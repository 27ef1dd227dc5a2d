"""Hand a result over: to the terminal, and to the files that were asked for."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import bellmark as bm
from bellmark.base.errors import SettingError
from bellmark.base.extras import require
from bellmark.cli.output import show
from bellmark.cli.problems import LOG, is_saved_run
from bellmark.cli.session import say, session
from bellmark.display.findings.describe import describe


class Files:
    """The files that a command is to write, by the option that names each."""

    def __init__(self, source: str, **paths: Path | None) -> None:
        self._paths = {option: path for option, path in paths.items() if path}
        script, mark, _ = source.removeprefix(LOG).partition(".py:")
        given = Path(script + mark.rstrip(":"))
        taken = {given.resolve(): "the problem"} if os.path.exists(given) else {}  # noqa: PTH110
        for option, path in self._paths.items():
            user = taken.setdefault(path.resolve(), f"--{option}")
            is_resumed = option == "save" and user == "the problem" and is_saved_run(source)
            if user != f"--{option}" and not is_resumed:
                raise SettingError(f"--{option} would overwrite {path}, which is {user}'s file")
            if path.suffix.lower() == ".xlsx":
                require("openpyxl", "xlsx")

    def write(self, result: Any, *options: str, command: str = "") -> None:
        for option in filter(self._paths.get, options):
            path = self._paths[option]
            if option == "report":
                from bellmark.display.reports.page import report

                report(result, path, command)
            elif option == "plot":
                result.plot(path)
            else:
                (bm.save if option == "save" else bm.write_table)(result, path)
            say(f"Wrote {path}")

    def __bool__(self) -> bool:
        return bool(self._paths)


def present(result: Any, as_json: bool, rows: int, files: Files, again: str = "") -> None:
    """Save a result, print it and draw it: in the order in which a failure loses least.

    `again` is what to add to the command line to repeat it.
    """
    with session():
        files.write(result, "save")
        finding = describe(result, 0 if as_json else rows)
    try:
        show(finding, as_json)
    finally:  # A pipe that closes early, as head's does, must not cost the files.
        with session():
            command = shlex.join(["bellmark", *sys.argv[1:], *again.split()])
            files.write(result, "report", "plot", "out", command=command)
