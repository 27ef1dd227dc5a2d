"""What the numbers of Gymnasium's grid environments stand for."""

from typing import Any

from bellmark.models.terms import Terms

_PLACES = "red", "green", "yellow", "blue"
_TAXI = Terms(
    state=("row", "column", "passenger", "destination"),
    shape=(5, 5, 5, 4),
    names={
        "action": ("south", "north", "east", "west", "pick up", "drop off"),
        "passenger": (*(f"passenger at {place}" for place in _PLACES), "passenger aboard"),
        "destination": tuple(f"bound for {place}" for place in _PLACES),
    },
)


def terms_of(env: Any) -> Terms:
    """Plain ones, unless the environment is one of Gymnasium's own or derives from one."""
    core = env.unwrapped
    homes = {kind.__module__.removeprefix("gymnasium.envs.toy_text.") for kind in type(core).mro()}
    if "frozen_lake" in homes:
        return _grid((core.nrow, core.ncol), "left", "down", "right", "up")
    if "cliffwalking" in homes:
        return _grid(core.shape, "up", "right", "down", "left")
    return _TAXI if "taxi" in homes else Terms()


def _grid(shape: tuple[int, int], *moves: str) -> Terms:
    return Terms(state=("row", "column"), action="move", shape=shape, names={"move": moves})
