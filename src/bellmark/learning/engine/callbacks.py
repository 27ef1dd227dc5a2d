"""Let the compiled loop call Python. No exception can pass through it, so one is held meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager

from bellmark.compile.jit import inlined

FAILED = -1


class _CallbackError(Exception):
    """Unwinds the loop."""


@inlined
def unless_failed(answer: int) -> int:
    if answer == FAILED:
        raise _CallbackError
    return answer


class Failures:
    def __init__(self) -> None:
        self._held: BaseException | None = None

    def hold(self, failure: BaseException, note: str = "") -> int:
        """Gives what the callback is to return."""
        if note:
            failure.add_note(note)
        self._held = failure
        return FAILED

    @contextmanager
    def raised(self) -> Iterator[None]:
        """The context to run the loop in."""
        try:
            yield
        except _CallbackError:
            if self._held is None:  # It is another callback's.
                raise
        failure, self._held = self._held, None
        if failure is not None:
            raise failure
