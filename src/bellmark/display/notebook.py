"""What a notebook shows of a model or a result: a few figures, and a table of bounded size."""

from bellmark.display.templating import render
from bellmark.display.views.choice import preview
from bellmark.models.conveniences import Displayable

ROWS = 12


def to_html(thing: Displayable) -> str:
    return render("notebook.html", description=preview(thing, ROWS))
