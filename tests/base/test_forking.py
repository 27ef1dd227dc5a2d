"""In a forked child a call works or is refused, and never waits for a thread that is not there."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")

SCRIPT = """
import multiprocessing, sys, threading, time
import bellmark as bm

mdp, path = bm.problems.egg_drop(floors=4), sys.argv[1]
def learned(): return bm.learn(mdp, bm.QLearning(), steps=100, seed=0)
def history(): return learned().history["gap"][-1]
def plot(): learned().plot(path + ".png"), mdp.to_frame()
def read(): return bm.solve(bm.read_model(path, discount=1)).value
def write(): return mdp.save(path)
def sweep(): return len(bm.sweep(mdp, bm.QLearning(), seeds=2, steps=100).table)
def summary(): return study.summary()

def in_child(job):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            pool.apply_async(job).get(200)
        except bm.SettingError as refusal:
            return "refused" if "spawn" in str(refusal) else refusal
        return "worked"

history()
print(*map(in_child, [history, write, read, sweep]))

from numba.core.compiler_lock import global_compiler_lock
def hold(taken):
    with global_compiler_lock:
        taken.set()
        time.sleep(0.3)
def compile_something():
    with global_compiler_lock:
        pass
threading.Thread(target=hold, args=[taken := threading.Event()]).start()
taken.wait()
print(in_child(compile_something))

study = bm.sweep(mdp, bm.QLearning(), seeds=2, steps=100)
print(*map(in_child, [history, plot, write, read, sweep, summary]))
"""


@pytest.mark.compiled
def test_only_what_needs_the_parents_threads_is_refused(tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path / "model.csv"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines == [
        "worked worked worked worked",
        "worked",
        "worked worked refused refused refused refused",
    ]
