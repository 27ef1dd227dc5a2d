"""Learned policies that answer to observations."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.jit import lean_kernel, record
from bellmark.learning.labeller import Labeller
from bellmark.learning.lens import CompiledLens, Lens
from bellmark.learning.table import Index, Table, best_pair
from bellmark.models.conveniences import Saveable
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.policy import Policy


class EnvironmentPolicy(Policy):
    """A policy that takes a discrete observation as its environment gives it, array or dict too.

    Where the run never came, it takes the first action.
    """

    def __init__(self, pairs: Pairs, array: Counts, label: Labeller) -> None:
        super().__init__(pairs, array)
        self._label = label

    def __getitem__(self, observation: Any) -> Label:
        label = self._label(observation)
        return super().__getitem__(label) if label in self.pairs.states else self.__missing__(label)

    def __missing__(self, label: Label) -> Label:
        return self.pairs.actions[0]

    def __contains__(self, observation: Any) -> bool:
        return self._label(observation) in self.pairs.states


@record
class Judge(NamedTuple):
    """Picks the best action for a row of the table."""

    representation: Any
    q: Table
    trust_untried: bool

    def action(self, state: Index) -> Any:
        return best_pair(self.q, state, self.trust_untried) - self.q.first[state]


@dataclass(frozen=True, eq=False, repr=False)
class ObservationPolicy(Saveable):
    """Call it with an observation to get an action. Do not share one between threads."""

    lens: Lens
    judge: Judge
    first_action: int

    def __call__(self, observation: Any) -> int:
        return self.first_action + self._consult(observation)[1]

    def q(self, observation: Any) -> Floats:
        """Each action's Q value."""
        row = self.judge.q.row(Index(self._consult(observation)[0]))
        return self.judge.q.values[row.start : row.stop].copy()

    def _consult(self, observation: Any) -> tuple[Index, int]:
        return _consult(self.judge, self.lens.see(observation), self.lens.legal(observation))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.lens.size} features, {self.lens.actions} actions)"


@dataclass(frozen=True, eq=False, repr=False)
class SimulatorPolicy(ObservationPolicy):
    """The same, in a form that kernels can call too."""

    compiled_lens: CompiledLens
    example: tuple[float, ...]  # An observation, to compile the lens again after loading.

    @property
    def compiled(self) -> "Controller":
        return Controller(self.compiled_lens, self.judge)


@record
class Controller(NamedTuple):
    lens: CompiledLens
    judge: Judge

    def act(self, observation: Any) -> int:
        judge = self.judge
        return judge.action(self.lens.locate(observation, judge.representation, judge.q))


@lean_kernel
def _consult(judge: Judge, features: Floats, legal: Flags) -> tuple[Index, int]:
    state = judge.representation.locate(judge.q, features)
    judge.q.allow(state, legal)
    return state, judge.action(state)
