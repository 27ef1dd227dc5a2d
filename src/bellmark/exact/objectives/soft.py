"""The soft Bellman equation, V = temperature * logsumexp(Q / temperature), with logit choices.

Newton's method on it is policy iteration, so its pace does not depend on the discount. Each
round works on advantages, whose rounding follows the differences of values and not their size.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.base.errors import ModelError, SettingError
from bellmark.base.progress import Progress
from bellmark.compile.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.answer import Answer, EndlessError, Request, Snapshot, is_within, largest
from bellmark.exact.chains import chain_values
from bellmark.exact.objectives.base import Criterion, Losses, Play, leeway
from bellmark.exact.objectives.horizon import FiniteHorizon
from bellmark.exact.objectives.total import Total
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import EPSILON, System, magnitude, span
from bellmark.exact.total import optimum

NEAR = 1e-5  # After a step of this share of what is at stake, the next is likely to be the last.
MOST_ROUNDS = 300
MAX_CHANCES = 200_000_000  # Steps times pairs. A plan takes 8 bytes for each.


class UnendingError(EndlessError):
    """These states cannot end, so nothing settles their undiscounted values."""


class Soft(Criterion):
    name = "total"
    quantity = "soft value"
    methods = ("auto", "policy-iteration")
    temperature: float

    def __init__(self, temperature: float) -> None:
        self.temperature = temperature

    def __str__(self) -> str:
        return f"total reward at temperature {self.temperature:.12g}"

    def optimise(self, system: System, request: Request) -> Answer:
        running, history, proven = _running(system), [], np.inf
        values = np.zeros(system.size)
        if system.discount < 1:  # The hard optimum has found the way through any maze.
            values = optimum.optimise(system, Request(relative=1e-3)).values
        with Progress("Solving") as progress:
            for count in range(1, min(request.max_iterations, MOST_ROUNDS) + 1):
                advantage, doubt = backups.advantages(running, values)
                residual, chances = self.soften(running, advantage)
                if count == 1 and system.discount == 1:  # Begin with a policy that is sure to end.
                    residual, chances = self.soften(running, np.zeros(len(advantage)))
                    residual += running.by_state(running.mixing(chances).reward)
                step = _total(running.mixing(chances), residual)
                before, values = values, values + step
                if not np.isfinite(values).all():
                    raise _diverged(running, before)
                policy = system.best_pairs(backups.action_values(system, values))
                stakes = np.maximum(backups.stakes(system, policy, values), np.abs(values))
                bound = np.full(system.size, np.inf)
                is_last = count == min(request.max_iterations, MOST_ROUNDS)
                if is_last or is_within(np.abs(step), NEAR * stakes + EPSILON * self.temperature):
                    bound = self._proof(running, advantage, doubt, step) + EPSILON * np.abs(values)
                history += [Snapshot(values, policy, magnitude(residual), bound)] * request.history
                if is_within(bound, request.tolerance_for(stakes)):
                    break
                if proven / 2 <= (proven := largest(bound)) < np.inf:
                    break
                progress.update(None, f"residual {magnitude(residual):.1e}")
        if count == MOST_ROUNDS and system.discount == 1 and largest(bound) == np.inf:
            raise _diverged(running, values)
        chances = self.soften(system, backups.advantages(system, values)[0])[1]
        found = values, policy, bound, "soft policy iteration", count, tuple(history)
        return Answer(*found, plan=[chances], stakes=stakes)

    def soften(self, system: System, worth: Floats) -> tuple[Floats, Floats]:
        """Each state's soft maximum of its pairs' worth, and each pair's chance."""
        softened, chances = np.zeros(system.size), np.empty(len(worth))
        _soften(system.first_pair, worth, self.temperature, softened, chances)
        return softened, chances

    def action_values(self, system: System, best: Answer) -> Floats:
        return backups.action_values(system, best.onward if self.horizon else best.values)

    def optimal_pairs(self, system: System, best: Answer) -> Flags:
        """The likeliest ones."""
        q = self.action_values(system, best)
        doubt = leeway(best.values, best.error_bound, system.precision())
        return q >= (np.append(q, 0)[system.best_pairs(q)] - 4 * doubt)[system.owners()]

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        raise SettingError("a soft optimum's values include a bonus, so it grades no policy")

    def _ceiling(self, system: System, worth: Floats) -> Floats:
        """The soft maximum, rounded up."""
        softened, others = self.soften(system, worth)[0], np.diff(system.first_pair) - system.live
        size = np.abs(softened) + self.temperature * np.log1p(others) + self.temperature
        return softened + EPSILON * (8 * (others > 0) + others) * size

    def _proof(self, system: System, advantage: Floats, doubt: Floats, step: Floats) -> Floats:
        """How far from the optimum, and from what its policy earns, a step has left the values.

        A margin is proven if no backup raises the values plus it, and the policy's own lowers
        none of the values less it. The policy's total of what a backup changes is nearly one.
        """
        unpaid = system.paying(np.zeros(len(advantage)))
        more, more_doubt = backups.advantages(unpaid, step)
        advantage = advantage + more
        doubt = doubt + more_doubt + 2 * EPSILON * np.abs(advantage)
        middle, chances = self.soften(system, advantage)
        rise = self._ceiling(system, advantage + doubt)
        change, chain = np.maximum(rise, rise - 2 * middle), system.mixing(chances)
        paid = 2 * change
        for _ in range(3):
            margin = np.abs(_total(chain, paid))
            fall, fall_doubt = backups.advantages(unpaid, margin)
            above = self._ceiling(system, advantage + doubt + (fall + fall_doubt))
            below = change + np.bincount(system.owners(), chances * (fall + fall_doubt), len(step))
            if not (lacking := np.maximum(above, below).clip(min=0)).any():
                return margin
            paid = 2 * paid + 4 * lacking + 8 * system.precision() * margin
        reach = 1 / (1 - system.discount) if system.discount < 1 else np.inf
        return np.where(system.live, 2 * largest(change) * reach, 0)


class SoftHorizon(Soft):
    methods = ("auto", "value-iteration")
    horizon: int

    def __init__(self, temperature: float, horizon: int, final: Floats | None) -> None:
        self.temperature, self.horizon, self.final = temperature, horizon, final

    def __str__(self) -> str:
        return f"{super().__str__()} over {self.horizon:,} step{'s' * (self.horizon > 1)}"

    def optimise(self, system: System, request: Request) -> Answer:
        if self.horizon * len(system.reward) > MAX_CHANCES:
            size = f"{self.horizon:,} steps of {len(system.reward):,} pairs"
            raise SettingError(f"horizon: {size} are more than {MAX_CHANCES:,} chances")
        sizes, precision = system.paying(system.reward_sizes()), system.precision()
        bound, plan = np.zeros(system.size), []
        for onward, q, values, chances in self._stages(system):
            # The soft maximum is convex, so no error can lower it by more than it can raise it.
            doubt = precision * backups.action_values(sizes, np.abs(onward) + bound / precision)
            bound = self._ceiling(system, q + doubt * (1 + precision)) - values
            plan.append(chances)
        policy = system.best_pairs(q)
        found = values, policy, bound, "backward induction", self.horizon
        stakes = backups.stakes(system, policy, onward)
        return Answer(*found, onward=onward, plan=plan[::-1], stakes=stakes)

    def stakes(self, play: Play) -> Floats:
        sizes = play.system.paying(play.system.reward_sizes())
        final = None if self.final is None else np.abs(self.final)
        return SoftHorizon(self.temperature, self.horizon, final).optimise(sizes, Request()).values

    def visits(self, play: Play) -> Floats:
        return FiniteHorizon(Total(), self.horizon).visits(play)

    def values_by_step(self, play: Play) -> Callable[[int], Floats]:
        later = functools.cache(lambda: [onward for onward, *_ in self._stages(play.system)])
        return lambda step: later()[self.horizon - step]

    def _stages(self, system: System) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
        """From the last step back: the values after it, Q, its own values and its chances."""
        values = np.zeros(system.size) if self.final is None else self.final
        with Progress("Solving") as progress:
            for done in range(self.horizon):
                onward, q = values, backups.action_values(system, values)
                values, chances = self.soften(system, q)
                yield onward, q, values, chances
                progress.update(done / self.horizon)


def _running(system: System) -> System:
    """The system in which states end once they have neither a reward nor a choice ahead."""
    if system.discount < 1:
        return system
    graph = Graph(system)
    is_open = graph.reaching(graph.states_of(system.reward != 0) | (np.diff(system.first_pair) > 1))
    graph = Graph(running := system.keeping(is_open[graph.owner]))
    free, _ = graph.end_components(running.reward >= 0)
    if free.any():  # The longer that one lingers there, the more is paid for choosing.
        raise EndlessError(np.flatnonzero(graph.states_of(free)), unbounded=True)
    if not (can_end := graph.reaching(~running.live)).all():
        raise UnendingError(np.flatnonzero(~can_end), unbounded=False)
    return running


def _total(chain: System, paid: Floats) -> Floats:
    return chain_values(chain.paying(paid[chain.live]))


def _diverged(system: System, values: Floats) -> Exception:
    if system.discount < 1:
        return ModelError("the values are too large for floating point; scale the rewards")
    graph = Graph(system)
    cycling = graph.states_of(graph.end_components(np.ones(len(system.reward), np.bool_))[0])
    return EndlessError(np.array([np.argmax(np.where(cycling, values, -np.inf))]), unbounded=True)


@lean_kernel
def _soften(
    first: Indices, worth: Floats, temperature: float, softened: Floats, chances: Floats
) -> None:
    for state in range(len(softened)):
        best, total = -np.inf, 0.0
        for pair in span(first, state):
            best = max(best, worth[pair])
        for pair in span(first, state):
            exponent = (worth[pair] - best) / temperature
            chances[pair] = np.exp(exponent) if exponent > -640 else 0.0  # Subnormals are slow.
            total += chances[pair]
        for pair in span(first, state):
            chances[pair] /= total
        if total > 0:
            softened[state] = best + temperature * np.log(total)
