"""A Gymnasium environment as a problem."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from bellmark.base.errors import ModelError, NoModelError, SettingError
from bellmark.models.gymnasium.adapter import Adapter
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.gymnasium.numbering import in_terms_of
from bellmark.models.gymnasium.readings import is_labelled
from bellmark.models.gymnasium.tables import INSTEAD, stated_mask
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.controller import FunctionController, action_codes, state_chooser
from bellmark.models.policies.memory import announcing, seeding
from bellmark.models.policies.plan import AnyPlan
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.reading import PolicyLike
from bellmark.models.problem import ENVIRONMENT_DISCOUNT, Problem, Sampler, Source
from bellmark.models.simulator import Simulator
from bellmark.models.terms import Terms

Moment = tuple[Any, dict[str, Any], int]  # An observation, its info, and the steps so far.


@dataclass(frozen=True, eq=False, kw_only=True)
class EnvironmentProblem(Problem):
    adapter: Adapter

    @classmethod
    def of(cls, env: Any, discount: float | None) -> Self:
        adapter = Adapter(env)
        spec = adapter.core.spec
        return cls(
            source=env,
            adapter=adapter,
            discount=ENVIRONMENT_DISCOUNT if discount is None else discount,
            own_discount=None,
            step_limit=adapter.step_limit,
            name=spec.id if spec else type(adapter.core).__name__,
            terms=Terms(),
            options=spec.kwargs if spec else {},
            recommended={},
            is_compiled=False,
            has_table=hasattr(type(adapter.core), "P") or hasattr(adapter.core, "P"),
        )

    def model(self, policy: PolicyLike | None = None, labels: bool | None = None) -> MDP:
        mdp = MDP.from_gymnasium(self.source, discount=self.discount)
        if getattr(policy, "reads_info", False) and not stated_mask(self.adapter):
            raise NoModelError("the table does not show the action mask", INSTEAD)
        if policy is not None and self._is_labelled(policy, labels):
            return dataclasses.replace(self.adapter.core.problem, discount=self.discount)
        return dataclasses.replace(mdp, terms=dataclasses.replace(mdp.terms, source=self.name))

    def named(self, name: str) -> Source:
        return self.source

    def exported(self, render_mode: str | None = None, *, truncates: bool = True) -> NoReturn:
        raise ModelError(f"expected an MDP or a Simulator; {self.name} is an environment already")

    def sampler(self, policy: PolicyLike, labels: bool | None = None) -> Sampler:
        adapter, limit, labels = self.adapter, self.step_limit, self._is_labelled(policy, labels)
        if isinstance(policy, AnyPlan):  # A plan is judged over its own horizon.
            limit = min(limit or policy.horizon, policy.horizon)
            choose = _plan_chooser(adapter, policy, labels)
        else:
            choose = _chooser(adapter, policy, labels)
        dynamics = EnvironmentDynamics(adapter)
        parts = announcing(dynamics, policy), FunctionController(choose), False
        seeded = seeding(adapter.seeded, policy)
        sampler = Sampler(*parts, seeded, lambda: dynamics.saw_score, limit, hard_limit=limit)
        labeller = Labeller.of(adapter.env.observation_space)
        return sampler._replace(label=lambda moment: labeller(moment[0]))

    def _is_labelled(self, policy: PolicyLike, labels: bool | None) -> bool | None:
        """Whether the policy speaks in the labels of an exported problem."""
        adapter, remedy = self.adapter, "pass labels=True or labels=False"
        if adapter.exported is None and labels is not None:
            raise SettingError("labels= applies only to a simulator or an exported environment")
        if labels is not None or not isinstance(adapter.exported, MDP):
            return labels
        pairs = adapter.exported.pairs
        return is_labelled(policy, pairs, is_plain=adapter.is_plain, remedy=remedy)


def _plan_chooser(adapter: Adapter, plan: AnyPlan, labels: bool | None) -> Callable[[Moment], int]:
    stages: dict[int, Callable[[Moment], int]] = {}

    def choose(moment: Moment) -> int:
        *_, step = moment
        if (stage := id(plan.choices[step])) not in stages:
            stages[stage] = _chooser(adapter, plan.at(step), labels)
        return stages[stage](moment)

    return choose


def _chooser(adapter: Adapter, policy: Any, labels: bool | None) -> Callable[[Moment], int]:
    problem: Any = adapter.exported
    codes = {number: number for number in adapter.actions}
    if labels and not adapter.keeps_actions:
        raise ModelError("a wrapper changes the actions, so their labels no longer name them")
    if isinstance(problem, Simulator) and adapter.keeps_actions:
        codes = action_codes(policy, problem.action_names, labels, prefers_labels=False)
    elif labels:
        by_label = _labelled_chooser(problem.pairs, in_terms_of(problem.pairs, policy))
        return lambda moment: by_label(adapter.core.position)
    choose = state_chooser(policy, codes, Labeller.of(adapter.env.observation_space))
    if isinstance(policy, ObservingPolicy):
        return lambda moment: choose(*moment[:2])
    return lambda moment: choose(moment[0])


def _labelled_chooser(pairs: Pairs, policy: Any) -> Callable[[int], int]:
    """From a state's position to an action's, with the checks that the model itself would make."""
    actions = pairs.actions
    choose = state_chooser(policy, {action: at for at, action in enumerate(actions)}, lambda s: s)

    def by_label(position: int) -> int:
        if pairs.terminal[position]:  # An episode may begin there.
            return 0
        number = choose(pairs.states[position])
        if pairs.find(position, actions[number]) is None:
            raise pairs.illegal(position, actions[number])
        return number

    return by_label


class EnvironmentDynamics:
    """An environment with the methods of `Dynamics`. Its states are moments, seen whole."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter, self.saw_score = adapter, False

    def reset(self, rng: np.random.Generator) -> Moment:
        return *self._adapter.reset(), 0

    def step(
        self, state: Moment, action: int, rng: np.random.Generator
    ) -> tuple[Moment, float, int]:
        observation, reward, ending, info = self._adapter.step(action)
        return (observation, info, state[2] + 1), float(reward), ending

    def observe(self, state: Moment) -> Moment:
        seen, _, _ = state
        if isinstance(seen, np.ndarray) and (seen != seen).any():
            raise ModelError(f"the environment gave an observation that holds NaN: {seen}")
        return state

    def score(self, state: Moment) -> float:
        _, info, _ = state
        self.saw_score |= "score" in info
        return float(info.get("score", 0))
