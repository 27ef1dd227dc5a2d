import pytest

import bellmark as bm


def test_a_described_problem_keeps_its_words_and_its_call():
    terms = bm.problems.egg_drop(6, eggs=3).terms
    assert (terms.state, terms.unit, terms.is_cost) == (("eggs", "floors left"), "drops", True)
    assert terms.source == "egg_drop(floors=6, eggs=3)"


def test_a_problem_built_on_another_inherits_its_words():
    terms = bm.problems.cliff_walk().terms
    assert (terms.state, terms.source) == (("row", "column"), "cliff_walk()")


def test_terms_must_be_text():
    assert bm.Terms(state=["a", "b"]).state == ("a", "b")
    with pytest.raises(bm.SettingError, match="text"):
        bm.Terms(state=("a", 1))
