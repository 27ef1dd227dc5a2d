"""An agent's settings, as a study varies them."""

import copy
from typing import Any

from bellmark.learning.agents.agent import Agent, arguments_of, parameters_of

SCALARS = bool, int, float, str, type(None)


def setting_names(agent: Agent) -> list[str]:
    """The parameters of its ``__init__``, and its public attributes that are not methods."""
    attributes = (name for name in dir(agent) if name[0] != "_" and _is_attribute(agent, name))
    return list(dict.fromkeys([*_parameter_names(agent), *attributes]))


def with_setting(agent: Agent, name: str, value: Any) -> Agent:
    """A changed argument makes the agent again, so that all that follows from it changes too."""
    if name not in _parameter_names(agent):
        twin = copy.copy(agent)
        vars(twin)[name] = value
        return twin
    arguments, keywords = vars(agent)["_made_with"]
    call = parameters_of(agent).bind(*arguments, **keywords)
    as_made = vars(type(agent)(*arguments, **keywords))
    if name in call.signature.parameters:
        call.arguments[name] = value
        twin = type(agent)(*call.args, **call.kwargs)
    else:
        twin = type(agent)(*arguments, **keywords | {name: value})
    for key, now in vars(agent).items():  # What was set by hand since then stays.
        was = as_made.get(key, ...)
        is_changed = isinstance(now, SCALARS) and not (isinstance(was, SCALARS) and was == now)
        if key != name and (is_changed or was is ...):
            vars(twin)[key] = now
    return twin


def _parameter_names(agent: Agent) -> list[str]:
    known = parameters_of(agent).parameters
    named = [name for name, p in known.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return named + [name for name in arguments_of(agent) if name not in known]


def _is_attribute(agent: Agent, name: str) -> bool:
    return name in vars(agent) or not hasattr(getattr(type(agent), name, None), "__get__")
