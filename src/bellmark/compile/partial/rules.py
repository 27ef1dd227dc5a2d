"""How the interpreter finds what to do for a function that it does not step into."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Rule(NamedTuple):
    """Takes a trace and a call's arguments. Gives a value, a `Call`, or NotImplemented.

    It is run again from its beginning once a branch is decided, so it changes nodes last.
    """

    apply: Callable[..., Any]
    counts: range  # Of the positional arguments that it accepts.
    takes_keywords: bool
    takes_function: bool


RULES: dict[Any, list[Rule]] = defaultdict(list)
STAND_INS: dict[Any, Callable[..., Any]] = {}


def rule(*functions: Any) -> Callable[[F], F]:
    """Add a rule for these functions. If its second parameter is `function`, it is told which."""

    def register(apply: F) -> F:
        _, *parameters = inspect.signature(apply).parameters.values()
        takes_function = bool(parameters) and parameters[0].name == "function"
        kinds = [parameter.kind for parameter in parameters]
        named = [p for p in parameters[takes_function:] if p.kind <= p.POSITIONAL_OR_KEYWORD]
        least = sum(parameter.default is parameter.empty for parameter in named)
        most = 2**31 if inspect.Parameter.VAR_POSITIONAL in kinds else len(named)
        takes_keywords = inspect.Parameter.VAR_KEYWORD in kinds
        for function in functions:
            RULES[function].append(
                Rule(apply, range(least, most + 1), takes_keywords, takes_function)
            )
        return apply

    return register


def intrinsic(apply: Callable[..., Any]) -> Any:
    """A function that is its own rule. Only interpreted code calls it, and passes no trace."""
    return rule(apply)(apply)


def stands_in(*functions: Any) -> Callable[[F], F]:
    """Interpret this in place of these built-in functions, where none of their rules applies."""

    def register(stand_in: F) -> F:
        STAND_INS.update(dict.fromkeys(functions, stand_in))
        return stand_in

    return register
