"""The disk cache, on a copy of the package in processes of their own."""

import os
import shutil
import subprocess
import sys

import pytest

from bellmark.base.cache import PACKAGE

PROGRAM = """
import bellmark as bm
from numba.core import event

mdp = bm.MDP.from_function(lambda s, a: [(1, s, 1)], start=0, actions=[0], discount=0)
with event.install_recorder("numba:run_pass") as passes:
    run = bm.learn(mdp, bm.QLearning(step_size=0.5), steps=1, seed=0)
    bm.learn(bm.problems.cart_pole(), steps=1, seed=0)
print(run.q[0, 0], bool(passes.buffer))
"""


@pytest.mark.compiled
def test_a_second_process_compiles_nothing_until_a_callee_is_edited(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "bellmark", ignore=shutil.ignore_patterns("__pycache__"))

    def run():
        environment = {**os.environ, "PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}
        command = sys.executable, "-c", PROGRAM
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True).split()

    assert run() == ["0.5", "True"]
    assert run() == ["0.5", "False"]
    callee = tmp_path / "bellmark/learning/rules/q_learning.py"
    callee.write_text(callee.read_text().replace("= step.reward +", "= 10 * step.reward +"))
    assert run() == ["5.0", "True"]
