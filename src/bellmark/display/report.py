"""Fill the page with a result's description and plots."""

import base64
import html
import io
import platform
import warnings
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bellmark.display.plots import style
from bellmark.display.templating import render
from bellmark.display.views.choice import describe_in_full, view_of
from bellmark.formats.writing.atomic import replacing
from bellmark.models.conveniences import Reportable
from bellmark.models.identity import identity

ROWS = 1000
FRAME = "width: 100%; height: 48rem; border: 0; resize: vertical"
PACKAGES = "bellmark", "numpy", "numba", "scipy", "gymnasium"
# Text stays text, so the browser draws it sharply and in any script.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bellmark"}


class Picture(NamedTuple):
    source: str
    title: str
    caption: str


class Page(str):
    """A report's HTML, which a notebook shows in a frame of its own."""

    def _repr_html_(self) -> str:
        return f'<iframe sandbox style="{FRAME}" srcdoc="{html.escape(self)}"></iframe>'

    def __repr__(self) -> str:
        return f"<a report of {len(self):,} characters>"


class PageFile(type(Path())):  # type: ignore[misc]
    """The path of a report, which a notebook shows. Paths that are made from it have no page."""

    page: Page | None = None

    def _repr_html_(self) -> str | None:
        return self.page and self.page._repr_html_()

    def __repr__(self) -> str:
        return repr(Path(self))


def write_report(result: Reportable, path: str | Path, command: str = "") -> Path:
    written = PageFile(Path(path).expanduser())
    written.page = report(result, command)
    with replacing(path) as file:
        file.write(written.page.encode())
    return written


def report(result: Reportable, command: str = "") -> Page:
    """The page loads nothing and runs no script. `command` is what repeats it."""
    description = describe_in_full(result, ROWS)
    if description.model:
        description.details.append(("model's checksum", identity(description.model)[:8]))
    page = render(
        "report.html",
        description=description,
        pictures=[_picture(result, *panel) for panel in view_of(result).panels(result)],
        draw=lambda panel: _picture(result, *panel),
        command=command,
        versions=_versions(),
    )
    return Page(page)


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
