import pytest

import bellmark as bm
from bellmark.cli.expressions import read_part, read_value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("100", 100),
        ("-1e3", -1000.0),
        ("1/4", 0.25),
        ("true", True),
        ("None", None),
        ("8x8", "8x8"),
        ("S../.#G", "S../.#G"),
        ("S#G", "S#G"),
        ("007", "007"),
        ("(2, new)", (2, "new")),
        ("{G: 10, 'H': [-1]}", {"G": 10, "H": [-1]}),
        ("bm.Power(0.6)", bm.Power(0.6)),
        ("__import__('os').getcwd()", "__import__('os').getcwd()"),
        ("9**9**9", "9**9**9"),
    ],
)
def test_values(text, value):
    assert read_value(text) == value


def test_a_learner_reads_back_from_how_it_prints():
    rate = bm.Geometric(0.5, 0.999, over="episodes")
    learner = bm.Sarsa(trace_decay=0.9, ties="first", exploration=bm.EpsilonGreedy(rate))
    assert read_part(repr(learner), "--learner") == learner


def test_only_bellmarks_own_parts_can_be_called():
    with pytest.raises(bm.SettingError, match="'open'"):
        read_part("sarsa(step_size=open('x', 'w'))", "--learner")
