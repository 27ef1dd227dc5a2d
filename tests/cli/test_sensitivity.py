from pathlib import Path

import pytest


def test_a_scripts_argument_is_varied_from_below_zero(bellmark, answer):
    Path("model.py").write_text(
        "import bellmark as bm\n"
        "def offer(price, fee=0):\n"
        "    step = lambda s, a: [(1, 0, price - fee if a == '[sell]' else 1)]\n"
        "    return bm.MDP.from_function(step, start=0, actions=['keep', '[sell]'], discount=0.5)\n"
    )
    line = "sensitivity model.py:offer price -5 5 --set fee=1.5 --points 2 --states 0"
    (switch,) = answer(line)["switches"]
    assert (switch["at"], switch["after"]) == (pytest.approx(2.5), "[sell]")
    said = bellmark(line, "--out", "optima.csv").stdout
    assert "As price goes from -5 to 5, the best action changes at 2.5." in said
    assert Path("optima.csv").read_text().startswith("price,value\n")


def test_a_table_has_only_its_discount_to_vary(bellmark, answer, machine):
    assert answer("sensitivity machine.csv discount 0.1 0.5 --set start=new")["values"][-1] == 8
    assert (
        "there are: discount"
        in bellmark("sensitivity machine.csv wear 0 1 --discount 1", code=2).stderr
    )
    assert "pass --whole" in bellmark("sensitivity egg-drop floors 2 5", code=2).stderr
