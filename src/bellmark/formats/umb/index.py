"""What a file's index says that it holds."""

from typing import Any, NamedTuple

from bellmark.base.errors import ModelError
from bellmark.formats.umb.archive import DamagedError
from bellmark.models.transitions import MOST_OUTCOMES

ENTITIES = "states", "choices", "branches"


class Numbers(NamedTuple):
    """How probabilities or rewards are stored."""

    is_rational: bool
    width: int  # bytes


class FileIndex:
    """It refuses any model but a Markov chain or decision process in discrete time."""

    def __init__(self, index: Any) -> None:
        if (version := index["format-version"]) != 1:
            raise ModelError(f"it is in version {version} of the UMB format; only 1 can be read")
        system, annotations = index["transition-system"], index.get("annotations") or {}
        if kind := _other_kind(system):
            raise ModelError(f"it holds {kind}; only a DTMC or an MDP can be read")
        self.counts = {entity: _count(system, entity) for entity in ENTITIES}
        self.actions = _count(system, "choice-actions") if "#choice-actions" in system else 0
        if not self.counts["states"]:
            raise DamagedError("it has no states")
        probability = system.get("branch-probability-type")
        self.probability = numbers(probability, "probabilities") if probability else None
        self.sets = {
            name: f"annotations/aps/{key}/states/values.bin"
            for name, (key, _) in _by_name(annotations.get("aps")).items()
        }
        self.rewards = _by_name(annotations.get("rewards"))

    def reward_files(self, name: str) -> tuple[dict[str, str], Numbers]:
        """The file for each entity that a reward structure applies to."""
        key, structure = self.rewards[name]
        if "probability-type" in structure or set(structure["applies-to"]) - set(ENTITIES):
            raise ModelError(f"its rewards {name!r} are not one number for each state or step")
        files = {at: f"annotations/rewards/{key}/{at}/values.bin" for at in structure["applies-to"]}
        return files, numbers(structure["type"], "rewards")


def numbers(declared: Any, what: str) -> Numbers:
    kind = declared["type"]
    if kind.endswith("-interval"):
        raise ModelError(f"it holds an interval model, whose {what} are ranges, not numbers")
    bits = declared.get("size", 64 if kind == "double" else 128)
    is_rational = kind == "rational" and type(bits) is int and bits > 0 and bits % 128 == 0
    if not (is_rational or (kind, bits) == ("double", 64)):
        raise DamagedError(f"its {what} have the type {kind!r}, of size {bits!r}")
    return Numbers(is_rational, int(bits) // 8)


def _other_kind(system: Any) -> str:
    if system["time"] in ("stochastic", "urgent-stochastic"):
        name = "CTMDP" if system["#players"] else "CTMC"
        name = "Markov automaton" if system["time"] == "urgent-stochastic" else name
        return f"a continuous-time model (a {name})"
    if system["time"] != "discrete":
        raise DamagedError(f"its time is {system['time']!r}")
    if system.get("#observations"):
        return "a partly observed model (a POMDP)"
    return f"a game of {system['#players']} players" if system["#players"] > 1 else ""


def _count(system: Any, things: str) -> int:
    if type(count := system[f"#{things}"]) is not int or count < 0:
        raise DamagedError(f"it has {count!r} {things}")
    if count > MOST_OUTCOMES:
        raise ModelError(f"it has {count:,} {things}; a model can hold {MOST_OUTCOMES:,} at most")
    return count


def _by_name(group: Any) -> dict[str, tuple[str, Any]]:
    """Each annotation's folder and description, by the name that the modeller gave it."""
    named = {str(each.get("alias") or key): (key, each) for key, each in (group or {}).items()}
    if len(named) < len(group or {}):
        raise DamagedError("two of its labels or reward structures have one name")
    return named
