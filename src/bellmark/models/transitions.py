"""What follows each state-action pair."""

import itertools
from collections.abc import Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.models import rounding
from bellmark.models.doubts import Doubt, gravest, wrong_sum
from bellmark.models.pairs import Pairs

# Wide enough for float32 and for six typed decimals, too narrow for a slip such as 0.999.
SUM_TOLERANCE = 5e-5
MOST_ROUNDING = 5e-3  # What a table's probabilities may lose by being cut to three decimals.
MOST_OUTCOMES = 2**31 - 1  # What SciPy can index with 32 bits.
OUTCOME_BYTES = 20


class Transitions(NamedTuple):
    """The outcomes of each pair, as compressed sparse rows that kernels can take.

    A row's probabilities are positive and sum to 1. Its successors come in any order, and one
    may be listed more than once, with different rewards.
    """

    first: Indices  # Pair p owns the outcomes first[p] to first[p + 1].
    next_state: Indices
    probability: Floats
    reward: Floats  # For each pair, the expected reward.
    outcome_reward: Floats  # For each outcome; empty if each pair's reward is certain.

    def of(self, pair: int) -> list[tuple[float, int, float]]:
        """One pair's outcomes: the probability, next state's position and reward of each."""
        row = slice(self.first.item(pair), self.first.item(pair + 1))
        paid = self.outcome_reward[row].tolist() or itertools.repeat(self.reward.item(pair))
        return list(
            zip(self.probability[row].tolist(), self.next_state[row].tolist(), paid, strict=False)
        )

    @property
    def outcome_count(self) -> int:
        return len(self.next_state)

    @property
    def listed(self) -> Self:
        """As for `SharedTransitions`."""
        return self

    def payments(self) -> Floats:
        """Each outcome's reward."""
        is_certain = not len(self.outcome_reward)
        return np.repeat(self.reward, np.diff(self.first)) if is_certain else self.outcome_reward

    def ends(self, pairs: Pairs) -> Flags:
        """The terminal states, and those that mark an end by looping for ever with no reward."""
        ends = np.ones(len(pairs.states), np.bool_)
        ends[
            pairs.state[(self.reward != 0) | (self.next_state[self.first[:-1]] != pairs.state)]
        ] = 0
        if ends[pairs.state].any():  # Only then need every outcome be looked at.
            state = np.repeat(pairs.state, np.diff(self.first))
            ends[state[(self.next_state != state) | (self.payments() != 0)]] = False
        return ends

    def matrix(self, states: int) -> Any:
        """The probabilities as a SciPy pairs-by-states array that shares this memory."""
        import scipy.sparse

        rows = self.probability, self.next_state.view(np.int32), self.first.view(np.int32)
        return scipy.sparse.csr_array(rows, shape=(len(self.reward), states))


class Owners(Protocol):
    """Whose rows they are, such as `Pairs`."""

    @property
    def states(self) -> Sized: ...

    def describe(self, row: int, /) -> str: ...


@dataclass(frozen=True)
class RawTransitions:
    """Rows as a builder gathered them. It gives up the arrays, which the model may keep."""

    first: Any
    next_state: Any
    probability: Floats
    reward: Floats
    reward_per_outcome: bool  # Otherwise there is one for each pair.
    doubt: Doubt | None = None

    def checked(self, pairs: Owners) -> tuple[Transitions, Doubt | None]:
        """Refuse faulty rows by name, drop impossible outcomes, and normalise."""
        if len(self.probability) > MOST_OUTCOMES:
            raise ModelError(f"a model can hold at most {MOST_OUTCOMES:,} transitions")
        lowest = self.probability.min(initial=1.0)
        if not lowest >= 0:
            outcome = int(np.argmin(self.probability >= 0))
            hint = "; give an unavailable action a row of zeros" * bool(np.isnan(lowest))
            fault = f"a probability is {self.probability[outcome]:g}{hint}"
            raise self._fault(pairs, outcome, fault)
        raw = self._possible() if lowest == 0 else self
        totals = raw._row_sums(raw.probability)
        error = np.abs(totals - 1)
        if error.max(initial=0) > SUM_TOLERANCE:
            pair = int(np.argmax(error > SUM_TOLERANCE))
            total = f"probabilities sum to {totals[pair]:.7g}, not 1"
            raise ModelError(f"{pairs.describe(pair)}: {total}")
        raw._check_successors(pairs)
        raw._check_rewards(pairs)
        doubt = raw.doubt
        if (worst := rounding.worst_unexplained(raw.first, raw.probability, error)) is not None:
            doubt = gravest(doubt, wrong_sum(f"{pairs.describe(worst)}:", totals.item(worst)))
        return raw._normalised(totals, error), doubt

    def rescaled(self) -> Self:
        """With rows that miss 1 only through rounding, as 0.333 three times does, made whole."""
        totals, sizes = self._row_sums(self.probability), np.diff(self.first)
        error = np.abs(totals - 1)
        if not (is_off := (error > SUM_TOLERANCE) & (error < MOST_ROUNDING)).any():
            return self
        chances = self.probability[np.repeat(is_off, sizes)]
        counts = np.add.reduceat(chances > 0, np.cumsum(sizes[is_off]) - sizes[is_off])
        is_off[is_off] = rounding.is_rounding(chances[chances > 0], counts, error[is_off])
        return replace(
            self, probability=self.probability / np.repeat(np.where(is_off, totals, 1), sizes)
        )

    def _possible(self) -> Self:
        kept = np.flatnonzero(self.probability)
        return replace(
            self,
            first=np.searchsorted(kept, self.first),
            next_state=self.next_state[kept],
            probability=self.probability[kept],
            reward=self.reward[kept] if self.reward_per_outcome else self.reward,
        )

    def _normalised(self, totals: Floats, error: Floats) -> Transitions:
        probability, sizes = self.probability, np.diff(self.first)
        if np.any(error > sizes * np.finfo(float).eps):  # Rounding alone is as good as it gets.
            probability = probability / np.repeat(totals, sizes)
        # Kernels are compiled for arrays that are contiguous and not read-only.
        probability, reward = (np.require(a, float, ["C", "W"]) for a in (probability, self.reward))
        rows = _unsigned(self.first), _unsigned(self.next_state), probability
        if self.reward_per_outcome:
            return Transitions(*rows, self._expected_rewards(probability * reward, sizes), reward)
        return Transitions(*rows, reward, np.empty(0))

    def _expected_rewards(self, terms: Floats, sizes: Any) -> Floats:
        """A fair bet must come to exactly 0, or repeating it would seem to gain for ever."""
        expected = self._row_sums(terms)
        if terms.min(initial=0) < 0 < terms.max(initial=0):
            rounding = (sizes / 2 + 1) * np.finfo(float).eps * self._row_sums(np.abs(terms))
            expected[np.abs(expected) <= rounding] = 0
        return expected

    def _check_successors(self, pairs: Owners) -> None:
        successors, count = self.next_state, len(pairs.states)
        if successors.min(initial=0) < 0 or successors.max(initial=0) >= count:
            outcome = int(np.argmax((successors < 0) | (successors >= count)))
            fault = f"successor {successors[outcome]} is not among the states 0 to {count - 1}"
            raise self._fault(pairs, outcome, fault)

    def _check_rewards(self, pairs: Owners) -> None:
        if not (finite := np.isfinite(self.reward)).all():
            at = int(np.argmin(finite))
            fault = f"the reward is {self.reward[at]}"
            if self.reward_per_outcome:
                raise self._fault(pairs, at, fault)
            raise ModelError(f"{pairs.describe(at)}: {fault}")

    def _row_sums(self, terms: Floats) -> Floats:
        sums, filled = np.zeros(len(self.first) - 1), self.first[1:] > self.first[:-1]
        sums[filled] = np.add.reduceat(terms, self.first[:-1][filled])
        return sums

    def _fault(self, pairs: Owners, outcome: int, fault: str) -> ModelError:
        pair = int(np.searchsorted(self.first, outcome, side="right")) - 1
        return ModelError(f"{pairs.describe(pair)}: {fault}")


def _unsigned(indices: Any) -> Indices:
    return np.require(
        indices.view(np.uint32) if indices.itemsize == 4 else indices, np.uint32, ["C", "W"]
    )
