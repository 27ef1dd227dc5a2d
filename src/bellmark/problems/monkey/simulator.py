"""Swingy Monkey, frame by frame."""

from dataclasses import replace
from typing import NamedTuple

from numpy.random import Generator

from bellmark.base import settings
from bellmark.compile.jit import inlined
from bellmark.models.simulator import Simulator
from bellmark.models.terms import described
from bellmark.problems.monkey import rules as game
from bellmark.problems.monkey.rules import Rules
from bellmark.problems.monkey.solver import SurvivalSolver, definition


class Tree(NamedTuple):
    age: int
    gap_top: int


class GameState(NamedTuple):
    top: int
    velocity: int
    gravity: int
    score: int
    wait: int  # Frames until the next tree is planted.
    shown: Tree  # The tree that the observation describes.
    newest: Tree  # The same tree, or the one after it.


@described(state=("distance", "gap top", "monkey top", "velocity"), unit="trees")
def swingy_monkey(
    rules: int = 2014, discount: float = 0.95, step_limit: int | None = 1_000_000
) -> Simulator:
    """Swing or jump to pass through the gaps in tree trunks. The score is the trees passed.

    The observation is ``(distance, gap_top, monkey_top, velocity)``, in pixels. A tree pays 1,
    hitting a trunk -5, and leaving the screen -10.

    Args:
        rules: 2014, which can be solved exactly, or 2018, with wider trunks and a hidden gravity.
        discount: From 0 to 1.
        step_limit: Where games are cut off, since a good player almost never dies.

    Returns:
        A simulator with the actions "swing" and "jump".

    Examples:
        >>> monkey = bm.problems.swingy_monkey(rules=2018)
        >>> bm.evaluate(monkey, lambda seen: 0, episodes=5, seed=0).mean_score < 1
        True
    """
    settings.one_of("rules", rules, game.VERSIONS)
    simulator = Simulator(
        reset,
        step,
        actions=("swing", "jump"),
        discount=discount,
        observe=observe,
        score=score,
        step_limit=step_limit,
        parameters=game.VERSIONS[rules],
        bounds=((-215, game.LOWEST_GAP_TOP, 0, -60), (485, game.HIGHEST_GAP_TOP, 500, 100)),
        name="swingy-monkey",
    )
    solver = SurvivalSolver(definition(simulator)) if rules == 2014 else None
    return replace(simulator, exact=solver)


def reset(rng: Generator, rules: Rules) -> GameState:
    gravity = rules.gravities[0] if rng.random() < 0.5 else rules.gravities[1]
    wait, tree = _plant(rng, rules)
    return GameState(rules.starting_top, 0, gravity, 0, wait, tree, tree)


def step(
    state: GameState, action: int, rng: Generator, rules: Rules
) -> tuple[GameState, float, bool]:
    velocity = rng.poisson(game.MEAN_JUMP) if action == game.JUMP else state.velocity
    top, velocity = game.fly(state.top, velocity, state.gravity)
    wait, shown, newest = state.wait - 1, _aged(state.shown), _aged(state.newest)

    scored = shown.age == rules.scoring_age
    reward, dead = game.TREE_REWARD * scored, False
    if game.hits_edge(rules, top):
        reward, dead = game.EDGE_REWARD, True
    elif game.hits_trunk(rules, shown.age, shown.gap_top, top):
        reward, dead = game.TRUNK_REWARD, True
    elif wait == 0:
        wait, newest = _plant(rng, rules)

    if shown.age > game.LAST_SHOWN_AGE:
        shown = newest
    after = GameState(top, velocity, state.gravity, state.score + scored, wait, shown, newest)
    return after, reward, dead


def observe(state: GameState) -> tuple[float, float, float, float]:
    distance = game.distance_at(state.shown.age)
    return float(distance), float(state.shown.gap_top), float(state.top), float(state.velocity)


def score(state: GameState) -> float:
    return float(state.score)


@inlined
def _plant(rng: Generator, rules: Rules) -> tuple[int, Tree]:
    """The wait until the tree after it, and a new tree."""
    wait = game.frames_between_trees(rules, rng.geometric(game.SPACING_CHANCE))
    return wait, Tree(0, game.gap_top_from(rng.random()))


@inlined
def _aged(tree: Tree) -> Tree:
    return Tree(tree.age + 1, tree.gap_top)
