import polars as pl

import bellmark as bm


def test_a_sweep_is_the_same_as_in_python(answer):
    found = answer(
        "sweep egg-drop --learner mine=q-learning --vary step_size=0.1,0.5 --vary floors=4,6 "
        "--set eggs=3 --seeds 2 --seed 5 --steps 300 --out runs.csv"
    )
    study = bm.sweep(
        lambda floors: bm.problems.egg_drop(floors, 3),
        {"mine": bm.QLearning()},
        grid={"step_size": [0.1, 0.5], "floors": [4, 6]},
        seeds=[5, 6],
        steps=300,
    )
    assert found["summary"] == study.summary().to_dicts()
    assert pl.read_csv("runs.csv")["gap"].to_list() == study.table["gap"].to_list()


def test_names_stay_text_in_the_ranking(bellmark):
    line = "sweep forest --learner [bold]=q-learning --learner $x_{=q-learning --steps 99 --seeds 2"
    said = bellmark(line).stdout
    assert said.count("[bold]") == said.count("$x_{") == 2
