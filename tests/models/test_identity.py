import dataclasses
import functools
from contextlib import ExitStack

import numpy as np
import pytest

import bellmark as bm
from bellmark.models.gymnasium.table_env import TableEnv
from bellmark.models.identity import have_same_values, identity
from bellmark.models.transitions import Transitions
from bellmark.problems import pole
from bellmark.problems.monkey.rules import Rules


def things():
    eggs, problems = bm.problems.egg_drop(floors=4), bm.problems
    best = bm.solve(eggs)
    return [
        *(eggs, problems.egg_drop(floors=5), dataclasses.replace(eggs, discount=0.5)),
        *(problems.cart_pole(), problems.cart_pole(step_limit=9), problems.mountain_car()),
        *(problems.swingy_monkey(), problems.swingy_monkey(2018)),
        *(bm.to_gymnasium(eggs), bm.to_gymnasium(problems.cart_pole())),
        *(bm.QLearning(), bm.Sarsa(), bm.QLearning(exploration=bm.EpsilonGreedy(0.2))),
        *(bm.QLearning(initial_value=best.q), bm.TDPrediction(policy=best.policy)),
        *(problems.egg_drop, problems.cliff_walk, bm.Tiles(), bm.Tiles(tilings=4)),
    ]


def test_equal_things_share_an_identity_and_others_do_not():
    first, again = ([*map(identity, things())] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(first)


def test_private_names_do_not_count():
    kept, undo = things(), ExitStack()
    before = [*map(identity, kept)]
    for private in Transitions, Rules, TableEnv, pole.step:
        for name in "__name__", "__qualname__", "__module__":
            undo.callback(setattr, private, name, getattr(private, name))
            setattr(private, name, "bellmark.renamed")
    vars(kept[0])["new_private_field"] = 1
    with undo:
        assert [*map(identity, kept)] == before


def test_a_new_setting_counts_only_once_it_is_changed():
    fields = [("patience", int, 3)]
    later = dataclasses.make_dataclass("Sarsa", fields, bases=(bm.Sarsa,), frozen=True)
    later.__module__ = "bellmark.elsewhere"
    assert identity(later(step_size=0.5)) == identity(bm.Sarsa(step_size=0.5))
    assert identity(later(step_size=0.5, patience=4)) != identity(bm.Sarsa(step_size=0.5))

    def own(base, mood):
        kind = dataclasses.make_dataclass("Own", [("mood", int, mood)], bases=(base,), frozen=True)
        kind.__module__ = "__main__"
        return identity(kind())

    assert own(later, 1) == own(bm.Sarsa, 1) != own(bm.Sarsa, 2)


def test_labels_count_for_identity_and_the_start_not_for_values():
    def loop(state):
        return bm.MDP.from_function(
            lambda s, a: [(1, s, 1)], start=state, actions=[0], discount=0.5
        )

    assert len({identity(loop(state)) for state in (1, "1", (1,), frozenset([1]))}) == 4
    assert identity(loop(np.int64(1))) == identity(loop(1))
    eggs = bm.problems.egg_drop(floors=4)
    moved = dataclasses.replace(eggs, start=np.roll(eggs.start, 1))
    assert have_same_values(eggs, moved)
    assert identity(eggs) != identity(moved)


def test_a_simulator_may_refer_to_itself():
    def game(prize):
        made = bm.Simulator(
            lambda rng: 0, lambda s, a, rng: (0, prize * made.discount, True), actions=1, discount=1
        )
        return made

    assert identity(game(1)) == identity(game(1)) != identity(game(2))


SCRIPT = """
import functools, numpy as np
SCALE, TABLE, NAMES = 2, np.arange(3), {"a", "b"}
class Wind:
    speed = 5
    @property
    def force(self): return self.speed * 7
wind = Wind()
@functools.cache
def helper(n): return n and helper(n - 1) + 11
def rule(x, shift=13): return SCALE * helper(x) + TABLE[x] + wind.force + (x in NAMES) + np.sin(x)
"""


def digest_of(script):
    scope = {"__name__": "__main__"}
    exec(script, scope)
    return identity(functools.partial(scope["rule"], np.int64(1)))


@pytest.mark.parametrize(
    "edit", ["= 2,|= 3,", "(3)|(4)", '"b"|"c"', "= 5|= 6", "* 7|* 8", "11|12", "13|14", "sin|cos"]
)
def test_any_edit_that_a_function_depends_on_is_noticed(edit):
    assert digest_of(SCRIPT) == digest_of(f"# A comment moves every line.\nUNUSED = 1\n{SCRIPT}")
    assert digest_of(SCRIPT) != digest_of(SCRIPT.replace(*edit.split("|")))
