"""Send a trial to another process, with whatever code of the user's it needs."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import cloudpickle

from bellmark.base.errors import SettingError
from bellmark.studies.running.trial import Batch, Trial


def pack(trial: Trial) -> bytes:
    """A script's or a notebook's code travels anyway. So does that of the modules beside it."""
    registered = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered and is_users(name) and getattr(module, "__name__", "") == name
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(trial)
    except Exception as fault:
        raise SettingError(
            f"{trial.variant.name!r} cannot be sent to another process: {fault}"
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def run_parcel(parcel: bytes, seeds: Sequence[int]) -> Batch:
    return _unpack(parcel).run(seeds)


_unpack = functools.lru_cache(8)(cloudpickle.loads)


def is_users(module_name: str) -> bool:
    """Whether a module is the user's own, and not an installed library's."""
    package = module_name.partition(".")[0]
    if package == "__main__":
        return True
    if package == "bellmark" or package in sys.stdlib_module_names:
        return False
    module = sys.modules.get(module_name)
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    if file is None:
        return module is None
    return file.endswith(".py") and not {"site-packages", "dist-packages"} & set(Path(file).parts)
