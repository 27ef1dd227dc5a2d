"""The rewards that a run collects, cut down to the states that can change its return."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.base.progress import Progress
from bellmark.compile.jit import lean_kernel
from bellmark.exact.answer import Request
from bellmark.exact.chains.moves import Moves, advanced, reachable
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import TINY, System, offsets, span
from bellmark.exact.total import optimum

NEGLIGIBLE = 1e-14  # A chance of still running that is left out.
MOST_WORK = 2e8  # Moves that are followed to find out how long runs last.


class Cut(NamedTuple):
    """Where counting stops, and what that costs."""

    steps: float
    shift: float = 0.0  # The most by which it moves a return.
    missing: float = 0.0  # The chance of the runs that it loses.


@dataclass(frozen=True, eq=False)
class Process:
    chain_at: Callable[[int], System]  # By step. Steps in a row may share one object.
    start: Floats
    final: Floats  # Each state's worth when counting stops. A terminal one's is 0 or -inf.
    horizon: int | None = None

    @classmethod
    def endless(cls, chain: System, start: Floats, values: Floats) -> Self:
        """From a chain and its values. Runs end once nothing more is paid, or all is lost."""
        graph, is_finite = Graph(chain), np.isfinite(values)
        is_paid = chain.by_state(chain.reward_sizes()) > 0
        is_over = np.where(is_finite, ~graph.reaching(is_paid), ~graph.reaching(is_finite))
        chain, kept = _reached(chain.keeping(~is_over[chain.live]), start)
        final = np.where(is_over, np.where(is_finite, 0, -np.inf), values)
        return cls(lambda _: chain, start[kept], final[kept])

    @classmethod
    def repeated(cls, chain: System, start: Floats, final: Floats, horizon: int) -> Self:
        chain, kept = _reached(chain, start)
        return cls(lambda _: chain, start[kept], final[kept], horizon)

    @functools.cached_property
    def chain(self) -> System:
        """That of the first step."""
        return self.chain_at(0)

    @functools.cached_property
    def may_be_lost(self) -> bool:
        """Whether a return may be -inf."""
        return not np.isfinite(self.final).all()

    @functools.cached_property
    def wanders(self) -> bool:
        """Whether a run may go on being paid for ever."""
        return self.horizon is None and bool(recurrent_classes(self.chain)[0].any())

    @functools.cached_property
    def std(self) -> float:
        """Variances obey Bellman's equation, with the discount squared (Sobel, 1982)."""
        chain = self.chain
        if self.may_be_lost or (self.wanders and chain.discount == 1):
            return math.inf
        means, variances = self.final, np.zeros(chain.size)
        with Progress("Evaluating") as progress:
            for step in reversed(range(steps := self.horizon or 1)):
                later, (means, variances) = (means, variances), np.zeros((2, chain.size))
                _back_up_moments(self.chain_at(step), *later, means, variances)
                progress.update(1 - step / steps)
        if self.horizon is None and variances.any():
            noise = chain.paying(variances[chain.live])._replace(discount=chain.discount**2)
            variances = optimum.optimise(noise, Request()).values
        means = means - means[np.argmax(self.start)]
        return math.sqrt(max(self.start @ (variances + (means - self.start @ means) ** 2), 0))

    def cut(self, share: float) -> Cut:
        """The soonest cut that moves no return by more than this share of their spread."""
        if self.horizon:
            return Cut(self.horizon)
        discount = self.chain.discount
        if discount == 1 or self.may_be_lost:
            return self._lifetime
        paid = self.chain.payments()
        reach = (paid.max(initial=0) - paid.min(initial=0)) / (1 - discount) + TINY
        steps = max(1, math.ceil(math.log(share * self.std / reach + TINY, discount + TINY)))
        return min(Cut(steps, reach * discount**steps), self._lifetime)

    @functools.cached_property
    def _lifetime(self) -> Cut:
        moves, live, here, steps = Moves.of(self.chain), self.chain.live, self.start, 0
        while (running := float(here[live].sum())) > NEGLIGIBLE:
            if self.wanders or steps * (len(moves.next_state) + moves.size) > MOST_WORK:
                return Cut(math.inf)
            here, steps = advanced(moves, here, more := 1 + steps // 16), steps + more
        return Cut(steps, missing=running)


def _reached(chain: System, start: Floats) -> tuple[System, Flags]:
    """The chain of only the states that a run may visit, and which those are."""
    kept = reachable(Moves.of(chain), start > 0)
    part = chain.keeping(kept[chain.live])
    first, renumbered = part.first_pair[np.append(kept, True)], offsets(kept)[part.next_state]
    return part._replace(first_pair=first, next_state=renumbered), kept


@lean_kernel
def _back_up_moments(
    chain: System, later: Floats, later_variances: Floats, means: Floats, variances: Floats
) -> None:
    """Outcomes are measured from the first, so that a sure return has no variance at all."""
    for state in range(len(later)):
        for pair in span(chain.first_pair, state):
            base = mean = variance = 0.0
            for is_second in False, True:
                for outcome in span(chain.first_outcome, pair):
                    target, chance = chain.next_state[outcome], chain.probability[outcome]
                    is_certain = not len(chain.outcome_reward)
                    paid = chain.reward[pair] if is_certain else chain.outcome_reward[outcome]
                    worth = paid + chain.discount * later[target]
                    base = worth if outcome == chain.first_outcome[pair] else base
                    if is_second:
                        onward = chain.discount**2 * later_variances[target]
                        variance += chance * ((worth - base - mean) ** 2 + onward)
                    else:
                        mean += chance * (worth - base)
            means[state], variances[state] = base + mean, variance
