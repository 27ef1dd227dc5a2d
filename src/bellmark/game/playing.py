"""The way into the game."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bellmark.base import settings
from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation.solving import solve
from bellmark.game import film, window
from bellmark.game.session import Session
from bellmark.models.policies.controller import action_chooser
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.simulator import Simulator
from bellmark.problems.monkey.rules import Rules

FILM_SECONDS, LONGEST_FILM = 10, 60


def play(
    problem: Simulator,
    policy: Callable[..., Any] | None = None,
    gif: str | Path | None = None,
    *,
    seconds: float | None = None,
    seed: int = 0,
) -> list[int]:
    """Play Swingy Monkey with the space bar, or watch a policy play.

    Args:
        problem: ``bm.problems.swingy_monkey()``, with either rules.
        policy: A function of the observation, such as a learned or the optimal policy.
        gif: Save a film here, and open no window. With no policy, it shows the optimal one.
        seconds: When to stop. By default a film takes 10, and a window stays until it is closed.
        seed: Fixes the trees and the jumps.

    Returns:
        Each game's score. In a notebook, they show with the film.

    Examples:
        >>> bm.play(bm.problems.swingy_monkey(), lambda seen: 0, "fall.gif", seconds=0.2)
        [0]
    """
    if not (isinstance(problem, Simulator) and isinstance(problem.parameters, Rules)):
        raise ModelError(f"only Swingy Monkey can be shown as a game, not {problem!r}")
    if seconds is not None:
        seconds = settings.number("seconds", seconds, 0, math.inf if gif is None else LONGEST_FILM)
    if gif is not None:
        if (gif := Path(gif).expanduser()).is_dir() or not gif.parent.is_dir():
            raise SettingError(f"the GIF must be a file in a folder that exists, not {str(gif)!r}")
        if policy is None and problem.exact is None:
            raise SettingError("these rules have no known optimum, so a GIF needs a policy to show")
        policy = solve(problem).policy if policy is None else policy

    choose = None if policy is None else action_chooser(policy, problem.action_names)
    forget = policy.reset if isinstance(policy, ObservingPolicy) else lambda: None
    session = Session(problem, choose, settings.whole("seed", seed), forget)
    if gif is None:
        window.show(session, math.inf if seconds is None else seconds)
        return session.scores
    film.record(session, gif, FILM_SECONDS if seconds is None else seconds)
    return film.FilmedScores(session.scores, gif.read_bytes())
