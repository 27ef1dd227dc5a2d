"""Studies across real processes: a Dask cluster on loopback, local workers, and kills."""

import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import gymnasium
import pytest

import bellmark as bm
from bellmark.studies.running import planning, remote

pytestmark = pytest.mark.compiled

NEIGHBOUR = "def bonus(action):\n    return 0.25 * action\n"
SCRIPT = """
import os, pathlib, sys, time, uuid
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

class Tidy(Coin):  # It has a file for as long as it is open.
    def __init__(self, folder, fails=False):
        self.path, self.fails, self.steps = folder + "/" + uuid.uuid4().hex, fails, 0
        pathlib.Path(self.path).touch()

    def step(self, action):
        self.steps += 1
        if self.steps == 150:
            pathlib.Path(self.path).write_text(str(os.getpid()))
            assert not self.fails
        return super().step(action)

    def close(self):
        os.remove(self.path)

if sys.argv[1:2] == ["endless"]:
    make = lambda: Tidy(sys.argv[2])
    print(len(study(make, grid={"steps": [50, 10**9]}, seeds=2, workers=2).table))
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


def test_dask_workers_see_what_the_script_registered(script, client, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Coin-v0", script["Coin"])
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    make = lambda: gymnasium.make("Coin-v0")  # noqa: E731
    assert_same(script["study"](make, executor=client), script["study"](make, workers=1))


def test_a_worker_on_which_the_problem_differs_is_refused(script, client, monkeypatch):
    def make():
        scale = lambda reward: reward * float(os.environ.get("COIN_SCALE", 1))  # noqa: E731
        return gymnasium.wrappers.TransformReward(script["Coin"](), scale)

    script = {name: script[name] for name in ("Coin", "study")}
    monkeypatch.setenv("COIN_SCALE", "3")
    with pytest.raises(bm.SettingError, match="not the same problem on a worker"):
        script["study"](make, executor=client)


def test_a_worker_with_another_bellmark_is_refused(script, client, monkeypatch):
    monkeypatch.setattr(remote, "build", lambda: "9.9")
    with pytest.raises(bm.SettingError, match=r"worker has bellmark .* this bellmark 9\.9"):
        script["study"](executor=client)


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


def test_a_lost_scheduler_is_named_and_costs_no_finished_run(script, cluster, client, tmp_path):
    scheduler = client.run_on_scheduler(os.getpid)

    def measure(run):
        if run.seed == 30:
            os.kill(scheduler, 9)
        return 0

    with pytest.warns(UserWarning, match="lost the connection to the Dask scheduler|interrupted"):
        study = script["study"](executor=cluster[0], seeds=60, measures={"nothing": measure})
    assert cluster[0] in study.remarks[0]
    assert 0 < len(study.table) < 60
    assert study.failures.is_empty()


@pytest.mark.parametrize("workers", [1, 2])
def test_environments_are_closed_also_after_errors(script, tmp_path, monkeypatch, workers):
    monkeypatch.setattr(planning, "WORTH_PROCESSES", 1)
    (folder := tmp_path / "open").mkdir()
    tidy = script["Tidy"]
    with pytest.warns(UserWarning, match="2 of 4 runs failed"):
        script["study"](
            lambda fails: tidy(str(folder), fails),
            grid={"fails": [False, True]},
            seeds=2,
            workers=workers,
            directory=tmp_path / "kept",
        )
    assert not list(folder.iterdir())


def test_ctrl_c_ends_the_workers_and_closes_their_environments(script, tmp_path):
    (folder := tmp_path / "open").mkdir()
    command = [sys.executable, "-W", "ignore", tmp_path / "script.py", "endless", folder]
    pids = set()

    def both_are_busy():
        with suppress(FileNotFoundError):
            pids.update(int(text) for path in folder.iterdir() if (text := path.read_text()))
        return len(pids) == 2

    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        wait_until(both_are_busy)
        process.send_signal(signal.SIGINT)
        assert int(process.communicate()[0]) >= 1
    assert not list(folder.iterdir())
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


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
