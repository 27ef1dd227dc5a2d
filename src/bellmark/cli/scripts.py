"""Fetch what a user defined in a Python file of their own: ``model.py:name``."""

import functools
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from bellmark.base.errors import ModelError
from bellmark.cli.expressions import unknown


def is_reference(text: str) -> bool:
    return ".py:" in text or text.endswith(".py")


def find(reference: str) -> Any:
    file, _, name = reference.rpartition(":") if ".py:" in reference else (reference, "", "")
    module = _load(Path(file).resolve(strict=True))
    if hasattr(module, name):
        return getattr(module, name)
    names = [
        n for n, thing in vars(module).items() if n[0] != "_" and not isinstance(thing, ModuleType)
    ]
    if not name:
        raise ModelError(f"say what to take from it, as {file}:NAME; it has {', '.join(names)}")
    raise unknown(f"{file} defines no", name, names)


@functools.cache
def _load(path: Path) -> ModuleType:
    """Run the file as Python would a script, but not as ``__main__``."""
    spec = importlib.util.spec_from_file_location(f"script_{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
