"""A progress bar that shows only when work turns out to be long and someone is watching."""

import importlib
import threading
import time
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import rich.progress

PATIENCE = 1.0  # seconds


class Progress:
    """Use as a context manager, and call `update` between chunks of work."""

    def __init__(self, title: str, *, enabled: bool = True) -> None:
        self._title = title
        enabled &= threading.current_thread() is threading.main_thread()  # One bar at a time.
        self._due = time.monotonic() + PATIENCE if enabled else float("inf")
        self._bar: rich.progress.Progress | None = None
        self._cell: Any = None  # The bar's place in a notebook.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._cell:
            self._cell.update({"text/plain": ""}, raw=True)
        elif self._bar:
            self._bar.stop()

    def update(self, share_done: float | None, note: str = "") -> None:
        """Report the share of the work that is done, or None if that is unknown."""
        if time.monotonic() < self._due:
            return
        self._bar = self._bar or self._open()
        total = None if share_done is None else 1
        self._bar.update(self._bar.task_ids[0], completed=share_done, total=total, note=note)
        if self._cell:
            self._cell.update(self._bar.make_tasks_table(self._bar.tasks))
        else:
            self._bar.refresh()
        self._due = time.monotonic() + 0.1

    def _open(self) -> "rich.progress.Progress":
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.fields[note]}", markup=False),
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            disable=console.is_jupyter or not console.is_terminal,
        )
        bar.add_task(self._title, total=None, note="")
        bar.start()
        if console.is_jupyter:  # Rich would need ipywidgets, which many notebooks lack.
            display = importlib.import_module("IPython.display").display
            self._cell = display({"text/plain": ""}, raw=True, display_id=True)
        return bar
