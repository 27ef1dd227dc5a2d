"""Fill the page with a result's description and plots."""

import base64
import io
import platform
import warnings
from collections.abc import Callable
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bellmark.display import words
from bellmark.display.plots import style
from bellmark.display.views.choice import describe_in_full, view_of
from bellmark.formats.writing.atomic import replacing
from bellmark.models.conveniences import Reportable
from bellmark.models.identity import identity

ROWS = 1000
PACKAGES = "bellmark", "numpy", "numba", "scipy", "gymnasium"
# Text stays text, so the browser draws it sharply and in any script.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bellmark"}


class Picture(NamedTuple):
    source: str
    title: str
    caption: str


def report(result: Reportable, path: str | Path, command: str = "") -> Path:
    """Write the page, which loads nothing and runs no script. `command` is what repeats it."""
    template = jinja2.Template(
        resources.files(__package__).joinpath("report.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    description = describe_in_full(result, ROWS)
    if description.model:
        description.details.append(("model's checksum", identity(description.model)[:8]))
    page = template.render(
        description=description,
        pictures=[_picture(result, *panel) for panel in view_of(result).panels(result)],
        draw=lambda panel: _picture(result, *panel),
        command=command,
        versions=_versions(),
    )
    with replacing(path) as file:
        file.write(words.printable(page).encode())
    return Path(path)


def _picture(result: Reportable, draw: Callable[..., Axes], caption: str) -> Picture:
    drawing = io.BytesIO()
    with matplotlib.rc_context(SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has more fonts.
        figure = Figure((style.SIZE[0] - 0.2, style.SIZE[1]), layout="constrained")
        ax = draw(result, ax=figure.subplots())
        figure.savefig(drawing, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    return Picture(source, ax.get_title("left").replace(r"\$", "$"), caption)


def _versions() -> str:
    installed = {
        one.name.lower(): one.version for p in PACKAGES for one in metadata.distributions(name=p)
    }
    listed = (f"{name} {version}" for name, version in installed.items())
    return ", ".join([*listed, f"Python {platform.python_version()} on {platform.machine()}"])
