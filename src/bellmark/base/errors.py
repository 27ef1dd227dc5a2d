"""The errors that a user can cause, and so can mend."""


class ModelError(ValueError):
    """A faulty problem, policy or file. The message says where the fault is."""


class CompileError(ModelError):
    """A function that may be sound Python, but that cannot be compiled."""


class SettingError(ValueError):
    """A setting that is out of range, or that makes no sense beside another."""


class ConvergenceWarning(RuntimeWarning):
    """A result whose proven error bound is wider than was asked for."""
