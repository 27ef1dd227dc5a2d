"""A simulator as a problem."""

import dataclasses
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Self

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.models.dynamics import dynamics, plain_dynamics
from bellmark.models.gymnasium.seeding import global_streams
from bellmark.models.policies.controller import FunctionController, action_chooser, controller
from bellmark.models.policies.memory import announcing, seeding
from bellmark.models.policies.reading import PolicyLike
from bellmark.models.problem import Problem, Sampler
from bellmark.models.simulator import Simulator
from bellmark.models.terms import Terms

if TYPE_CHECKING:
    from bellmark.models.gymnasium.exporting import ProblemEnv


class SimulatorProblem(Problem):
    source: Simulator

    @classmethod
    def of(cls, simulator: Simulator, discount: float | None) -> Self:
        own, solver = simulator.discount, simulator.exact
        if discount is not None and discount != own:
            simulator = dataclasses.replace(simulator, discount=discount)
        return cls(
            source=simulator,
            discount=simulator.discount,
            own_discount=own,
            step_limit=simulator.step_limit,
            name=simulator.terms.source or simulator.name,
            terms=simulator.terms,
            options={},
            recommended=simulator.recommended,
            is_compiled=simulator.compiled,
            has_table=False,
            solver=solver if solver and solver.describes(simulator) else None,
        )

    @property
    def reward_terms(self) -> Terms:
        return dataclasses.replace(self.terms, unit="") if self.source.score else self.terms

    def exported(self, render_mode: str | None = None, *, truncates: bool = True) -> "ProblemEnv":
        from bellmark.models.gymnasium.exporting import SimulatorEnv

        return SimulatorEnv(self.source, render_mode, truncates=truncates)

    def sampler(self, policy: PolicyLike, labels: bool | None = None) -> Sampler:
        simulator, names = self.source, self.source.action_names
        plain, note = plain_dynamics(simulator), ""
        shared = seeding(_seeded, policy), lambda: simulator.score is not None, self.step_limit
        if simulator.compiled:
            example = plain.observe(plain.reset(np.random.default_rng(0)))
            try:
                compiled = controller(policy, names, example, labels)
            except CompileError as refusal:
                note = f"played in plain Python. {refusal}"
            else:
                motion = announcing(dynamics(simulator), policy)
                return Sampler(motion, compiled, True, *shared, actions=names)
        chooser = FunctionController(action_chooser(policy, names, labels))
        return Sampler(announcing(plain, policy), chooser, False, *shared, note=note, actions=names)


def _seeded(seed: int) -> AbstractContextManager[None]:
    """For a policy that chooses at random."""
    return global_streams(np.random.default_rng([seed, 1]))
