"""The errors that a user can cause, and so can mend."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

# The command line sets this, so that advice names its options.
keyword_spelling: ContextVar[Callable[[str, str], str]] = ContextVar("keyword_spelling")


def keyword(name: str, value: str = "") -> str:
    """A keyword for a message to suggest, as the user would type it. The value is Python."""
    return keyword_spelling.get("{}={}".format)(name, value)


class ModelError(ValueError):
    """A faulty problem, policy or file. The message says where the fault is."""


class NoModelError(ModelError):
    """A problem that cannot be solved exactly, though it can be played."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason = reason

    def __str__(self) -> str:
        return "; ".join(self.args)


class MissingColumnsError(ModelError):
    """A table that lacks the columns for these roles."""

    def __init__(self, message: str, roles: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.roles = list(roles)


class CompileError(ModelError):
    """A function that may be sound Python, but that cannot be compiled."""


class SettingError(ValueError):
    """A setting that is out of range, or that makes no sense beside another."""


class WriteError(SettingError):
    """A file that cannot be written. It is raised with the path and the reason."""

    def __str__(self) -> str:
        return "cannot write {}: {}".format(*self.args)


class MissingExtraError(ModuleNotFoundError):
    """An optional package that is not installed. The message says how to install it."""


class NotCompiledWarning(UserWarning):
    """``compiled=True`` could not compile a model's function. The message names the line."""


class ConvergenceWarning(RuntimeWarning):
    """A result whose proven error bound is wider than was asked for."""
