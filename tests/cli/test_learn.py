import json
from pathlib import Path

import polars as pl
import pytest

import bellmark as bm


@pytest.mark.compiled
def test_the_main_job_learns_well_and_saves_its_picture(answer):
    found = answer("learn egg-drop --set floors=100 --seed 0 --plot eggs.png")
    assert found["optimal_value"] == pytest.approx(-10.3)
    assert found["gap"] == pytest.approx(found["optimal_value"] - found["value"], abs=1e-9)
    assert found["gap"] < 0.2
    assert Path("eggs.png").read_bytes().startswith(b"\x89PNG")


def test_a_learner_is_typed_as_in_python(answer):
    typed = "q-learning(step_size=Power(0.7), exploration=EpsilonGreedy(1/5))"
    found = answer("learn egg-drop --steps 2,000 --seed 3 --learner", typed)
    learner = bm.QLearning(step_size=bm.Power(0.7), exploration=bm.EpsilonGreedy(0.2))
    run = bm.learn(bm.problems.egg_drop(), learner, steps=2000, seed=3)
    assert (found["learner"], found["episodes"]) == (repr(learner), run.episodes)
    assert found["value"] == bm.evaluate(run.problem, run.policy).value


@pytest.mark.compiled
def test_a_saved_run_goes_on_as_one_long_run(bellmark, answer):
    whole = answer("learn egg-drop --learner q-learning --steps 3000 --seed 1")
    bellmark("learn egg-drop --learner q-learning --steps 1000 --seed 1 --save run.bellmark")
    bellmark("learn run.bellmark --steps 1000 --save run.bellmark")
    assert answer("learn egg-drop --resume run.bellmark --steps 1000") == whole


@pytest.mark.parametrize(
    ("change", "complaint"),
    [("--set floors=9", "another problem"), ("--learner sarsa", "learner"), ("--seed 2", "seed")],
)
def test_a_run_is_not_resumed_with_other_settings(bellmark, change, complaint):
    bellmark("learn egg-drop --learner q-learning --steps 100 --seed 1 --save run.bellmark")
    assert complaint in bellmark(f"learn egg-drop --resume run.bellmark {change}", code=2).stderr


def test_a_run_goes_on_in_a_changed_problem_if_told(bellmark, answer):
    bellmark("learn egg-drop --set floors=3 --learner q-learning --steps 100 --save run.bellmark")
    found = answer("learn egg-drop --set floors=4 --resume run.bellmark --changed --steps 100")
    assert (found["steps"], found["optimal_value"]) == (200, pytest.approx(-2))
    assert "--resume" in bellmark("learn egg-drop --changed", code=2).stderr


def test_a_run_on_an_environment_keeps_its_gaps_and_its_options(bellmark, answer):
    lake, firm = "learn gym:FrozenLake-v1 --steps 300", "--set is_slippery=False"
    gap = answer(f"{lake} {firm} --learner sarsa --seed 1 --save run.bellmark")["gap"]
    assert bm.load("run.bellmark").history["gap"][-1] == pytest.approx(gap)
    assert "is_slippery=False" in bellmark(f"{lake} --resume run.bellmark", code=2).stderr
    assert answer(f"{lake} {firm} --resume run.bellmark")["steps"] == 600
    bellmark("grade gym:FrozenLake-v1 run.bellmark")


def test_the_report_holds_the_seed_that_was_drawn(answer):
    seed = answer("learn forest --learner q-learning --steps 500 --report run.html")["seed"]
    assert f"--seed {seed}" in Path("run.html").read_text()


def test_ctrl_c_prints_and_saves_the_run_so_far(bellmark):
    Path("world.py").write_text(
        "import signal, gymnasium\n"
        "class Impatient(gymnasium.Env):\n"
        "    observation_space = action_space = gymnasium.spaces.Discrete(2)\n"
        "    steps = 0\n"
        "    def reset(self, **_): return 0, {}\n"
        "    def step(self, action):\n"
        "        self.steps += 1\n"
        "        if self.steps == 50: signal.raise_signal(signal.SIGINT)\n"
        "        return 0, 1.0, True, False, {}\n"
    )
    line = "learn world.py:Impatient --learner q-learning --json --save run.bellmark"
    found = json.loads(bellmark(line, code=130).stdout)
    assert found["interrupted"]
    assert 50 <= found["steps"] == bm.load("run.bellmark").steps < 10_000
    assert found["mean_return"] == 1


@pytest.mark.uncompiled
def test_regret_and_time_are_written_for_each_checkpoint(bellmark, answer):
    found = answer("learn forest --learner sarsa --steps 50 --seed 0 --history run.csv")
    bellmark("sweep forest --learner sarsa --steps 50 --seeds 1 --history study.csv")
    for written in map(pl.read_csv, ["run.csv", "study.csv"]):
        assert written["regret"][-1] == pytest.approx(found["regret"])
        assert written["seconds"][-1] > 0


@pytest.mark.uncompiled
def test_an_agent_comes_from_a_file(answer):
    Path("agents.py").write_text(
        "import bellmark as bm\n"
        "class Always(bm.Agent):\n"
        "    def __init__(self, place=0): self.place = place\n"
        "    def act(self, state, actions): return actions[self.place]\n"
        "    policy = act\n"
    )
    learn = "learn forest --steps 20 --learner agents.py:Always(place=1)"
    assert answer(f"{learn} --save run.bellmark")["gap"] > 0
    assert answer(f"{learn} --resume run.bellmark")["steps"] == 40
    found = answer("sweep forest --steps 20 --seeds 1 --learner agents.py:Always --vary place=0,1")
    assert found["best"] == "place=0"
