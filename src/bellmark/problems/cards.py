"""Blackjack, by the rules of Gymnasium's Blackjack-v1."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bellmark.base import settings
from bellmark.models.gymnasium.numbering import ObservedLabels
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.terms import described

DECK = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # Drawn with replacement.
STICK, HIT = 0, 1
NATURAL = 2  # In place of a usable ace's 1: 21 with the first two cards.
OVER = "over"


@described(
    state=("total", "dealer's card", "hand"),
    action="move",
    names={"move": ("stick", "hit"), "hand": ("no usable ace", "usable ace", "natural")},
)
def blackjack(natural: bool = False, sab: bool = True) -> MDP:
    """Stick (0) or hit (1) to beat the dealer without passing 21.

    The state is Gymnasium's observation, ``(total, dealer's card, usable ace)``. That cannot tell
    a natural from another soft 21, so where the rules can, a natural is ``(21, card, 2)``. A
    policy that does not list it does there what it does at ``(21, card, 1)``.

    Args:
        natural: A win with a natural pays 1.5. It counts only without `sab`.
        sab: Sutton and Barto's rule: a natural wins unless the dealer has one too.

    Returns:
        An undiscounted model of one hand, which ends in the state "over".

    Examples:
        >>> round(bm.solve(bm.problems.blackjack()).value, 4)
        -0.0431
    """
    settings.one_of("natural", natural, (True, False))
    settings.one_of("sab", sab, (True, False))

    def actions(state: Label) -> list[int]:
        return [] if state == OVER else [STICK, HIT]

    def play(state: Label, action: int) -> Iterator[tuple[float, Label, float]]:
        total, showing, ace = state
        if action == HIT:
            for card, chance in DECK.items():
                after, usable = _add(total, ace, card)
                yield (chance, OVER, -1) if after > 21 else (chance, (after, showing, usable), 0)
        elif ace == NATURAL and sab:
            tie = {1: DECK[10], 10: DECK[1]}.get(showing, 0)
            yield from [(tie, OVER, 0), (1 - tie, OVER, 1)]
        else:
            prize = 1.5 if ace == NATURAL else 1
            for dealer, chance in _dealer_scores(*_add(0, 0, showing)).items():
                yield chance, OVER, prize if total > dealer else -(total < dealer)

    start: dict[Label, float] = defaultdict(float)
    for first, second, showing in ((a, b, c) for a in DECK for b in DECK for c in DECK):
        total, ace = _add(*_add(0, 0, first), second)
        ace = NATURAL if total == 21 and (sab or natural) else ace
        start[total, showing, ace] += DECK[first] * DECK[second] * DECK[showing]
    mdp = MDP.from_function(play, start=dict(sorted(start.items())), actions=actions, discount=1)
    naturals = {(21, card, NATURAL): (21, card, 1) for card in DECK}
    return replace(mdp, pairs=replace(mdp.pairs, states=ObservedLabels(list(mdp.states), naturals)))


def _add(total: int, usable_ace: int, card: int) -> tuple[int, int]:
    """A hand after one more card. An ace is usable while it can count as 11."""
    hard = total - 10 * bool(usable_ace) + card
    return (hard + 10, 1) if (usable_ace or card == 1) and hard <= 11 else (hard, 0)


@functools.cache
def _dealer_scores(total: int, usable_ace: int) -> dict[int, float]:
    """The chance of each final score of a dealer who draws to 17. A bust scores 0."""
    if total >= 17:
        return {total if total <= 21 else 0: 1}
    scores: dict[int, float] = defaultdict(float)
    for card, chance in DECK.items():
        for score, later in _dealer_scores(*_add(total, usable_ace, card)).items():
            scores[score] += chance * later
    return scores
