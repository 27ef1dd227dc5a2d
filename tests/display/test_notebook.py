import base64
import dataclasses
from html.parser import HTMLParser
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scipy import sparse

import bellmark as bm
from bellmark.display import runs

COSTS = [
    ("state", "action", "next_state", "probability", "cost"),
    ("new", "run", "worn", 1, 1),
    ("worn", "run", "worn", 1, 4),
    ("worn", "mend", "new", 1, 2),
]


class Shown(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.html, self.tags, self.rows, self.texts = thing._repr_html_(), {}, [], []
        self.feed(self.html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_data(self, data):
        self.texts.append(data.strip())
        if self.lasttag in ("td", "th"):
            self.rows[-1][-1] += data.strip()


@pytest.fixture(scope="module")
def machine():
    return bm.read_model(COSTS, discount=0.5, start="new")


def test_a_model_shows_its_rows(machine):
    assert Shown(machine).rows[:2] == [
        ["state", "action", "next state: probability", "mean cost"],
        ["new", "run", "worn: 1", "1"],
    ]


def test_values_of_a_table_of_costs_are_tabulated_as_costs_and_held_as_rewards(machine, tmp_path):
    best = bm.solve(machine)
    assert Shown(best.values).rows[:2] == [["state", "cost"], ["new", "2.666667"]]
    assert Shown(best.q).rows[1:] == [["new", "2.666667", ""], ["worn", "5.666667", "3.333333"]]
    best.save(tmp_path / "best")
    run = bm.learn(machine, bm.QLearning(), steps=200, seed=0)
    plan = bm.solve(machine, horizon=3)
    for table in best.values, bm.load(tmp_path / "best").q, run.q, run.values, plan.values_at(1):
        assert table.to_frame()["cost"].to_list() == (-table.array).tolist()
    assert bm.read_policy(best.q.to_frame()) == dict(best.policy)
    chance = bm.solve(machine, criterion="reach", target=["worn"])
    for table in chance.q, best.stationary, best.error_bounds, run.visits:
        assert table.to_frame()["value"].min() >= 0


def test_policies_show_their_choices(machine):
    assert Shown(bm.solve(machine).policy).rows[2] == ["worn", "mend"]
    mixed = bm.evaluate(machine, {"worn": {"run": 0.25, "mend": 0.75}}).policy
    assert Shown(mixed).rows[2] == ["worn", "mend (75%), run (25%)"]
    final = {"new": -9}
    header, _, worn = Shown(bm.solve(machine, horizon=50, terminal_values=final).policy).rows
    assert (header[4:7], worn[1], worn[-1]) == (["step 3", "…", "step 46"], "mend", "run")


def test_users_text_stays_text(odd, study):
    best = bm.solve(odd)
    grade = bm.grade(odd, lambda state: odd.actions(state)[0])
    soft, plan = bm.solve(odd, temperature=1), bm.solve(odd, horizon=2)
    named = dataclasses.replace(bm.problems.cart_pole(), actions=odd.states[:2])
    things = odd, best, best.policy, best.values, best.q, grade, soft.policy, plan.policy
    for shown in map(Shown, (*things, study, study.compare(), named)):
        assert "<script>alert(1)</script>" in shown.text
        assert "script" not in shown.tags
        assert "\x1b" not in shown.html


def test_what_is_shown_is_bounded():
    size = 500
    wide = bm.MDP.from_pairs(np.ones((size, 1)), np.zeros(size), [0] * size, discount=0.5)
    long = bm.MDP.from_pairs(sparse.eye_array(size), np.ones(size), range(size), discount=0.5)
    for mdp in long, wide:
        best, soft = bm.solve(mdp), bm.solve(mdp, temperature=1)
        for thing in mdp, best, best.values, best.policy, best.q, soft, soft.policy:
            assert len(thing._repr_html_()) < 6000
    assert Shown(long).rows[-1][0] == "499"


def test_a_run_is_graded_only_where_that_is_quick(monkeypatch):
    run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=100, seed=0)
    monkeypatch.setattr(runs, "SMALL_MODEL", 3)
    assert "yet to be graded" in Shown(run).text
    assert "grade" not in vars(run)
    monkeypatch.undo()
    assert "the learned policy expects" in Shown(run).text
    assert bm.diagnose(run).verdict in Shown(bm.diagnose(run)).text


def test_a_large_grade_shows_its_mistakes_only_once_they_are_known(monkeypatch):
    monkeypatch.setattr("bellmark.evaluation.grading.SMALL_MODEL", 3)
    grade = bm.grade(bm.problems.forest(), lambda state: "cut")
    assert not Shown(grade).rows
    assert "costliest()" in repr(grade)
    assert Shown(grade.costliest() and grade).rows[1][1:3] == ["cut", "wait"]


@pytest.mark.uncompiled
def test_showing_a_run_plays_no_environment(monkeypatch):
    env = gymnasium.make("Blackjack-v1")
    run = bm.learn(env, bm.QLearning(), steps=20, seed=0)
    monkeypatch.setattr(env, "step", None)
    assert "yet to be graded" in Shown(run).text


def test_an_estimate_shows_its_coverage():
    model = bm.estimate([(0, "a", 1.0, 0), (0, "b", 2.0, 0)], discount=0.5)
    for thing in model, model.coverage:
        assert ["pairs tried", "2 of 2 (100.0%)"] in Shown(thing).rows


@pytest.mark.uncompiled
def test_a_report_is_shown_in_a_frame_that_runs_nothing(tmp_path):
    played = bm.evaluate(bm.problems.forest(), lambda state: "wait", episodes=5)
    path = played.report(tmp_path / "page.html")
    assert isinstance(path, Path)
    assert Shown(path).tags.keys() == {"iframe"}
    frame = Shown(path).tags["iframe"]
    assert (frame["srcdoc"], frame["sandbox"]) == (path.read_text("utf-8"), None)
    assert played.report() == frame["srcdoc"]
    assert path.parent._repr_html_() is None


@pytest.mark.uncompiled
def test_a_film_is_shown_with_its_scores(tmp_path):
    scores = bm.play(bm.problems.swingy_monkey(), lambda _: 0, tmp_path / "a.gif", seconds=0)
    source = Shown(scores).tags["img"]["src"]
    assert (scores, base64.b64decode(source.split(",")[1])) == (
        [0],
        (tmp_path / "a.gif").read_bytes(),
    )
