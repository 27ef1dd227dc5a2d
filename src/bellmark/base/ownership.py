"""Tell the user's own code from bellmark's and from an installed library's."""

import sys
from pathlib import Path
from types import FunctionType, ModuleType


def package_of(code: object) -> str:
    """The top-level package that defines a function or a class."""
    return str(getattr(code, "__module__", None)).partition(".")[0]


def is_users_code(value: object) -> bool:
    """Whether it is a function, a class or a module of the user's."""
    if isinstance(value, FunctionType):  # A decorator may have given it another's __module__.
        return is_users_module(value.__globals__.get("__name__") or "__main__")
    if isinstance(value, ModuleType):
        return is_users_module(value.__name__)
    return isinstance(value, type) and is_users_module(value.__module__)


def is_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package == "__main__":
        return True
    if package == "bellmark" or package in sys.stdlib_module_names:
        return False
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return module is None if file is None else is_users_file(file)


def is_users_file(file: str) -> bool:
    return file.endswith(".py") and not {"site-packages", "dist-packages"} & set(Path(file).parts)
