"""HTML from the templates beside this file. All that is filled in is escaped."""

import jinja2

from bellmark.display import words

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bellmark.display"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **parts: object) -> str:
    return words.printable(_TEMPLATES.get_template(template).render(**parts))
