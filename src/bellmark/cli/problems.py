"""Turn the PROBLEM argument into a problem."""

import dataclasses
import inspect
from typing import Any

import bellmark as bm
from bellmark.base import settings
from bellmark.cli import expressions, scripts

GYM = "gym:"


def built_in() -> dict[str, str]:
    """Each built-in problem's name on the command line, and in Python."""
    names = (name for name in dir(bm.problems) if callable(getattr(bm.problems, name)))
    return {name.replace("_", "-"): name for name in names}


def load(source: str, assigned: list[str] | None, discount: float | None, **more: Any) -> Any:
    """An MDP, a Simulator or a Gymnasium environment. The last holds no discount."""
    texts = expressions.assignments(assigned)
    keywords = {name: expressions.read_value(text) for name, text in texts.items()} | more
    if discount is not None:
        settings.number("--discount", discount, 0, 1)
    if source.startswith(GYM):
        return _environment(source.removeprefix(GYM), keywords)
    if scripts.is_reference(source):
        return _named(_build(scripts.find(source), source, keywords, discount), source)
    if name := expressions.look_up(source, built_in()):
        return _build(getattr(bm.problems, name), source, keywords, discount)
    raise expressions.unknown("there is no file or built-in problem", source, built_in())


def as_model(problem: Any, discount: float | None) -> Any:
    """Read an environment's table."""
    if isinstance(problem, bm.MDP | bm.Simulator):
        return problem
    from bellmark.learning.learn import ENVIRONMENT_DISCOUNT

    discount = ENVIRONMENT_DISCOUNT if discount is None else discount
    name = f"{GYM}{problem.spec.id}" if problem.spec else type(problem).__name__
    return _named(bm.MDP.from_gymnasium(problem, discount=discount), name)


def _build(thing: Any, source: str, keywords: dict[str, Any], discount: float | None) -> Any:
    if callable(thing) or keywords:
        if (
            callable(thing)
            and discount is not None
            and "discount" in inspect.signature(thing).parameters
        ):
            keywords = keywords | {"discount": discount}
        thing = expressions.call(thing, source, **keywords)
    if isinstance(thing, bm.MDP | bm.Simulator):
        return thing if discount is None else dataclasses.replace(thing, discount=discount)
    if not hasattr(thing, "action_space"):
        kinds = "an MDP, a Simulator or a Gymnasium environment"
        raise bm.ModelError(f"{source} gives a {type(thing).__name__}, not {kinds}")
    return thing


def _named(problem: Any, name: str) -> Any:
    if not isinstance(problem, bm.MDP | bm.Simulator) or problem.terms.source:
        return problem
    return dataclasses.replace(problem, terms=dataclasses.replace(problem.terms, source=name))


def _environment(name: str, keywords: dict[str, Any]) -> Any:
    import gymnasium

    try:
        return gymnasium.make(name, **keywords)
    except (gymnasium.error.Error, TypeError) as error:
        raise bm.ModelError(f"Gymnasium cannot make {name!r}: {error}") from None
