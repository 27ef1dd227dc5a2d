"""Import what only an extra installs."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        raise ModuleNotFoundError(
            f'this needs {missing.name}; run: pip install "bellmark[{extra}]"',
            name=missing.name,
        ) from None
