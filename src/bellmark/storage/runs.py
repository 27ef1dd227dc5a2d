"""Runs and learned policies, which hold code that must be made again when they are loaded.

A saved run is its settings and its state. Loading prepares a new run from the settings, and puts
the saved state in its place, keeping only its compiled functions.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numba
import numpy as np

from bellmark.base.errors import SettingError
from bellmark.compile import jit
from bellmark.compile.packing import flatten, is_numeric
from bellmark.counting.counts import TransitionCounts
from bellmark.formats.spelling import is_plain
from bellmark.learning.engine.loop import Cursor
from bellmark.learning.engine.table import Index
from bellmark.learning.engine.task import Task
from bellmark.learning.engine.training import Training
from bellmark.learning.learn import prepare
from bellmark.learning.policies import MaskedPolicy, ObservationPolicy, SimulatorPolicy
from bellmark.learning.representations.representation import Discrete
from bellmark.learning.run import Run
from bellmark.models.gymnasium.numbering import ActionNumbers
from bellmark.models.labels import Labels, unwrapped
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.simulator import Simulator
from bellmark.storage.names import LeftOut
from bellmark.storage.own_learners import stored_learner
from bellmark.storage.soundness import is_array


class MismatchError(SettingError):
    """What was passed to `load` is not what the run was saved with."""


class Code(NamedTuple):
    """The arguments of `learn` that may hold a user's code."""

    problem: Any = None
    learner: Any = None
    representation: Any = None
    action_mask: Any = None


@dataclass(frozen=True)
class SavedRun:
    code: Code
    discount: float
    step_limit: int
    starts: Any  # Where a table's episodes begin.
    has_score: bool
    labelled: Pairs
    policy: Any
    state: dict[str, Any]  # Everything in a `Training` but its task and learner.


def stored(thing: Any) -> Any:
    """The form in which to save something."""
    if isinstance(thing, ActionNumbers):
        named = [*thing.source.states, *thing.source.actions]
        return thing if all(is_plain(unwrapped(label)) for label in named) else Labels(thing[:])
    if not isinstance(thing, Run):
        return thing
    training, task = thing.training, thing.training.task
    if isinstance(task, _Shelved):
        return task.saved
    problem = task.problem if isinstance(task.problem, MDP | Simulator) else LeftOut("environment")
    options = task.options
    return SavedRun(
        Code(problem, stored_learner(training), options["representation"], options["action_mask"]),
        options["discount"],
        task.step_limit,
        getattr(task.world, "starts", None),
        task.has_score,
        task.labelled(training.rows),
        thing.policy,
        {name: part for name, part in vars(training).items() if name not in ("task", "learner")},
    )


def revived(thing: Any, given: Code) -> Any:
    """The reverse of `stored`, for a run."""
    if not isinstance(thing, SavedRun):
        return thing
    code = Code(*map(_supplied, Code._fields, thing.code, given))
    lacking = [name for name, part in code._asdict().items() if _lacks_code(part)]
    if not lacking:
        return Run(_continued(thing, code))
    training = object.__new__(Training)
    task = _Shelved(thing, code, lacking)
    vars(training).update(thing.state, task=task, learner=code.learner)
    return Run(training)


def _continued(saved: SavedRun, code: Code) -> Training:
    options = {**code._asdict(), "discount": saved.discount, "step_limit": saved.step_limit}
    training = prepare(**options, seed=saved.state["seed"])
    state, task = saved.state, training.task
    if not np.array_equal(state["agent"].q.first, training.agent.q.first):
        raise MismatchError("the problem passed to load has other states or actions than the run's")
    for name in "luck", "agent", "rule", "log":
        setattr(training, name, _grafted(state[name], getattr(training, name)))
    if not _lacks_code(state["cursor"]):  # An uncompiled simulator's state can be any object.
        position, row, pair = state["cursor"]
        example = training.cursor.position
        if getattr(code.problem, "compiled", True) and not (
            is_numeric(numbers := np.array(flatten(position)))
            and len(numbers) == len(flatten(example))
        ):
            raise ValueError("its problem's state has another form")
        position = _retyped(position, example)
        if jit.ENABLED and numba.typeof(position) != numba.typeof(example):
            raise ValueError("its problem's state holds other kinds of number")
        training.cursor = Cursor(position, Index(row), Index(pair))
    training.checkpoints, training.glances = state["checkpoints"], state["glances"]
    training.watched, training.interrupted = state["watched"], state["interrupted"]
    if saved.starts is not None:
        task.world = task.world._replace(starts=saved.starts)
    task.recall(saved.labelled, saved.has_score, saved.policy)
    return training


def _grafted(saved: Any, new: Any) -> Any:
    """The new run's part, holding the saved numbers. So it has the form that kernels expect."""
    if isinstance(new, TransitionCounts):  # It grows with the run.
        new = new._replace(outcomes=np.empty_like(new.outcomes, shape=len(saved.outcomes)))
    if isinstance(new, tuple):
        parts = [_grafted(*both) for both in zip(saved, new, strict=True)]
        return getattr(new, "_make", tuple)(parts)
    if isinstance(new, np.random.Generator):
        new.bit_generator.state = saved.bit_generator.state
    elif isinstance(new, np.void):
        for field in new.dtype.names or ():
            new[field] = saved[field]
    elif isinstance(new, np.ndarray):
        if not is_array(saved, new.dtype, *new.shape):
            raise ValueError("its arrays do not fit its settings")
        if new.flags.writeable:
            new[...] = saved
    return new  # Code and single numbers follow from the settings.


def _retyped(saved: Any, example: Any) -> Any:
    """A simulator's state, in the example's own classes. A user's NamedTuple is saved plain."""
    if isinstance(saved, tuple) and isinstance(example, tuple) and len(saved) == len(example):
        return getattr(example, "_make", tuple)(map(_retyped, saved, example))
    # With the JIT off, the loop hands back NumPy's numbers where a kernel gives Python's.
    is_boxed = isinstance(saved, np.generic) and not isinstance(example, np.generic)
    return saved.item() if is_boxed else saved


def _supplied(name: str, saved: Any, given: Any) -> Any:
    if given is None or not _lacks_code(saved):
        return saved
    if isinstance(given, Simulator) and isinstance(saved, Simulator):
        given = dataclasses.replace(given, discount=saved.discount)
    if not _agree(saved, given):
        raise MismatchError(
            f"the run was saved with {name}={saved!r}, which differs from {given!r}"
        )
    return given


def _agree(saved: Any, given: Any) -> bool:
    """Whether the settings are the same. Code cannot be compared."""
    if isinstance(saved, LeftOut):
        return True
    ours, theirs = _parts(saved), _parts(given)
    if ours is None or theirs is None:
        return saved is given or bool(np.array_equal(saved, given))
    is_alike = type(saved) is type(given) or not dataclasses.is_dataclass(saved)
    return is_alike and len(ours) == len(theirs) and all(map(_agree, ours, theirs))


def _lacks_code(thing: Any) -> bool:
    return isinstance(thing, LeftOut) or any(map(_lacks_code, _parts(thing) or ()))


def _parts(thing: Any) -> list[Any] | None:
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        return [getattr(thing, field.name) for field in dataclasses.fields(thing)]
    if isinstance(thing, dict):
        return list(thing.values())
    return list(thing) if isinstance(thing, tuple | list) else None


def with_code(policy: Any, given: Code) -> Any:
    """A loaded policy with its features and mask back, as far as they are to be had."""
    if isinstance(policy, MaskedPolicy) and _lacks_code(policy.mask):
        policy.mask = given.action_mask
    if not isinstance(policy, ObservationPolicy):
        return policy
    features, mask = policy.lens.features, policy.lens.action_mask
    if _lacks_code(features) and given.representation is not None:
        features = given.representation.features
    if _lacks_code(mask) and given.action_mask is not None:
        mask = given.action_mask
    lens = dataclasses.replace(policy.lens, features=features, action_mask=mask)
    if isinstance(policy, SimulatorPolicy) and not _lacks_code(lens):
        return dataclasses.replace(policy, lens=lens, compiled_lens=lens.compile(policy.example))
    return ObservationPolicy(lens, policy.judge, policy.first_action, actions=policy.actions)


class _Shelved(Task):
    """The task of a run that was loaded without its code. It can be looked at, but not go on."""

    def __init__(self, saved: SavedRun, code: Code, lacking: list[str]) -> None:
        self.saved, self.lacking = saved, lacking
        self.problem, self.discount = code.problem, saved.discount
        self.representation = code.representation or Discrete()
        self.options = {**code._asdict(), "discount": saved.discount}
        self.may_have_model = isinstance(code.problem, MDP)

    @property
    def step_limit(self) -> int:
        return self.saved.step_limit

    @property
    def has_score(self) -> bool:
        return self.saved.has_score

    def labelled(self, rows: Pairs) -> Pairs:
        return self.saved.labelled

    def policy(self, rows: Pairs, judge: Any) -> Any:
        return self.saved.policy

    def model(self) -> MDP | None:
        return self.problem if self.may_have_model else None

    def starting_at(self, start: Any) -> Task:
        raise self._refusal()

    def begin(self, luck: Any) -> NoReturn:
        raise self._refusal()

    def _refusal(self) -> SettingError:
        keywords = ", ".join(f"{name}=..." for name in self.lacking)
        return SettingError(
            f"code is never saved; to go on with this run, pass it again: bm.load(path, {keywords})"
        )
