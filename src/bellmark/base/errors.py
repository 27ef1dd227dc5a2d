"""The errors that a user can cause, and so can mend."""

from collections.abc import Sequence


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


class ConvergenceWarning(RuntimeWarning):
    """A result whose proven error bound is wider than was asked for."""
