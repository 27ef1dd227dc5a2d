"""Warn of mistyped labels. Each makes a state or an action of its own, which nothing else shows."""

import itertools
import re
import unicodedata
import warnings

from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs

_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\u200b\ufeff]")  # Colour codes and the like.
_WORD = re.compile(r"[^\W\d][a-zß-ÿ _]{3,40}")


def warn_of_lookalikes(labels: Labels, source: str) -> None:
    """Of two labels that differ only in case, a final full stop or what cannot be seen."""
    spellings: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str) and len(label) > 1:
            folded = unicodedata.normalize("NFKC", _UNSEEN.sub("", label)).casefold().rstrip(".")
            if (other := spellings.setdefault(folded, label)) != label:
                doubt = f"{other!r} and {label!r} are read as two labels; is one a typo?"
                warnings.warn(f"{source}: {doubt}", stacklevel=4)
                return


def warn_of_false_ends(pairs: Pairs, source: str) -> None:
    """A mistyped next state has no rows, so it would quietly count as an end that is worth 0."""
    if not (ends := set(itertools.compress(pairs.states, pairs.terminal))):
        return
    for state in itertools.compress(pairs.states, ~pairs.terminal):
        if isinstance(state, str) and _WORD.fullmatch(state) and (typos := ends & _typos(state)):
            doubt = f"{min(typos)!r} has no rows, so it is terminal; is it a typo for {state!r}?"
            warnings.warn(f"{source}: {doubt}", stacklevel=3)
            return


def _typos(word: str) -> set[str]:
    """The word with an inner letter lost or doubled, or swapped with the next."""
    return {
        word[:at] + typed + word[at + 2 :]
        for at, (letter, following) in enumerate(itertools.pairwise(word[1:]), 1)
        for typed in (following, letter * 2 + following, following + letter)
    }
