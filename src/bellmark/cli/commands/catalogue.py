"""``bellmark list``."""

import inspect
from collections.abc import Callable
from typing import Any

from bellmark.cli import options
from bellmark.cli.session import session


def catalogue(as_json: options.Json = False) -> None:
    """List the built-in problems, the learners and their parts, with their settings."""
    with session():
        import bellmark as bm
        from bellmark.cli import expressions, output, problems
        from bellmark.display import words
        from bellmark.learning import exploration, learner, schedules
        from bellmark.learning.representations import representation

        kinds = {
            "learners": learner.Learner,
            "exploration": exploration.Exploration,
            "schedules": schedules.Schedule,
            "representations": representation.Representation,
        }
        built_in = problems.built_in().items()
        listed = {"problems": {name: _entry(getattr(bm.problems, n)) for name, n in built_in}}
        for title, kind in kinds.items():
            parts = expressions.parts().items()
            listed[title] = {
                n: _entry(p) for n, p in parts if issubclass(p, kind) and p is not kind
            }
    if as_json:
        output.print_json(listed)
        return
    for title, entries in listed.items():
        rows = []
        for name, entry in entries.items():
            settings = [
                setting if default is None else f"{setting}={words.label(repr(default), 20)}"
                for setting, default in entry["settings"].items()
            ]
            rows.append((name, entry["summary"], "  ".join(settings)))
        output.print_list(title.capitalize(), rows)


def _entry(maker: Callable[..., object]) -> dict[str, Any]:
    parameters = inspect.signature(maker).parameters.values()
    return {
        "summary": (inspect.getdoc(maker) or "").partition("\n")[0].replace("`", ""),
        "settings": {p.name: None if p.default is p.empty else p.default for p in parameters},
    }
