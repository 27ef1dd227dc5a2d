"""Each cause in words, with the figures of the state that shows it best."""

from collections.abc import Callable

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.diagnosis.evidence import Evidence
from bellmark.diagnosis.findings import Explanation

MOST_STATES = 20

Wording = tuple[str, str, dict[str, float]]  # The text, the advice and the figures.


def describe(kind: str, seen: Evidence, amounts: Floats, share: float) -> Explanation:
    """`amounts` is how much each state brings about."""
    order = np.argsort(-amounts, kind="stable")
    count = int(np.searchsorted(np.cumsum(amounts[order]), 0.9 * amounts.sum())) + 1
    text, advice, figures = WORDINGS[kind](Case(seen, int(order[0])))
    where = "" if count == 1 else f", over {count:,} states"
    states = tuple(seen.pairs.states[at] for at in order[: min(count, MOST_STATES)].tolist())
    part = "nearly all" if share > 0.95 else f"about {share:.0%}"
    text = f"{text} This accounts for {part} of the gap{where}."
    return Explanation(kind, text, advice, states, share, figures)


class Case:
    """One state of a run."""

    def __init__(self, seen: Evidence, at: int) -> None:
        self.seen, self.at = seen, at
        self.best, self.chosen = int(seen.best[at]), int(seen.chosen[at])
        self.visits = int(seen.state_visits[at])
        self.state = f"state {seen.pairs.states[at]!r}"

    def action(self, pair: int) -> str:
        return f"{self.seen.mdp.terms.action} {self.seen.named(self.seen.pairs.action_of(pair))}"

    def extreme(self, amounts: Floats) -> int:
        """Of the best pair and the chosen one, that with the larger amount."""
        return max(self.best, self.chosen, key=lambda pair: abs(amounts[pair]))


def _rarely_visited(case: Case) -> Wording:
    tries = int(case.seen.visits[case.best])
    came = (
        f"came to {case.state} only {_times(case.visits)}"
        if case.visits
        else f"never came to {case.state}"
    )
    tried = f", and took the best {case.action(case.best)} there {_times(tries)}" * bool(tries)
    return (
        f"States that matter were visited too rarely. In {case.seen.run.steps:,} steps the "
        f"learner {came}{tried}.",
        "Learn for longer, explore more, or begin some episodes there.",
        {"visits": case.visits, "tries": tries},
    )


def _never_tried(case: Case) -> Wording:
    regret = float(case.seen.regret[case.chosen])
    return (
        f"An optimal action was never tried. In {case.visits:,} visits to {case.state} the learner "
        f"never took {case.action(case.best)}, which is worth {regret:.3g} more than its "
        f"{case.action(case.chosen)}.",
        "Explore more"
        + ", or raise initial_value so that untried actions look good" * case.seen.run.has_q
        + ".",
        {"visits": case.visits, "action_gap": regret},
    )


def _abandoned(case: Case) -> Wording:
    seen, best = case.seen, case.best
    tries, q = int(seen.visits[best]), float(seen.q[best])
    true = float(seen.grade.optimum.q.array[best])
    return (
        f"An optimal action was abandoned. In {case.state}, {case.action(best)} was taken on "
        f"{tries:,} of {case.visits:,} visits and left at Q = {q:.4g}, under the "
        f"{seen.q[case.chosen]:.4g} of {case.action(case.chosen)}, though it is worth {true:.4g}. "
        "The learner now hardly ever tries it.",
        "Keep exploring for longer, so that a bad spell can be made good.",
        {"visits": case.visits, "tries": tries, "q": q, "true_q": true},
    )


def _noise(case: Case) -> Wording:
    seen, pair = case.seen, case.extreme(case.seen.noise)
    size = float(seen.step_size[pair])
    noise = float(max(seen.noise[pair], abs(seen.residual[pair])))
    # Noise passes upstream, so the choice that it spoils may lie in another state.
    losses = np.where(seen.is_right, -1, seen.grade.losses.array)
    spoilt = Case(seen, int(np.argmax(losses))) if seen.is_right[case.at] else case
    regret = float(seen.regret[spoilt.chosen])
    there = "there" if spoilt is case else f"in {spoilt.state}, which leads there,"
    return (
        f"The step size leaves too much noise. At {size:.3g}, it keeps Q in {case.state} swinging "
        f"by about {noise:.3g}, while {there} the best {spoilt.action(spoilt.best)} leads the "
        f"chosen {spoilt.action(spoilt.chosen)} by {regret:.3g}.",
        "Lower the step size, or let it decay faster.",
        {"step_size": size, "noise": noise, "action_gap": regret},
    )


def _unsettled(case: Case) -> Wording:
    seen, pair = case.seen, case.extreme(case.seen.residual)
    size, lag = float(seen.step_size[pair]), float(seen.residual[pair])
    tries = int(seen.visits[pair])
    return (
        f"The values have not settled. In {case.state}, after {tries:,} updates with a step size "
        f"now at {size:.3g}, the Q of {case.action(pair)} is still {abs(lag):.3g} "
        f"{'above' if lag > 0 else 'below'} what it is moving towards.",
        "Learn for longer, raise the step size, or explore more.",
        {"step_size": size, "lag": lag, "tries": tries},
    )


def _discount(case: Case) -> Wording:
    own, true = case.seen.discount, case.seen.mdp.discount
    return (
        f"The learner solves another problem: it discounts by {own:g}, and is graded at {true:g}.",
        "Bring the learner's discount closer to the problem's.",
        {"discount": own, "problem_discount": true},
    )


def _exploration_cost(case: Case) -> Wording:
    seen, pair = case.seen, case.best
    cost = float(seen.discount * seen.ahead(seen.values - seen.next_values)[pair])
    return (
        "The learner plays safe against its own exploration, which its values include. In "
        f"{case.state}, exploring on the next step alone takes {cost:.3g} off the best "
        f"{case.action(pair)}.",
        "Let exploration decay, or learn off-policy with QLearning.",
        {"cost": cost},
    )


def _loop(case: Case) -> Wording:
    return (
        f"The policy goes round for ever. In {case.state}, {case.action(case.chosen)} ties with "
        "the best, since with no discount it costs nothing to put the reward off.",
        "Give the learner a discount a little below 1.",
        {},
    )


def _undecided(case: Case) -> Wording:
    chance = float(case.seen.grade.policy.chances[case.chosen])
    return (
        f"The policy is still random. In {case.state} it takes the best "
        f"{case.action(case.chosen)} with a chance of {chance:.3g}.",
        "Learn for longer. If an Agent explores, give it a method policy that does not.",
        {"chance": chance},
    )


def _misjudged(case: Case) -> Wording:
    tries, regret = int(case.seen.visits[case.best]), float(case.seen.regret[case.chosen])
    return (
        f"The learner has settled on a worse action. In {case.visits:,} visits to {case.state} it "
        f"tried {case.action(case.best)} {_times(tries)}, but prefers {case.action(case.chosen)}, "
        f"which is worth {regret:.3g} less.",
        "Lower the step size, or explore for longer.",
        {"visits": case.visits, "tries": tries, "action_gap": regret},
    )


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


WORDINGS: dict[str, Callable[[Case], Wording]] = {
    "rarely-visited": _rarely_visited,
    "never-tried": _never_tried,
    "abandoned": _abandoned,
    "noise": _noise,
    "unsettled": _unsettled,
    "discount": _discount,
    "exploration-cost": _exploration_cost,
    "loop": _loop,
    "undecided": _undecided,
    "misjudged": _misjudged,
}
