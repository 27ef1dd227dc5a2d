"""What the title of a column says, however people spell it."""

import functools
import re

_NAMES = {
    "state": "state states s st idstatefrom statefrom fromstate from currentstate obs observation "
    "observations",
    "action": "action actions a at act idaction decision decisions policy",
    "next_state": "nextstate nextstates next sp s' st1 state' idstateto stateto tostate to sprime "
    "snext statenext nexts newstate nextobs obsnext newobs nextobservation nextobservations",
    "probability": "probability probabilities p pr prob probs proba transitionprobability",
    "reward": "reward rewards r rt rt1 rew",
    "cost": "cost costs",
    "weight": "weight weights sampleweight count counts freq frequency occurrences",
    "value": "value q qvalue qvalues",
    "idoutcome": "idoutcome",
    "terminated": "terminated terminateds terminal terminals isterminal isterminated termination "
    "terminations absorbing isabsorbing",
    "done": "done dones isdone episodedone finished end ended episodeend islast gameover",
    "continues": "continues notdone notdones nonterminal",
    "truncated": "truncated truncateds istruncated truncation truncations timeout timeouts "
    "timelimittruncated",
    "episode": "episode episodes episodeid epsid trajectory trajectoryid",
    "step": "step t timestep stage period",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_CHOICE = re.compile(r"(best|optimal|chosen|greedy)(action|decision|policy|move)")
_OF_LABEL = re.compile(r"[pqPQ][(\[][^,|%']*[)\]]")  # Such as Q(left), but not Q(s, a).
_PART = re.compile(r"(state|obs|observation)s?(.+)")


@functools.lru_cache(10_000)
def key(name: str) -> str:
    """A name without its case, spacing and unit in brackets. ``s_`` is ``s'``."""
    name = re.sub(r"(?<=\w)_$|\u2019|\u2032", "'", name.casefold())
    return re.sub(r"(?<=.)(\(.{0,20}\)|\[\D{0,20}\])$|[^\w']|_", "", name)


def words(title: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)}


def role_of(title: str) -> str | None:
    """What a column of this title usually holds."""
    if _OF_LABEL.fullmatch(title):
        return None
    return "action" if _CHOICE.fullmatch(key(title)) else _ROLES.get(key(title))


def is_part_of_state(title: str, names: list[str]) -> bool:
    """Such as ``state_1``, or ``state_x`` beside ``next_state_x``."""
    part = _PART.fullmatch(key(title))
    return part is not None and (part[2].isdigit() or next_column(title, names) is not None)


def is_later(name: str, names: list[str]) -> bool:
    """Whether a column seems to hold what another holds, one step later."""
    is_paired = any(key(name) in _later(other) for other in names if key(other))
    return is_paired or bool(re.match(r"(?i:next)[\W_A-Z]", name))


def _later(name: str) -> tuple[str, ...]:
    stem = key(name)
    return f"next{stem}", f"{stem}next", f"new{stem}", f"{stem}'", f"{stem}prime"


def next_column(name: str, names: list[str]) -> int | None:
    """Where ``next_stock`` is, for ``stock``."""
    later = _later(name) if key(name) else ()
    return next((at for at, other in enumerate(names) if key(other) in later), None)


def position(title: str | int, names: list[str]) -> int | None:
    if isinstance(title, int):
        return title if 0 <= title < len(names) else None
    if (title := str(title).strip()) in names:
        return names.index(title)
    return next((at for at, name in enumerate(names) if key(name) == key(title) != ""), None)
