"""One picture of a result's chief plots."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bellmark.base.errors import SettingError
from bellmark.display.plots import style
from bellmark.display.views.choice import view_of
from bellmark.formats.catalogue import PICTURES
from bellmark.formats.writing.atomic import replacing
from bellmark.models.conveniences import Reportable


def plot(
    result: Reportable, path: str | Path | Axes | None = None, ax: Axes | None = None
) -> Figure | Axes:
    """Draw a result's two chief plots and return the figure; or only the first, into `ax`."""
    if isinstance(path, Axes):
        path, ax = None, path
    if path is not None and Path(path).suffix.lower() not in PICTURES:
        raise SettingError(f"a picture's name must end in {', '.join(PICTURES)}, not {str(path)!r}")
    chief = [draw for draw, _ in view_of(result).panels(result)][:2]
    if ax is None:
        figure = _new_figure(len(chief), is_for_screen=path is None)
        for draw, axes in zip(chief, figure.axes.copy(), strict=True):
            draw(result, ax=axes)
    else:
        figure = chief[0](result, ax=ax).figure.figure  # They may be in a subfigure.
    if path is not None:
        with replacing(path) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=160)
    return figure if ax is None else ax


def _new_figure(columns: int, is_for_screen: bool) -> Figure:
    make: Callable[..., Figure] = _screen_figure if is_for_screen else Figure
    size = columns * style.SIZE[0], style.SIZE[1] + 0.3
    figure = make(figsize=size, layout=ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.1))
    figure.subplots(1, columns)
    return figure


def _screen_figure(**options: Any) -> Figure:
    from matplotlib import pyplot

    figure: Any = pyplot.figure(**options)
    if "inline" in pyplot.get_backend():
        # A notebook shows a cell's result and then its open figures, which would be this twice.
        figure._repr_mimebundle_ = lambda **_: pyplot.close(figure)
    return figure
