"""No work is lost to a signal, a path, a label, a full disk or a console."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bellmark as bm
from bellmark.base import interrupts
from bellmark.cli import autosave, delivery
from bellmark.learning.engine.training import Training
from bellmark.storage import saving

WORLDS = """
import signal, gymnasium, bellmark as bm

class Stopped(gymnasium.Env):
    '''Gets these signals, one at each step from the 50th.'''
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    steps = 0
    def __init__(self, signals=()): self.signals = signals
    def reset(self, **_): return 0, {}
    def step(self, action):
        Stopped.steps += 1
        for name in self.signals[Stopped.steps - 50:][:1] if Stopped.steps >= 50 else ():
            signal.raise_signal(getattr(signal, name))
        return 0, 1.0, True, False, {}

def chain(*states):
    following = dict(zip(states, states[1:]))
    return bm.MDP.from_function(
        lambda state, action: [(1, following[state], 1)],
        start=states[0], actions=lambda state: ["go"] * (state in following), discount=1,
    )

class Nameless:
    def __str__(self): return "a room"

sets, alike = chain(frozenset(), frozenset([1])), chain(Nameless(), Nameless())
wordy, foreign = chain("a" * 40_000, "b"), chain("\\u4e2d\\xe9", "x" * 99, "end")
"""
QUICK = "learn forest --learner q-learning --steps 300 --seed 7"


@pytest.fixture(autouse=True)
def worlds(bellmark):
    Path("worlds.py").write_text(WORLDS)


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_sigterm_stops_learning_as_ctrl_c_does(bellmark):
    line = "learn worlds.py:Stopped --set signals=[SIGTERM] --json --save run.bellmark"
    found = json.loads(bellmark(line, "--learner", "sarsa", code=130).stdout)
    assert 50 <= found["steps"] == bm.load("run.bellmark").steps < 10_000
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_sigterm_stops_a_sweep_and_keeps_its_finished_runs(bellmark):
    line = "sweep worlds.py:Stopped --set signals=[SIGTERM] --learner sarsa --steps 10 --workers 1"
    found = json.loads(bellmark(f"{line} --seeds 9999 --json --out runs.csv", code=130).stdout)
    assert found["interrupted"]
    assert len(Path("runs.csv").read_text().splitlines()) == found["runs"] + 1


def test_an_insistent_ctrl_c_keeps_the_run(bellmark, monkeypatch):
    monkeypatch.setattr(interrupts, "GRACE", -1)
    line = "learn worlds.py:Stopped --set signals=[SIGINT,SIGINT] --learner sarsa --json"
    found = json.loads(bellmark(f"{line} --save run.bellmark", code=130).stdout)
    assert found["steps"] == bm.load("run.bellmark").steps == 50
    bellmark("learn worlds.py:Stopped --resume run.bellmark --steps 10")


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (MemoryError, 2)])
def test_grading_that_is_cut_short_loses_nothing(bellmark, monkeypatch, error, code):
    monkeypatch.setattr(delivery, "describe", failing(error))
    line = f"{QUICK} --json --save run.bellmark --out policy.csv"
    found = json.loads(bellmark(line, code=code).stdout)
    assert (found["seed"], found["steps"], found["gap"]) == (7, 300, None)
    assert bm.read_policy("policy.csv") == dict(bm.load("run.bellmark").policy)


def test_ctrl_c_while_saving_waits_for_the_file(bellmark, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    bellmark(f"{QUICK} --save run.bellmark")
    assert bm.load("run.bellmark").steps == 300


@pytest.mark.parametrize(
    "job",
    ["egg-drop --set floors=6 --learner sarsa", "forest", "gym:FrozenLake-v1 --learner sarsa"],
)
def test_saving_along_the_way_changes_nothing(answer, monkeypatch, job):
    line = f"learn {job} --steps 60 --seed 1 --save"
    undisturbed, drafts, save = answer(f"{line} once.bellmark"), [], saving.write

    def keep_a_copy(run, path, derive):
        save(run, path, derive=derive)
        drafts.append(bm.load(path))

    monkeypatch.setattr(saving, "write", keep_a_copy)
    monkeypatch.setattr(autosave, "INTERVAL", 0)
    monkeypatch.setattr(autosave, "MOST_TIME", np.inf)
    assert answer(f"{line} often.bellmark") == undisturbed
    once, early, last = bm.load("once.bellmark"), drafts[0], drafts[-1]
    assert early.steps == early.history["steps"][-1] < 60
    assert last.history.equals(once.history)
    assert np.array_equal(last.q.array, once.q.array)
    if "gym" not in job:
        assert np.array_equal(early.resume(steps=60 - early.steps).q.array, once.q.array)


@pytest.mark.parametrize("interval", [0, 60])
def test_a_failed_write_costs_neither_the_result_nor_other_files(bellmark, monkeypatch, interval):
    monkeypatch.setattr(saving, "write", failing(OSError(errno.ENOSPC, "No space left on device")))
    monkeypatch.setattr(autosave, "INTERVAL", interval)
    result = bellmark(f"{QUICK} --json --save run.bellmark --out policy.csv", code=2)
    assert "error: cannot write run.bellmark: No space left" in result.stderr
    assert (json.loads(result.stdout)["seed"], json.loads(result.stdout)["steps"]) == (7, 300)
    assert len(bm.read_policy("policy.csv")) == 3


@pytest.mark.parametrize("command", ["solve", "learn"])
@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("worlds.py:sets --save run.bellmark", "labels must be"),
        ("worlds.py:alike --out policy.csv", "written alike"),
        ("worlds.py:alike --save policy.parquet", "written alike"),
        ("worlds.py:wordy --out policy.xlsx", "letters a cell"),
        ("mountain-car --out policy.csv", "no table of states"),
        ("mountain-car --save policy.csv", "no table of states"),
        ("forest --save nowhere.bellmark", "no folder"),
        ("forest --save loop.bellmark", "cannot write"),
        (f"forest --save {os.devnull}", "a device"),
        (f"forest --report {'long' * 99}.html", "cannot write"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_work(
    bellmark, monkeypatch, command, rest, complaint
):
    monkeypatch.setattr(bm, "solve", failing(AssertionError))
    monkeypatch.setattr(Training, "train", failing(AssertionError))
    Path("nowhere.bellmark").symlink_to("missing/run.bellmark")
    Path("loop.bellmark").symlink_to("loop.bellmark")
    said = bellmark(f"{command} {rest}", code=2).stderr
    if command == "solve" and "mountain-car" in rest:
        complaint = "no model to solve"
    assert complaint in " ".join(said.replace("│", "").split())
    assert not list(Path().glob("*.draft"))


@pytest.mark.parametrize("line", ["solve forest --horizon 1e6", "sweep forest --seeds 2e6"])
def test_a_table_too_long_for_a_worksheet_is_refused_before_the_work(bellmark, monkeypatch, line):
    monkeypatch.setattr(bm, line.split()[0], failing(AssertionError))
    assert "a worksheet holds" in bellmark(f"{line} --out table.xlsx", code=2).stderr


@pytest.mark.compiled
@pytest.mark.parametrize(("encoding", "label"), [("ascii", r"\u4e2d\xe9"), ("cp1252", r"\u4e2dé")])
def test_a_console_that_lacks_a_letter_gets_its_code(encoding, label):
    printed = subprocess.run(
        [sys.executable, "-m", "bellmark", "solve", "worlds.py:foreign"],
        env=os.environ | {"PYTHONIOENCODING": encoding, "NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        check=True,
    )
    assert label in printed.stdout.decode(encoding)
