"""Fill the page with a result's finding and plots."""

import base64
import io
import platform
import warnings
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from bellmark.display import words
from bellmark.display.findings.describe import describe
from bellmark.display.plots import overview, style
from bellmark.formats.writing.atomic import replacing
from bellmark.models.identity import identity
from bellmark.models.mdp import MDP

ROWS = 1000
PACKAGES = "bellmark", "numpy", "numba", "scipy", "gymnasium"
# Text stays text, so the browser draws it sharply and in any script.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "bellmark"}


class Picture(NamedTuple):
    source: str
    title: str
    caption: str


def report(result: Any, path: str | Path, command: str = "") -> Path:
    """Write the page, which loads nothing and runs no script. `command` is what repeats it."""
    template = jinja2.Template(
        resources.files(__package__).joinpath("page.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    finding = describe(result, ROWS)
    if isinstance(model := getattr(result, "mdp", None) or getattr(result, "problem", None), MDP):
        finding.details.append(("model's checksum", identity(model)[:8]))
    page = template.render(
        finding=finding,
        pictures=[_picture(panel) for panel in overview.panels(result)],
        command=command,
        versions=_versions(),
    )
    with replacing(path) as file:
        file.write(words.printable(page).encode())
    return Path(path)


def _picture(panel: overview.Panel) -> Picture:
    drawing = io.BytesIO()
    with matplotlib.rc_context(SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has more fonts.
        figure = Figure((style.SIZE[0] - 0.2, style.SIZE[1]), layout="constrained")
        ax = panel.draw(ax=figure.subplots())
        figure.savefig(drawing, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    return Picture(source, ax.get_title("left").replace(r"\$", "$"), panel.caption)


def _versions() -> str:
    installed = {
        one.name.lower(): one.version for p in PACKAGES for one in metadata.distributions(name=p)
    }
    listed = (f"{name} {version}" for name, version in installed.items())
    return ", ".join([*listed, f"Python {platform.python_version()} on {platform.machine()}"])
