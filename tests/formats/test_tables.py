import csv
import enum
import random

import numpy as np
import openpyxl
import polars as pl
import pytest

import bellmark as bm
from bellmark.formats import catalogue
from bellmark.formats.kinds.format import Format
from bellmark.formats.reading import sources
from bellmark.formats.reading.frames import from_frame
from bellmark.formats.spelling import parse_label, spell_label
from bellmark.formats.writing import tables

SUFFIXES = [".csv", ".tsv", ".parquet", ".xlsx"]
AWKWARD = [
    *("=1+1", "+7", "-x", "@home", "\t=1", "7", "007", "2.5", "None", "NA", "(1, 2)", "'a'", "#1"),
    *("", " padded ", 'a "b", c', "two\nlines", "usé", "it's", "\0", "#N/A"),
    *(7, -3, 2.5, 1e-9, 10**30, None, True, (), (1,), (1, ("=a", None), 0.5)),
]


def ring(labels):
    following = dict(zip(labels, labels[1:] + labels[:1], strict=True))
    return bm.MDP.from_function(
        lambda state, action: [(1 / 3, following[state], 0.1), (2 / 3, state, -7)],
        start=labels[0],
        actions=lambda state: [following[state]],
        discount=0.9,
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("labels", [AWKWARD, ["7", "8"], [0.5, 1.5], [10**17 + 1, 4]])
def test_a_model_and_its_policy_read_back_unchanged(tmp_path, suffix, labels):
    mdp = ring(labels)
    mdp.save(path := tmp_path / f"model{suffix}")
    again = bm.read_model(path, discount=0.9)
    assert sorted(map(repr, again.states)) == sorted(map(repr, labels))
    for state in labels:
        [action] = mdp.actions(state)
        for ours, theirs in zip(
            mdp.outcomes(state, action), again.outcomes(state, action), strict=True
        ):
            assert (pytest.approx(ours[0], rel=1e-15), *ours[1:]) == theirs

    policy = bm.solve(mdp).policy
    policy.save(path)
    assert bm.read_policy(path) == dict(bm.read_policy(path, mdp)) == dict(policy)


def test_any_text_reads_back():
    rng = random.Random(0)
    for _ in range(5_000):
        text = "".join(rng.choices("01.-+e(),'\" =\\\nN", k=rng.randrange(6)))
        assert repr(parse_label(spell_label(text, guard=True))) == repr(text)


def test_a_formula_stays_text(tmp_path):
    policy = bm.solve(ring(["=1+1", "@SUM(A1)", "-2+3", "+cmd"])).policy
    policy.save(tmp_path / "policy.csv")
    with (tmp_path / "policy.csv").open() as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    policy.save(tmp_path / "policy.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "policy.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_results_become_frames_under_the_users_labels():
    best = bm.solve(bm.problems.egg_drop(floors=2, eggs=1))
    assert best.to_frame().rows() == [
        ("(1, 2)", 1, -1),
        ("(1, 1)", 1, 0),
        ("solved", None, 0),
        ("failed", None, 0),
    ]
    assert best.q.to_frame().rows()[:2] == [("(1, 2)", 1, -1), ("(1, 2)", 2, -9000)]
    assert best.values.to_frame().columns == ["state", "value"]
    assert dict(bm.read_policy(best.to_frame(), best.mdp)) == dict(best.policy)
    run = bm.learn(bm.problems.river_swim(), bm.QLearning(), steps=1000, seed=0)
    assert run.to_frame().row(0) == (0, run.policy[0], run.values[0])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_solutions_file_is_graded_as_optimal(tmp_path, suffix):
    mdp = bm.problems.egg_drop()
    bm.solve(mdp).save(path := tmp_path / f"best{suffix}")
    assert bm.grade(mdp, bm.read_policy(path, mdp)).gap == pytest.approx(0, abs=1e-9)
    assert bm.grade(mdp, bm.read_policy(path)).gap == pytest.approx(0, abs=1e-9)


def test_labels_of_any_type_are_matched_by_their_text(tmp_path):
    mdp = ring([*enum.Enum("Light", "RED GREEN"), frozenset([1]), np.int64(3)])
    policy = bm.solve(mdp).policy
    policy.save(path := tmp_path / "policy.csv")
    assert dict(bm.read_policy(path, mdp)) == dict(policy)


def test_a_mixed_policy_reads_back(tmp_path):
    policy = {0: {"wait": 0.25, "cut": 0.75}, 1: {"wait": 1}, 2: {"cut": 1}}
    bm.save(policy, path := tmp_path / "policy.csv")
    assert bm.read_policy(path) == bm.read_policy(path, bm.problems.forest()) == policy


def test_a_policy_for_each_step_reads_back(tmp_path):
    forest = bm.problems.forest()
    best = bm.solve(forest, horizon=4)
    best.save(path := tmp_path / "plan.csv")
    plan = bm.read_policy(path, forest)
    assert (plan(1, 0), plan(1, 3)) == ("wait", "cut")
    assert bm.evaluate(forest, plan, horizon=4).value == pytest.approx(best.value)
    best.save(path := tmp_path / "plan.bellmark")
    assert bm.load(path).to_frame().equals(plan.to_frame())
    with pytest.raises(bm.ModelError, match="no action for state 2 at step 3"):
        bm.read_policy(plan.to_frame().head(-1), forest)


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ('"(2, 9)",1', "line 2, column 'state': the model has no state"),
        ('"(2, 3)",1\n"(2,3)",2', r"line 3, .* \(2, 3\) is also on line 2"),
        ('"(2, 3)",up', "line 2, column 'action': the model has no action 'up'"),
        ('"(2, 1)",3', r"line 2, column 'action': 3 is not legal in state \(2, 1\)"),
        ("solved,", "names no action"),
    ],
)
def test_a_faulty_policy_file_is_refused_by_line(tmp_path, rows, fault):
    (path := tmp_path / "policy.csv").write_text(f"state,action\n{rows}\n")
    with pytest.raises(bm.ModelError, match=fault):
        bm.read_policy(path, bm.problems.egg_drop(floors=3))


def test_what_cannot_be_written_is_refused(tmp_path):
    forest = bm.problems.forest()
    for thing, name, fault in [
        (forest, "forest.txt", "must end in"),
        (forest, "missing/forest.csv", "no folder"),
        (3, "three.csv", "makes no table"),
        (ring(["x" * 40_000]), "long.xlsx", "letters a cell"),
    ]:
        with pytest.raises(bm.SettingError, match=fault):
            bm.write_table(thing, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_format_needs_only_its_entry_in_the_catalogue(tmp_path, monkeypatch):
    def read(file, wanted):
        return from_frame(pl.read_ndjson(file.path), wanted, str(file.path))

    known = catalogue.table_formats() | {".jsonl": Format(read, pl.DataFrame.write_ndjson)}
    for module in sources, tables:
        monkeypatch.setattr(module, "table_formats", lambda: known)
    monkeypatch.setattr(tables, "TABLES", tuple(known))
    bm.write_table({"low": "buy", "high": "sell"}, path := tmp_path / "policy.jsonl")
    assert path.read_text().startswith("{")
    assert bm.read_policy(path) == {"low": "buy", "high": "sell"}


def test_a_flat_tuple_is_read_as_python_reads_it():
    rng, parts = random.Random(0), [0, -3, 12, "", "a", "7", "a b", "-1.5", "é", "it's", "a,1", 2.5]
    for _ in range(300):
        label = tuple(rng.choices(parts, k=rng.randint(2, 4)))
        assert parse_label(repr(label)) == label
        assert parse_label(f"({','.join(map(repr, label))})") == label


@pytest.mark.parametrize("worth_compiling", [0, 100])
def test_structs_in_a_frame_are_tuples(monkeypatch, worth_compiling):
    monkeypatch.setattr("bellmark.formats.reading.numbering.WORTH_COMPILING", worth_compiling)
    states = [{"at": 1, "sky": "wet"}, {"at": 1, "sky": None}, {"at": 2, "sky": "wet"}] * 2
    log = {"state": states, "action": [0] * 6, "reward": [1] * 6, "next_state": states[::-1]}
    model = bm.estimate(pl.DataFrame(log), discount=0.5)
    assert list(model.states) == [(1, "wet"), (1, None), (2, "wet")]
    assert model.outcomes((1, "wet"), 0) == [(1, (2, "wet"), 1)]
