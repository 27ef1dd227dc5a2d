import json
from pathlib import Path

import numpy as np
import pytest

import bellmark as bm
from bellmark.models.dynamics import dynamics

# Recorded from the original games, with every random draw.
GAMES = json.loads(Path(__file__).with_name("recorded_games.json").read_text())


class RecordedDraws:
    """Stands in for a Generator, and gives a game's draws in their order."""

    def __init__(self, game):
        draws = [frame["draws"] for frame in game["frames"]]
        self.left = [("rand", 0.0 if game["gravity"] < 4 else 0.9)] + [
            (kind, drawn[kind])
            for drawn in draws
            for kind in ("geometric", "rand", "poisson")
            if kind in drawn
        ]

    def _next(self, kind):
        expected, value = self.left.pop(0)
        assert kind == expected
        return value

    def random(self):
        return self._next("rand")

    def geometric(self, chance):
        assert chance == 0.2
        return self._next("geometric")

    def poisson(self, mean):
        assert mean == 15
        return self._next("poisson")


def replay(version, game):
    monkey, rng = bm.problems.swingy_monkey(rules=version), RecordedDraws(game)

    def assert_shows(state, recorded):
        tree, body = recorded["tree"], recorded["monkey"]
        assert monkey.observe(state) == (tree["dist"], tree["top"], body["top"], body["vel"])
        assert monkey.score(state) == recorded["score"]

    state = monkey.reset(rng, monkey.parameters)
    for frame in game["frames"]:
        assert_shows(state, frame["state"])
        state, reward, dead = monkey.step(state, frame["action"], rng, monkey.parameters)
        assert (reward, dead) == (frame["reward"], frame["done"])
    assert_shows(state, game["final_state"])
    assert not rng.left


@pytest.mark.parametrize("version", [2014, 2018])
def test_recorded_games_replay_exactly(version):
    for game in GAMES[str(version)]:
        replay(version, game)


def test_a_monkey_that_never_jumps_falls_off_the_screen():
    world, rng = dynamics(bm.problems.swingy_monkey()), np.random.default_rng(0)
    state, tops, dead = world.reset(rng), [], False
    while not dead:
        tops.append(world.observe(state)[2])
        state, reward, dead = world.step(state, 0, rng)
    assert tops == [256, 256, 253, 247, 238, 226, 211, 193, 172, 148, 121, 91, 58]
    assert reward == -10


def test_unknown_rules_are_refused():
    with pytest.raises(bm.SettingError, match="2014, 2018"):
        bm.problems.swingy_monkey(rules=2016)
