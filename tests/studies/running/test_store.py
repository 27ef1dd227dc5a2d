import errno
import os
import sys

import gymnasium
import pytest

import bellmark as bm
from bellmark.studies.running.trial import Trial

Q = bm.QLearning(step_size=0.5)
STUDY = {"problem": bm.problems.egg_drop(floors=5), "learners": {"q": Q}, "steps": 200, "seeds": 3}


def sweep(**changes):
    return bm.sweep(**STUDY | changes)


@pytest.fixture
def seeds_run(monkeypatch):
    seen, run = [], Trial.run
    monkeypatch.setattr(
        Trial, "run", lambda trial, seeds, stop: seen.extend(seeds) or run(trial, seeds, stop)
    )
    return seen


def test_only_new_seeds_are_run(tmp_path, seeds_run):
    sweep(directory=tmp_path / "new" / "folder")
    more = sweep(directory=tmp_path / "new" / "folder", seeds=5)
    fewer = sweep(directory=tmp_path / "new" / "folder", seeds=[4, 1])
    assert sorted(seeds_run) == [0, 1, 2, 3, 4]
    assert more.table.equals(sweep(seeds=5).table)
    assert more.curves.equals(sweep(seeds=5).curves)
    assert fewer.table["seed"].to_list() == [1, 4]
    assert sorted(path.suffix for path in tmp_path.rglob("*.*")) == [".json", ".parquet"]


def test_the_runs_of_a_damaged_file_are_done_again(tmp_path):
    whole = sweep(directory=tmp_path)
    for path in tmp_path.glob("*.parquet"):
        path.write_bytes(path.read_bytes()[:-20])
    assert sweep(directory=tmp_path).table.equals(whole.table)


def test_failed_runs_are_tried_again(tmp_path):
    flag = tmp_path / "flag"
    options = {"directory": tmp_path, "measures": {"size": lambda run: flag.stat().st_size}}
    with pytest.warns(UserWarning, match="3 of 3 runs failed"):
        sweep(**options)
    flag.touch()
    assert sweep(**options).failures.is_empty()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 201}, "steps"),
        ({"learners": {"q": bm.QLearning(step_size=0.4)}}, "learner"),
        ({"learners": {"q": bm.Sarsa(step_size=0.5)}}, "learner"),
        ({"learners": {"other": Q}}, "variant 'other'"),
        ({"problem": bm.problems.egg_drop(floors=5, penalty=10)}, "problem"),
        ({"checkpoints": 2}, "checkpoints"),
        ({"discount": 0.5}, "discount"),
        ({"measures": {"one": lambda run: 1}}, "measures"),
    ],
)
def test_a_different_study_is_refused_and_nothing_is_touched(tmp_path, change, message):
    sweep(directory=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(bm.SettingError, match=f"different study.*{message}"):
        sweep(directory=tmp_path, **change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_same_study_spelled_otherwise_is_accepted(tmp_path, seeds_run):
    sweep(directory=tmp_path, learners={"q": bm.QLearning(step_size=1), "r": Q})
    problem, learners = bm.problems.egg_drop(5, eggs=2), {"r": Q, "q": bm.QLearning(step_size=1.0)}
    sweep(directory=str(tmp_path), problem=problem, learners=learners, steps=2e2, workers=1)
    assert len(seeds_run) == 6


def test_other_peoples_files_are_left_alone(tmp_path):
    (tmp_path / "study.json").write_text("[1, 2]")
    with pytest.raises(bm.SettingError, match="not bellmark's"):
        sweep(directory=tmp_path)
    with pytest.raises(bm.SettingError, match="cannot keep a study"):
        sweep(directory=tmp_path / "study.json")
    assert (tmp_path / "study.json").read_text() == "[1, 2]"


def test_an_environment_counts_by_its_settings_and_not_by_its_use(tmp_path):
    env = gymnasium.make("CliffWalking-v1")
    sweep(directory=tmp_path, problem=env, seeds=1)
    env.reset()
    env.step(env.action_space.sample())
    sweep(directory=tmp_path, problem=env, seeds=1)
    for other in {"is_slippery": True}, {"max_episode_steps": 9}:
        with pytest.raises(bm.SettingError, match="differs in its problem"):
            sweep(directory=tmp_path, problem=gymnasium.make("CliffWalking-v1", **other))


PRICED = """
import functools, gymnasium, pathlib
{head}
class Shop(gymnasium.Env{bases}):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return 0, dict()
    def step(self, action):
        self.day += 1
        reward = action + self.np_random.random()
        if self.day == {day}:
            {body}
        return action, reward, self.day == 1000, False, dict()
env = Shop()
{tail}
"""
NEVER, LATE = 5000, 280  # Days. No replay reaches the first, and no opening steps the second.


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Makes an environment as a new process would, beside a module and a file with a price."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def make(price, body="pass", head="", tail="", day=NEVER, bases=""):
        (tmp_path / "shop_prices.py").write_text(f"PRICE = {price}\n")
        (tmp_path / "price.txt").write_text(str(price))
        sys.modules.pop("shop_prices", None)
        scope = {"__name__": "__main__"}
        source = PRICED.format(head=head, bases=bases, day=day, body=body, tail=tail)
        exec(source.replace("$", str(price)), scope)
        return scope["env"]

    yield make
    sys.modules.pop("shop_prices", None)


@pytest.mark.parametrize(
    "parts",
    [
        {"body": "from shop_prices import PRICE; reward = PRICE"},
        {
            "head": "import shop_prices\ndef price(module): return module.PRICE",
            "body": "reward = price(shop_prices)",
        },
        {"tail": "import shop_prices; env.prices = shop_prices", "body": "self.prices.PRICE"},
        {"head": "import shop_prices", "body": "reward = getattr(shop_prices, 'price'.upper())"},
        {"head": "PRICE = $", "body": "reward = globals()['price'.upper()]"},
        {"head": "def price(): return price.now\nprice.now = $", "body": "reward = price()"},
        {"bases": ", gymnasium.utils.EzPickle", "tail": "env.price = $"},
        {"body": "reward = float(pathlib.Path('price.txt').read_text())", "day": LATE},
    ],
)
def test_a_changed_constant_is_noticed_however_the_code_gets_it(shop, parts):
    options = {"directory": "kept", "steps": 300, "games": 0}
    first = sweep(problem=shop(1, **parts), **options)
    assert sweep(problem=shop(1, **parts), **options).table.equals(first.table)
    with pytest.raises(bm.SettingError, match="different study"):
        sweep(problem=shop(500, **parts), **options)


def test_a_constant_that_features_look_up_is_noticed(shop):
    def features(observation):
        from shop_prices import PRICE

        return (observation * (PRICE > 1),)

    grid = bm.Grid(counts=2, low=[0], high=[1], features=features)
    sweep(problem=shop(1), representation=grid, directory="kept", games=0)
    with pytest.raises(bm.SettingError, match=r"depends on .*shop_prices"):
        sweep(problem=shop(500), representation=grid, directory="kept", games=0)


def test_an_environment_that_resets_from_a_global_stream_resumes(shop):
    tail = """
class Drawn(gymnasium.Wrapper):
    def reset(self, **keywords):
        self.weather = random.random()
        return self.env.reset(**keywords)
env = Drawn(env)"""
    options = {"directory": "kept", "games": 0}
    first, again = (
        sweep(problem=shop(1, head="import random", tail=tail), **options) for _ in "ab"
    )
    assert again.table.equals(first.table)


def test_a_study_that_no_seed_fixes_still_resumes(shop):
    parts = {"head": "import secrets", "body": "reward = secrets.randbits(40)", "day": 1}
    first = sweep(problem=shop(1, **parts), directory="kept", games=0)
    more = sweep(problem=shop(1, **parts), directory="kept", games=0, seeds=4)
    assert more.table.head(3).equals(first.table)


def fill_the_disk(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)


def test_a_finished_study_opens_on_a_full_disk(tmp_path, monkeypatch, seeds_run):
    sweep(directory=tmp_path)
    whole = sweep(directory=tmp_path, seeds=6)
    fill_the_disk(monkeypatch)
    assert sweep(directory=tmp_path, seeds=6).table.equals(whole.table)
    assert len(seeds_run) == 6


def test_runs_that_cannot_be_written_are_still_returned(tmp_path, monkeypatch):
    sweep(directory=tmp_path)
    fill_the_disk(monkeypatch)
    with pytest.warns(UserWarning, match="4 finished runs could not be written.*No space"):
        study = sweep(directory=tmp_path, seeds=7)
    assert study.table.equals(sweep(seeds=7).table)
    with pytest.raises(bm.SettingError, match=r"cannot (keep|write).*No space"):
        sweep(directory=tmp_path / "new")
