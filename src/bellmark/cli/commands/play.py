"""``bellmark play``."""

from pathlib import Path
from typing import Annotated

from bellmark.cli import options
from bellmark.cli.options import option
from bellmark.cli.session import session

GAME = "The game"
PLAYERS = "Watch a policy: optimal, learned, a saved run, or policy.py:name."


def play(
    problem: Annotated[str, options.argument("GAME", "swingy-monkey")],
    assigned: options.Set = None,
    policy: Annotated[str | None, option("WHO", GAME, PLAYERS)] = None,
    steps: Annotated[int, options.counted("How long '--policy learned' learns.", GAME)] = 10**7,
    seconds: Annotated[float | None, option("N", GAME, "When to stop. A GIF takes 10.")] = None,
    seed: Annotated[int, options.counted("Fixes the trees and the jumps.", GAME)] = 0,
    gif: Annotated[Path | None, options.written("Save a film, and open no window.", ".gif")] = None,
    as_json: options.Json = False,
) -> None:
    """Play with the space bar, or watch a policy play."""
    with session():
        import bellmark as bm
        from bellmark.base.extras import require
        from bellmark.cli import output, problems

        game, player = problems.load(problem, assigned, None), None
        if policy and not gif:
            require("pygame", "play")  # Before the policy is solved or learned.
        if policy == "optimal":
            player = bm.solve(game.source).policy
        elif policy == "learned":
            player = bm.learn(game.source, steps=steps, seed=seed).policy
        elif policy is not None:
            player = problems.load_policy(policy, game)
        scores = bm.play(game.source, player, gif, seconds=seconds, seed=seed)
    if as_json:
        output.print_json({"scores": scores})
    else:
        print(f"Scores: {', '.join(map(str, scores)) or 'none'}")
