import sys
from unittest import mock

from bellmark.base import progress


def test_a_notebook_shows_the_bar_without_widgets_and_clears_it(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "IPython.display", notebook := mock.Mock())
    with progress.Progress("Learning") as bar:
        bar.update(0.25)
    drawn, cleared = notebook.display.return_value.update.call_args_list
    assert "25%" in drawn.args[0]._repr_mimebundle_([], [])["text/plain"]
    assert cleared.args == ({"text/plain": ""},)
