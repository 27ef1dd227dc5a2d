"""`help()` is enough: each public name explains its parameters and result, and has an example."""

import doctest
import inspect
import re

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


def is_made_by_users(thing):
    """Results are only ever returned, so their constructors are not explained."""
    return "Args:" in inspect.getdoc(thing) or not inspect.isclass(thing)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_complete(name):
    text = inspect.getdoc(thing := PUBLIC[name])
    assert ">>>" in text or (inspect.isclass(thing) and issubclass(thing, Exception))
    if is_made_by_users(thing):
        parameters = inspect.signature(thing).parameters.keys() - {"self"}
        assert [each for each in parameters if not re.search(rf"\b{each}:", text)] == []
    assert inspect.isclass(thing) or "Returns:" in text or thing.__annotations__["return"] is None


@pytest.mark.parametrize("name", [name for name in PUBLIC if not inspect.isclass(PUBLIC[name])])
def test_a_function_says_what_type_it_returns(name):
    assert not re.fullmatch(r"(typing\.)?Any", str(PUBLIC[name].__annotations__["return"]))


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
