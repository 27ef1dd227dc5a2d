"""Games played one after another, on a clock that runs smoothly between the game's frames."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bellmark.models.simulator import Simulator
from bellmark.problems.monkey import rules as game
from bellmark.problems.monkey.simulator import Tree

LEAP = 2.5  # Frames for which the monkey lets go of its vine.
PAUSE = 15  # Frames between a policy's crash and its next game.
GUARD = 4  # Frames after a person's crash in which a late press starts no new game.


class Session:
    """The game's two latest frames, and the moment between them that is to be drawn.

    Args:
        problem: Swingy Monkey.
        choose: Gives the action for an observation. If None, a person plays through `press`.
        seed: Fixes the trees and the jumps.
        forget: Called as each game begins, for a policy that remembers observations.
    """

    def __init__(
        self,
        problem: Simulator,
        choose: Callable[[Any], int] | None,
        seed: int,
        forget: Callable[[], None] = lambda: None,
    ) -> None:
        self.rules: game.Rules = problem.parameters
        self.is_watched = choose is not None
        self.scores: list[int] = []  # Of each game begun.
        self._problem, self._choose, self._rng = problem, choose, np.random.default_rng(seed)
        self._forget = forget
        self._begin()
        self.is_waiting = not self.is_watched

    def press(self) -> None:
        """The person's one key: start, jump, or play again."""
        if self.is_watched:
            return
        if self.is_waiting:
            self.is_waiting = False
        elif self.since_crash > GUARD:
            self._begin()
        else:
            self._pressed = True

    def advance(self, seconds: float) -> None:
        if self.is_waiting:
            return
        self.time += seconds * game.FRAMES_A_SECOND
        while self.time > self._frame and not self._is_dead:
            self._step()
        has_let_go = self.since_crash > 0 or self.time - self._jumped_at < LEAP
        self.slack += (has_let_go - self.slack) * -math.expm1(-16 * seconds)
        if self.time >= self._frame:
            self.scores[-1] = self.state.score
        if self.is_watched and self.since_crash > PAUSE:
            self._begin()

    @property
    def frames_flown(self) -> float:
        return min(self.time, self._frame)

    @property
    def since_crash(self) -> float:
        """In frames; 0 while the monkey flies."""
        return self.time - self.frames_flown

    @property
    def height(self) -> float:
        """Of the monkey's middle, on the parabola that joins the two frames."""
        before, after, share = self._before.top, self.state.top, self._share
        top = before + (after - before) * share + self.state.gravity / 2 * share * (1 - share)
        return top - self.rules.monkey_height / 2

    @property
    def climb(self) -> float:
        """The monkey's velocity, eased so that a jump does not jerk its tilt."""
        return self._before.velocity + (self.state.velocity - self._before.velocity) * self._share

    @property
    def trunks(self) -> list[tuple[float, int]]:
        """The left side and the gap's top of each recent tree."""
        return [
            (self.rules.trunk[0] - game.SCROLL * (self.frames_flown - planted), gap_top)
            for planted, gap_top in self._trees
        ]

    @property
    def _share(self) -> float:
        return self.frames_flown - self._frame + 1

    def _begin(self) -> None:
        self._forget()
        self.state = self._before = self._problem.reset(self._rng, self.rules)
        self.time, self._frame = 0.0, 0
        self.slack = 0.0  # From 0, with the vine in hand, to 1.
        self._jumped_at = self.scored_at = -math.inf
        self._is_dead = self._pressed = False
        self._trees: list[tuple[int, int]] = []
        self._note(self.state.newest)
        self.scores.append(0)

    def _step(self) -> None:
        problem: Any = self._problem
        if self.state.score > self._before.score:
            self.scores[-1], self.scored_at = self.state.score, self._frame
        action = self._choose(problem.observe(self.state)) if self._choose else int(self._pressed)
        if action == game.JUMP:
            self._jumped_at = self._frame
        self._before, self._pressed, self._frame = self.state, False, self._frame + 1
        self.state, _, self._is_dead = problem.step(self.state, action, self._rng, self.rules)
        self._note(self.state.newest)

    def _note(self, tree: Tree) -> None:
        if tree.age == 0:
            self._trees = [*self._trees[-2:], (self._frame, tree.gap_top)]
