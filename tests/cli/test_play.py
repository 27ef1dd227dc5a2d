from pathlib import Path

import pytest

import bellmark as bm


def test_a_policy_from_a_script_is_filmed(answer):
    Path("lazy.py").write_text("def swing(observation):\n    return 0\n")
    found = answer("play swingy-monkey --policy lazy.py:swing --gif fall.gif --seconds 0.3")
    assert not any(found["scores"])
    assert Path("fall.gif").read_bytes().startswith(b"GIF8")


@pytest.mark.compiled
def test_a_game_is_solved_and_a_policy_graded_beside_the_optimum(answer):
    Path("lazy.py").write_text("def swing(observation):\n    return 0\n")
    solved = answer("solve swingy-monkey --save best.bellmark")
    assert solved["mean_score"] == pytest.approx(1.137e8, rel=1e-3)
    assert bm.load("best.bellmark").value == solved["mean_score"]
    graded = answer("grade swingy-monkey lazy.py:swing")
    assert graded["mean_score"] == 0
    assert graded["gap"] == pytest.approx(1.137e8, rel=1e-3)


@pytest.mark.uncompiled
def test_a_saved_policy_is_filmed(answer):
    bm.learn(bm.problems.swingy_monkey(), bm.QLearning(), steps=200, seed=0).policy.save(
        "learned.bellmark"
    )
    found = answer("play swingy-monkey --policy learned.bellmark --gif film.gif --seconds 0.1")
    assert found["scores"] == [0]
