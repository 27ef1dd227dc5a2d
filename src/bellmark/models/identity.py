"""Tell whether two problems, or two choices of settings, are the same.

Bellmark's own objects count by their public names and by the settings that are not at their
defaults. So an identity outlives a private rename, a moved module or a new setting.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

import bellmark
from bellmark.base.ownership import is_users_code, package_of
from bellmark.base.settings import Settings
from bellmark.models.digest import Digester, uncached
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.problem import is_environment
from bellmark.models.simulator import Simulator

DATA = int, float, str, np.generic, np.ndarray, tuple, list, dict
# What `dataclass` writes for a class. These spell out the fields that it inherits.
GENERATED = "__init__", "__eq__", "__hash__", "__repr__", "__setattr__", "__delattr__"


def identity(value: object) -> str:
    """A hash of a problem, a learner or any other setting. An environment's state counts too."""
    return _Identifier()(value)


def have_same_values(one: MDP, other: MDP) -> bool:
    """Whether one's solution is the other's too. They may start differently."""
    pairs = zip(_dynamics(one), _dynamics(other), strict=True)
    return all(a is b or np.array_equal(a, b) for a, b in pairs)


def changed_settings(value: Any, key: Callable[[object], str] = identity) -> dict[str, object]:
    """A dataclass's settings that are not at bellmark's defaults, and all that a user has added."""
    base: Any = next(kind for kind in type(value).__mro__ if package_of(kind) == "bellmark")
    given = {} if base is type(value) else uncached(value, vars(value))
    for field in dataclasses.fields(base):
        make = field.default_factory
        default = field.default if make is dataclasses.MISSING else make()
        given[field.name] = getattr(value, field.name)
        if default is not dataclasses.MISSING and key(given[field.name]) == key(default):
            del given[field.name]
    return given


class _Identifier(Digester):
    def parts(self, value: Any) -> Iterable[object]:
        if isinstance(value, MDP):  # Labels count too, as settings and measures may use them.
            labels = value.states, value.pairs.actions, value.pairs.action
            return *_dynamics(value), *labels, value.start, value.step_limit
        if isinstance(value, Labels):  # There may be millions, and JSON is quick.
            return [json.dumps(list(value), default=self._label)]
        if isinstance(value, Settings | Simulator):
            given = changed_settings(value, self)
            if isinstance(value, Simulator):  # These two change nothing that it does.
                given |= {"terms": None, "exact": None}
            return type(value), sorted(given.items())
        if isinstance(value, type | FunctionType) and package_of(value) == "bellmark":
            is_public = value.__name__ in (*dir(bellmark), *dir(bellmark.problems))
            return "bellmark", is_public and value.__name__
        if isinstance(value, type) and issubclass(value, Settings):  # The user's own learner.
            return [part for part in super().parts(value) if part[0] not in GENERATED]
        if package_of(type(value)) == "bellmark":
            return self._without_names(value)
        return *super().parts(value), *_unpickled_attributes(value).items()

    def _label(self, label: object) -> object:
        return label.item() if isinstance(label, np.number | np.bool_) else self(label)

    def _without_names(self, value: Any) -> Iterable[object]:
        if is_environment(value):
            return value.problem, value.step_limit
        if isinstance(value, Mapping):
            return value.items()
        if isinstance(value, tuple):
            return value
        return sorted(map(self.digest, uncached(value, getattr(value, "__dict__", {})).values()))


def _dynamics(mdp: MDP) -> tuple[Any, ...]:
    rows = mdp.transitions
    outcomes = rows.first, rows.next_state, rows.probability, rows.reward, rows.outcome_reward
    return mdp.discount, mdp.pairs.first, *outcomes


def _unpickled_attributes(value: object) -> dict[str, object]:
    """Those that pickling may leave out, as it does for functions and for `EzPickle`."""
    is_users = is_users_code(value if isinstance(value, FunctionType) else type(value))
    if isinstance(value, type) or not (is_users or hasattr(value, "_ezpickle_args")):
        return {}
    return {
        name: attribute
        for name, attribute in uncached(value, getattr(value, "__dict__", {})).items()
        # A library's other objects, such as a physics engine, hold timers and addresses.
        if not name.startswith(("__", "_cached")) and (is_users or isinstance(attribute, DATA))
    }
