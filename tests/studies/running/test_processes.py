"""Studies across real processes: a Dask cluster on loopback, local workers, and kills."""

import os
import runpy
import socket
import subprocess
import sys
import time

import pytest

import bellmark as bm
from bellmark.studies.running import planning

pytestmark = pytest.mark.compiled

NEIGHBOUR = "def bonus(action):\n    return 0.25 * action\n"
SCRIPT = """
import os, sys, time
import gymnasium
import bellmark as bm
import neighbouring_module as neighbour

def outcomes(state, action):
    return [(0.5, (state + action) % 4, neighbour.bonus(action)), (0.5, 0, -state)]

def halfway(q, step, memory):
    q[step.pair] += (step.reward + step.discount * step.best_next_value - q[step.pair]) / 2

class Coin(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, neighbour.bonus(action) + self.np_random.normal(), True, False, {}

def slowly(run):
    time.sleep(0.02)
    return run.q.array.sum()

def study(problem=None, learner=bm.QLearning(step_size=0.5), **keywords):
    problem = problem or bm.MDP.from_function(outcomes, start=0, actions=[0, 1, 2], discount=0.9)
    return bm.sweep(problem, learner, **{"steps": 200, "measures": {"q": slowly}, **keywords})

if sys.argv[1:2] == ["keep"]:
    study(seeds=60, workers=1, directory=sys.argv[2])
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same(one, other):
    assert one.table.equals(other.table)
    assert one.curves.equals(other.curves)


@pytest.fixture
def script(tmp_path, monkeypatch):
    """A user's script, and beside it a module that no Dask worker can import."""
    (tmp_path / "neighbouring_module.py").write_text(NEIGHBOUR)
    (tmp_path / "script.py").write_text(SCRIPT)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["script.py"])
    yield runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")
    del sys.modules["neighbouring_module"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler's address, and its two workers."""
    folder = tmp_path_factory.mktemp("dask")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *local], cwd=folder, stderr=subprocess.DEVNULL
        )
        for command in (["scheduler", "--port", str(port)], worker, worker)
    ]
    yield address, processes[1:]
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def client(cluster):
    from distributed import Client

    with Client(cluster[0], timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


def test_dask_runs_a_scripts_own_problems_and_rules(script, cluster, client):
    for keywords in {"learner": bm.Rule(script["halfway"])}, {"problem": script["Coin"]()}:
        assert_same(script["study"](executor=client, **keywords), script["study"](**keywords))
    where = script["study"](executor=cluster[0], seeds=40, measures={"pid": lambda _: os.getpid()})
    assert set(where.table["pid"]) <= {worker.pid for worker in cluster[1]}


def dying_once(flag, seed):
    def measure(run):
        if run.seed == seed and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), 9)
        return 0

    return {"nothing": measure}


def test_a_killed_dask_worker_changes_nothing(script, cluster, client, tmp_path):
    options = {"seeds": 40, "measures": dying_once(tmp_path / "died", seed=17)}
    study = script["study"](executor=client, **options)
    wait_until(lambda: [worker.poll() for worker in cluster[1]].count(-9) == 1)
    assert_same(study, script["study"](**options))


def test_python_environments_go_to_processes_which_may_die(script, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "WORTH_PROCESSES", 1)
    options = {"problem": script["Coin"](), "measures": dying_once(tmp_path / "died", seed=8)}
    study = script["study"](workers=2, **options)
    assert (tmp_path / "died").exists()
    assert_same(study, script["study"](workers=1, **options))


def test_a_killed_study_resumes(script, tmp_path):
    kept = tmp_path / "kept"
    with subprocess.Popen([sys.executable, tmp_path / "script.py", "keep", kept]) as process:
        wait_until(lambda: any(kept.glob("*.parquet")) or process.poll() is not None)
        process.kill()
    assert process.returncode == -9
    assert_same(script["study"](seeds=60, directory=kept), script["study"](seeds=60, workers=8))
