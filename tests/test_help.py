"""`help()` is enough: each public name explains its parameters and result, and has an example."""

import doctest
import inspect

import numpy as np
import pytest

import bellmark as bm


def public():
    for owner in bm, bm.plots, bm.problems:
        for name in owner.__all__:
            if callable(thing := getattr(owner, name)):
                yield f"{owner.__name__.rpartition('.')[2]}.{name}", thing
    for name in dir(bm.MDP):
        if name.startswith(("from_", "to_")):
            yield f"MDP.{name}", getattr(bm.MDP, name)


PUBLIC = dict(public())


def methods(cls):
    """Its own public ones. A function has none."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            yield member


@pytest.mark.compiled
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    thing, runner = PUBLIC[name], doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for each in thing, *methods(thing):
        text, scope = inspect.getdoc(each) or "", {"bm": bm, "np": np}
        runner.run(doctest.DocTestParser().get_doctest(text, scope, name, None, None))
    assert runner.failures == 0
