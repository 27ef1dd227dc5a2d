"""Tell whether a policy for an exported model speaks in its labels or in Gymnasium's numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from bellmark.base.errors import ModelError
from bellmark.models.gymnasium.numbering import are_alike, source_of
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.pairs import Pairs
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.values import ByState


class Interpretation(NamedTuple):
    """What a policy does, if it is taken one way."""

    fit: tuple[int, bool]  # In how many states its answer makes sense, and whether in all.
    illegal: int  # In how many of those it is not legal.
    choices: dict[int, dict[int | None, float]]  # By the positions of states and actions.

    @property
    def is_constant(self) -> bool:
        return len({tuple(choice) for choice in self.choices.values()}) == 1


def is_labelled(policy: Any, pairs: Pairs, *, is_plain: bool = True, remedy: str) -> bool:
    """Whether it takes and gives the labels of these pairs. If it could be either, raise.

    An environment `is_plain` if no wrapper changes its observations or actions.
    """
    if (source := source_of(policy)) is not None:
        return not are_alike(source, pairs)  # Another export's numbers go by their own labels.
    if isinstance(policy, ObservingPolicy):
        return False
    if isinstance(policy, ByState) and are_alike(policy.pairs, pairs):
        return True
    positions, numbers = range(len(pairs.states)), Labels(range(len(pairs.actions)))
    if is_plain and pairs.states == positions and pairs.actions == numbers:
        return False
    if not (is_plain or isinstance(policy, Mapping)):
        return False  # A function takes what the wrappers show.

    by_label = _interpreted(policy, pairs, pairs.states, pairs.actions)
    by_number = _interpreted(policy, pairs, positions, numbers)
    if not (by_label.choices and by_number.choices):
        return bool(by_label.choices)
    if is_plain:
        if by_label.fit != by_number.fit:
            return by_label.fit > by_number.fit
        # The environment takes illegal numbers, but the model no illegal labels. Far fewer of
        # those hint at a faulty labelled policy, and one answer may be legal by chance.
        if by_label == by_number or 0 < 2 * by_label.illegal >= by_number.illegal:
            return False
        if by_number.illegal and not (by_label.illegal or by_label.is_constant):
            return True
    raise ModelError(
        "the policy could mean the model's own states and actions, or the numbers that the "
        f"environment gives them; {remedy}"
    )


def _interpreted(
    policy: Any, pairs: Pairs, states: Sequence[Label], actions: Labels
) -> Interpretation:
    """`states` and `actions` are what the policy is taken to call them."""
    ask, choices, ends, illegal = _asker(policy, states), {}, 0, 0
    for at, is_terminal in enumerate(pairs.terminal.tolist()):
        if is_terminal:
            ends += isinstance(policy, Mapping) and states[at] in policy
            continue
        try:
            answer = ask(at)
            mixture = answer if isinstance(answer, Mapping) else {answer: 1}
            choice = {actions.find(unwrapped(a)): p for a, p in mixture.items() if p}
        except Exception:  # Asked in the wrong terms, a function may raise anything.
            continue
        if None not in choice:
            choices[at] = choice
            illegal += any(pairs.find(at, pairs.actions[a]) is None for a in choice)
    is_whole = len(choices) == len(states) - pairs.terminal.sum()
    return Interpretation((len(choices) + ends, bool(is_whole)), illegal, choices)


def _asker(policy: Any, states: Sequence[Label]) -> Callable[[int], Any]:
    """From a state's position to the policy's answer."""
    if isinstance(policy, list | tuple) and len(policy) not in (0, len(states)):
        policy = policy[0]  # It holds a policy for each step.
    if isinstance(policy, Mapping):
        table: Any = policy  # A defaultdict is asked without adding keys to it.
        return lambda at: table[states[at]] if states[at] in table else table.default_factory()
    return (lambda at: policy(states[at])) if callable(policy) else lambda at: policy[at]
