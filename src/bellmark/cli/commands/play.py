"""``bellmark play``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bellmark.cli import options
from bellmark.cli.session import session

GAME = "The game"


def play(
    problem: Annotated[str, typer.Argument(metavar="GAME", help="swingy-monkey")],
    assigned: options.Set = None,
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="WHO",
            help="Watch a policy: optimal, learned, a saved run, or policy.py:name.",
            rich_help_panel=GAME,
        ),
    ] = None,
    steps: Annotated[int, options.counted("How long '--policy learned' learns.", GAME)] = 10**7,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="N", help="When to stop. A GIF takes 10.", rich_help_panel=GAME),
    ] = None,
    seed: Annotated[int, options.counted("Fixes the trees and the jumps.", GAME)] = 0,
    gif: Annotated[Path | None, options.written("Save a film, and open no window.", ".gif")] = None,
    as_json: options.Json = False,
) -> None:
    """Play with the space bar, or watch a policy play."""
    with session():
        import bellmark as bm
        from bellmark.base.extras import require
        from bellmark.cli import output, problems

        game = problems.load(problem, assigned, None).source
        if policy and not gif:
            require("pygame", "play")  # Before the policy is solved or learned.
        scores = bm.play(game, _player(policy, game, steps, seed), gif, seconds=seconds, seed=seed)
    if as_json:
        output.print_json({"scores": scores})
    else:
        print(f"Scores: {', '.join(map(str, scores)) or 'none'}")


def _player(who: str | None, game: Any, steps: int, seed: int) -> Any:
    import bellmark as bm
    from bellmark.cli import problems

    if who == "optimal":
        return bm.solve(game).policy
    if who == "learned":
        return bm.learn(game, steps=steps, seed=seed).policy
    return None if who is None else problems.load_policy(who, game)
