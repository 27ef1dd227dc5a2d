"""Read values and calls as Python spells them, without running any as code."""

import ast
import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import bellmark
from bellmark.base.errors import SettingError
from bellmark.base.settings import Settings

CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}


class _NotALiteralError(Exception):
    """The text is only text."""


def assignments(texts: list[str] | None, option: str = "--set") -> dict[str, str]:
    """Split each ``name=value``."""
    found: dict[str, str] = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        name = name.strip().replace("-", "_")
        if not (name and equals):
            raise SettingError(f"{option} takes NAME=VALUE, not {text!r}")
        if name in found:
            raise SettingError(f"{option} gives {name} twice")
        found[name] = value.strip()
    return found


def read_value(text: str) -> Any:
    """A number, a fraction, a collection or a call such as ``Power(0.6)``; or else the text."""
    try:
        node = ast.parse(text.strip(), mode="eval").body
        is_cut_by_comment = "#" in text.replace(
            ast.get_source_segment(text.strip(), node) or "", ""
        )
        return text if is_cut_by_comment else _value(node)
    except (SyntaxError, _NotALiteralError, RecursionError, MemoryError):
        return text


def read_part(text: str | None, option: str) -> Any:
    """A learner or a representation: ``sarsa``, ``sarsa(step_size=0.5)`` or ``rules.py:name``."""
    from bellmark.cli import scripts

    if text is None:
        return None
    head, bracket, rest = text.strip().partition("(")
    maker = scripts.find(head) if scripts.is_reference(head) else _part(head)
    if isinstance(maker, Settings | bellmark.Agent) and not bracket:
        return maker
    try:
        call = ast.parse(f"part({rest if bracket else ')'}", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            return _call(maker, call)
    except (SyntaxError, _NotALiteralError, RecursionError, MemoryError):
        pass
    raise SettingError(f"cannot read {option} {text!r}; write it as {head}(name=value, ...)")


def read_learners(texts: list[str]) -> dict[str, Any]:
    """Each ``CALL`` or ``NAME=CALL``, by name."""
    learners = {}
    for text in texts:
        name, _, call = text.partition("=") if "=" in text.partition("(")[0] else (text, "", text)
        if name in learners:
            raise SettingError(f"--learner gives {name!r} twice")
        learners[name] = read_part(call, "--learner")
    return learners


def read_grid(texts: list[str] | None) -> dict[str, list[Any]]:
    """Each ``NAME=A,B,...``."""
    grid = {}
    for name, text in assignments(texts, "--vary").items():
        values = read_value(f"[{text}]")
        grid[name] = values if isinstance(values, list) else list(map(read_value, text.split(",")))
    return grid


def parts() -> dict[str, type[Settings]]:
    """Every public learner, schedule, exploration rule and representation."""
    named = (getattr(bellmark, name) for name in dir(bellmark) if name[0].isupper())
    return {
        part.__name__: part
        for part in named
        if inspect.isclass(part) and issubclass(part, Settings) and not inspect.isabstract(part)
    }


def call(function: Callable[..., Any], name: str, *values: Any, **keywords: Any) -> Any:
    """Call with what the user typed, and explain what does not fit."""
    check_names(function, name, keywords)
    signature = inspect.signature(function)
    try:
        signature.bind(*values, **keywords)
    except TypeError as error:
        raise SettingError(f"{name} takes {', '.join(signature.parameters)}: {error}") from None
    return function(*values, **keywords)


def check_names(function: object, name: str, keywords: Collection[str], aside: str = "") -> None:
    parameters = inspect.signature(function).parameters if callable(function) else {}
    is_open = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for keyword in keywords:
        if keyword not in parameters and not is_open:
            raise unknown(f"{name} has no setting", keyword, parameters, aside)


def unknown(complaint: str, name: str, known: Collection[str], aside: str = "") -> SettingError:
    close = difflib.get_close_matches(name, known, 1)
    advice = (
        f"did you mean {close[0]}?" if close else f"there are: {', '.join(known) or 'none'}{aside}"
    )
    return SettingError(f"{complaint} {name!r}; {advice}")


def look_up(name: str, things: Mapping[str, Any]) -> Any:
    """Find a name however it is capitalised or joined, or give None."""

    def bare(name: str) -> str:
        return name.strip().lower().replace("-", "").replace("_", "")

    return next((things[known] for known in things if bare(known) == bare(name)), None)


def _part(name: str) -> Any:
    if (part := look_up(name, parts())) is None:
        raise unknown("there is no learner, schedule or other part", name, parts())
    return part


def _call(maker: Callable[..., Any], node: ast.Call) -> Any:
    keywords = {str(keyword.arg): _value(keyword.value) for keyword in node.keywords}
    name = getattr(maker, "__name__", repr(maker))
    return call(maker, name, *map(_value, node.args), **keywords)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(word):
            return CONSTANTS.get(word.lower(), word)
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.List(items):
            return list(map(_value, items))
        case ast.Dict(keys, items):
            return dict(zip(map(_value, keys), map(_value, items), strict=True))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("bm"), name)):
            return _call(_part(name), node)
        case ast.UnaryOp(ast.USub(), operand) if isinstance(size := _value(operand), int | float):
            return -size
        case ast.BinOp(ast.Constant(int(above)), ast.Div(), ast.Constant(int(below))) if below:
            return above / below
    raise _NotALiteralError
