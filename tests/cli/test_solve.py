import pytest


def test_json_holds_the_value_and_its_bound(answer):
    found = answer("solve lawn-darts")
    assert found["value"] == pytest.approx(0.917818506, abs=1e-9)
    assert found["error_bound"] < 1e-9


def test_the_table_is_in_the_problems_own_words(bellmark):
    lines = bellmark("solve egg-drop --set floors=100").stdout.splitlines()
    assert "The best policy expects 10.3 drops." in lines
    assert "(2, 100) 13, 14 10.3" in [" ".join(line.split()) for line in lines]
