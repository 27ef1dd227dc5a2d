from pathlib import Path

import pytest


@pytest.mark.compiled
def test_the_main_job_learns_well_and_saves_its_picture(answer):
    found = answer("learn egg-drop --set floors=100 --seed 0 --plot eggs.png")
    assert found["optimal_value"] == pytest.approx(-10.3)
    assert found["gap"] == pytest.approx(found["optimal_value"] - found["value"], abs=1e-9)
    assert found["gap"] < 0.2
    assert Path("eggs.png").read_bytes().startswith(b"\x89PNG")
