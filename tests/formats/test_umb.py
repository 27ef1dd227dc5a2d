"""UMB files, written here by the format's specification."""

import gzip
import io
import json
import math
import random
import tarfile

import numpy as np
import pytest
from typer.testing import CliRunner

import bellmark as bm
from bellmark.cli.app import app

DOUBLE = {"type": "double", "size": 64}


def whole(*numbers, kind="<u8"):
    return np.array(numbers, kind).tobytes()


def real(*numbers):
    return np.array(numbers, "<f8").tobytes()


def parts():
    """State 0 may walk to 1 or jump; 2 is the goal and 3 a pit. State 1 has two ways to "walk"."""
    index = {
        "format-version": 1,
        "format-revision": 0,
        "transition-system": {
            "time": "discrete",
            "#players": 1,
            "#states": 4,
            "#initial-states": 1,
            "#choices": 6,
            "#choice-actions": 3,
            "#branches": 8,
            "#branch-actions": 0,
            "#observations": 0,
            "branch-probability-type": DOUBLE,
        },
        "annotations": {
            "aps": {
                "a0": {"alias": "goal", "applies-to": ["states"], "type": {"type": "bool"}},
                "ends": {"applies-to": ["states"], "type": {"type": "bool"}},
            },
            "rewards": {
                "time": {"applies-to": ["states"], "type": DOUBLE},
                "fuel": {"applies-to": ["states", "choices", "branches"], "type": DOUBLE},
            },
        },
    }
    files = {
        "state-to-choices.bin": whole(0, 2, 4, 5, 6),
        "choice-to-branches.bin": whole(0, 1, 3, 4, 6, 7, 8),
        "branch-to-target.bin": whole(1, 2, 3, 2, 1, 2, 2, 3),
        "branch-to-probability.bin": real(1, 0.75, 0.25, 1, 0.5, 0.5, 1, 1),
        "state-is-initial.bin": whole(0b0001),
        "actions/choices/values.bin": whole(1, 2, 1, 1, 0, 0, kind="<u4"),
        "actions/choices/string-mapping.bin": whole(0, 0, 4, 8),
        "actions/choices/strings.bin": b"walkjump",
        "annotations/aps/a0/states/values.bin": whole(0b0100),
        "annotations/aps/ends/states/values.bin": whole(0b1100),
        "annotations/rewards/time/states/values.bin": real(1, 1, 0, 0),
        "annotations/rewards/fuel/states/values.bin": real(100, 0, 0, 0),
        "annotations/rewards/fuel/choices/values.bin": real(10, 20, 0, 0, 0, 0),
        "annotations/rewards/fuel/branches/values.bin": real(0, 1, 2, 0, 0, 0, 0, 0),
    }
    return index, files


@pytest.fixture
def umb(tmp_path):
    def write(system=(), files=(), compression="", **changes):
        index, usual = parts()
        index["transition-system"].update(system)
        members = {"index.json": json.dumps(index | changes).encode()} | usual | dict(files)
        with tarfile.open(path := tmp_path / "model.umb", f"w:{compression}") as archive:
            for name, contents in members.items():
                if contents is not None:
                    member = tarfile.TarInfo(name)
                    member.size = len(contents)
                    archive.addfile(member, io.BytesIO(contents))
        return path

    return write


@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_a_model_with_its_actions_sets_and_rewards(umb, compression):
    mdp = bm.read_model(umb(compression=compression), discount=1, rewards="fuel")
    assert mdp.start.tolist() == [1, 0, 0, 0]
    assert [mdp.actions(s) for s in range(3)] == [["walk", "jump"], ["walk#0", "walk#1"], ["#0"]]
    assert mdp.outcomes(0, "jump") == [(0.75, 2, 121), (0.25, 3, 122)]
    assert mdp.sets == {"goal": {2}, "ends": {2, 3}}
    assert mdp.sets["ends"] - mdp.sets["goal"] == mdp.sets["ends"] & {1, 3} == {3}


def test_costs_give_the_least_and_greatest_expected_cost(umb):
    mdp = bm.read_model(umb(), discount=1, costs="time")
    assert bm.solve(mdp, target=mdp.sets["goal"]).value == -2
    assert bm.solve(mdp, target="goal", minimise=True).value == -math.inf
    assert bm.solve(mdp, target="ends", minimise=True).value == -3
    assert bm.solve(bm.read_model(umb(), discount=1, costs=2.5), target="ends").value == -2.5


@pytest.mark.parametrize("words", [1, 2])
def test_a_chain_of_fractions_that_leaves_out_what_it_may(umb, words):
    def fractions(*pairs):
        return b"".join(n.to_bytes(8 * words, "little") for pair in pairs for n in pair)

    kind = {"type": "rational", "size": 128 * words}
    system = {"#players": 0, "#choices": 4, "#choice-actions": 0, "#branches": 5}
    files = dict.fromkeys(name for name in parts()[1] if name.startswith(("actions", "state-to")))
    files |= {
        "state-is-initial.bin": whole(0b0011),
        "choice-to-branches.bin": whole(0, 2, 3, 4, 5),
        "branch-to-target.bin": whole(1, 2, 1, 2, 3),
        "branch-to-probability.bin": fractions((1, 3), (2, 3), (1, 1), (1, 1), (1, 1)),
    }
    path = umb(system | {"branch-probability-type": kind}, files, annotations={})
    mdp = bm.read_model(path, discount=1)
    assert mdp.outcomes(0, 0) == [(1 / 3, 1, 0), (2 / 3, 2, 0)]
    assert bm.solve(mdp, criterion="reach", target={2}).value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"system": {"time": "stochastic", "#players": 0}}, "continuous-time.*CTMC"),
        ({"system": {"time": "urgent-stochastic"}}, "continuous-time.*Markov automaton"),
        ({"system": {"#observations": 2}}, "partly observed"),
        ({"system": {"#players": 2}}, "game"),
        ({"system": {"branch-probability-type": {"type": "double-interval"}}}, "interval model"),
        ({"format-version": 2}, "version 2"),
        ({"system": {"#states": 2**60}}, "at most"),
        ({"system": {"#states": 2**26}}, "damaged"),
        ({"system": {"#states": "4"}}, "damaged"),
        ({"annotations": [1]}, "damaged"),
        ({"files": {"index.json": None}}, "no index"),
        ({"files": {"index.json": b"[" * 100_000}}, "damaged"),
        ({"files": {"branch-to-target.bin": None}}, "lacks branch-to-target"),
        ({"files": {"branch-to-target.bin": whole(*[2**32] * 8)}}, "not among the states"),
        ({"files": {"state-to-choices.bin": whole(0, 4, 2, 5, 6)}}, "does not count up"),
        ({"files": {"branch-to-probability.bin": real(*[1] * 8)}}, "'jump'.*sum to 2"),
    ],
)
def test_other_kinds_of_model_and_damage_are_named(umb, changes, complaint):
    with pytest.raises(bm.ModelError, match=complaint):
        bm.read_model(umb(**changes), discount=1, rewards="time")


def test_the_reward_structure_must_be_clear(umb):
    for keywords in {}, {"rewards": "tmie"}:
        with pytest.raises(bm.ModelError, match="'time', 'fuel'"):
            bm.read_model(umb(), discount=1, **keywords)
    with pytest.raises(bm.SettingError, match="not both"):
        bm.read_model(umb(), discount=1, rewards="time", costs="fuel")


@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_a_damaged_file_is_refused_or_read(umb, compression):
    path, draw, refused = umb(compression=compression), random.Random(0), 0
    sound = path.read_bytes()
    filled = [at for at, byte in enumerate(sound) if byte]
    for trial in range(100):
        at = draw.choice(filled)
        path.write_bytes(sound[:at] + (draw.randbytes(1) + sound[at + 1 :]) * (trial % 4 > 0))
        try:
            bm.read_model(path, discount=1, rewards="fuel")
        except bm.ModelError:
            refused += 1
    assert refused > (90 if compression else 25)


def test_a_link_or_an_enormous_header_is_refused(tmp_path):
    for kind, size in (tarfile.SYMTYPE, 0), (tarfile.GNUTYPE_LONGNAME, 2**32):
        member = tarfile.TarInfo("index.json")
        member.type, member.size = kind, size
        (path := tmp_path / "model.umb").write_bytes(gzip.compress(member.tobuf() + bytes(1024)))
        with pytest.raises(bm.ModelError, match="damaged"):
            bm.read_model(path, discount=1)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ("--target goal", -2),
        ("--target 2 --target 3 --minimise", -3),
        ("--target [2,3]", -1),
        ("--criterion reach --target goal --avoid 1", 0.75),
    ],
)
def test_on_the_command_line(umb, options, value):
    arguments = ["solve", str(umb()), "--set", "costs=time", "--json", *options.split()]
    assert json.loads(CliRunner().invoke(app, arguments).stdout)["value"] == value
