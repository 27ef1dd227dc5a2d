from html.parser import HTMLParser

import gymnasium
import pytest

import bellmark as bm


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], {}
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(text for texts in self.texts.values() for text in texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.setdefault(self.tags[-1] if self.tags else "", []).append(data.strip())


def test_a_runs_page_leads_with_the_finding_and_says_how_to_repeat_it(eggs, tmp_path):
    page = Page(eggs.report(tmp_path / "run.html"))
    assert page.texts["h1"][0].startswith("After 600 steps, the learned policy expects")
    assert {"egg_drop(floors=12)", "QLearning()", "0"} <= set(page.texts["dd"])
    assert "numba 0." in page.text
    assert page.tags.count("img") == 8
    assert all(link.startswith("data:") for link in page.links)


def test_users_text_stays_text_in_a_solutions_page(odd, tmp_path):
    page = Page(bm.solve(odd).report(tmp_path / "solution.html"))
    assert {"<script>alert(1)</script>", "$x_{", "[bold]", r"\x1b[2J"} <= set(page.texts["td"])
    assert "script" not in page.tags


@pytest.mark.uncompiled
def test_a_studys_page_ranks_its_variants(study, tmp_path):
    page, ranked = Page(study.report(tmp_path / "study.html")), study.summary()["variant"].to_list()
    assert ranked[0] in page.texts["h1"][0]
    assert [cell for cell in page.texts["td"] if cell in ranked] == ranked
    assert "0 to 2" in page.texts["dd"]
    assert "script" not in page.tags


@pytest.mark.uncompiled
def test_a_run_with_no_table_is_graded_by_playing(tmp_path):
    grid = bm.Grid(counts=3, low=(-1, -1, -0.2, -1), high=(1, 1, 0.2, 1))
    pole = bm.problems.cart_pole(step_limit=3)
    run = bm.learn(pole, bm.QLearning(), representation=grid, steps=200, seed=0)
    page = Page(run.report(tmp_path / "pole.html"))
    assert "averages a return of 3 an episode" in page.texts["h1"][0]
    assert "1,000 cut off at 3 steps" in page.text


@pytest.mark.uncompiled
def test_a_report_on_an_environment_whose_episodes_end_in_a_live_state(tmp_path):
    lake = gymnasium.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
    lake.unwrapped.P[1][2] = [(1.0, 0, 1.0, True)]
    run = bm.learn(lake, bm.QLearning(exploration=bm.EpsilonGreedy(1)), steps=300, seed=0)
    assert "which is optimal" in Page(run.report(tmp_path / "run.html")).text


@pytest.mark.uncompiled
def test_a_report_lists_seeds_that_lie_far_apart(tmp_path):
    study = bm.sweep(bm.problems.egg_drop(4), bm.QLearning(), seeds=[0, 1, 2**60], steps=20)
    assert f"0, 1, {2**60}" in Page(study.report(tmp_path / "study.html")).text


def test_a_solutions_page_leads_with_the_decision_and_ends_with_the_proof(tmp_path):
    rows = [("new", "run", "worn", 1, 0), ("worn", "run", "worn", 1, 4)]
    rows += [("worn", "mend", "new", 0.5, 2), ("worn", "mend", "worn", 0.5, 3)]
    names = "state", "action", "next_state", "probability", "cost"
    mdp = bm.read_model([names, *rows], discount=1, start="new")
    page = Page(bm.solve(mdp, horizon=2).report(tmp_path / "machine.html"))
    assert page.texts["h1"][0] == "The best first action is mend at worn."
    tiles = [text for text in page.texts["dd"] if text][:8:2]
    assert tiles == ["mend", "2.5", "2.75", "3"]  # Then its cost, what running loses, a bad run.
    assert [text for text in page.texts["dt"] if text][4:6] == ["error bound", "iterations"]


def test_a_sensitivitys_page_names_its_switch(tmp_path):
    found = bm.sensitivity(bm.problems.forest(), "discount", 0.1, 0.5, points=2)
    assert "changes at 0.230119" in Page(found.report(tmp_path / "found.html")).texts["h1"][0]
