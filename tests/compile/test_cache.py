"""The disk cache, on a copy of the package in processes of their own."""

import os
import shutil
import subprocess
import sys

import pytest

from bellmark.compile.cache import PACKAGE

PROGRAM = """
import bellmark as bm
from numba.core import event

mdp = bm.MDP.from_function(lambda s, a: [(1, s, 1)], start=0, actions=[0], discount=0)
with event.install_recorder("numba:run_pass") as passes:
    run = bm.learn(mdp, bm.QLearning(step_size=0.5), steps=1, seed=0)
    bm.learn(bm.problems.cart_pole(), bm.QLearning(), steps=1, seed=0)
print(run.q[0, 0], bool(passes.buffer))
"""


@pytest.mark.compiled
def test_kernels_are_compiled_again_only_if_edited_or_damaged(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "bellmark", ignore=shutil.ignore_patterns("__pycache__"))

    def run():
        environment = {**os.environ, "PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}
        command = sys.executable, "-c", PROGRAM
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True).split()

    def edit(name, old, new):
        (path,) = tmp_path.rglob(name)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    assert run() == ["0.5", "True"]
    for bystander in "jungle.py", "layouts.py":
        edit(bystander, "\nimport ", "\n# A comment.\nimport ")
    assert run() == ["0.5", "False"]

    edit("q_learning.py", "= step.reward +", "= 10 * step.reward +")
    cut, zeroed, *_ = sorted(tmp_path.rglob("*.nbc"), key=lambda path: path.stat().st_size)
    cut.write_bytes(cut.read_bytes()[:1000])
    zeroed.write_bytes(zeroed.read_bytes()[:1000] + bytes(500) + zeroed.read_bytes()[1500:])
    assert run() == ["5.0", "True"]
    assert run() == ["5.0", "False"]
