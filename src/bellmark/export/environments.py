"""The ways to an environment: from a problem, or by a built-in problem's name."""

import inspect
from typing import Any

import gymnasium
from gymnasium.envs.registration import WrapperSpec
from gymnasium.wrappers import TimeLimit

from bellmark import problems
from bellmark.models.gymnasium.exporting import ProblemEnv
from bellmark.models.mdp import MDP
from bellmark.models.problem import as_problem
from bellmark.models.simulator import Simulator


def to_gymnasium(problem: MDP | Simulator, *, render_mode: str | None = None) -> ProblemEnv:
    """Any problem as a Gymnasium environment, truncated at the problem's step limit.

    Actions are numbers, and ``env.actions`` lists their labels. A simulator is observed as an
    array. An MDP is observed as a position in ``env.states``, and its `info` holds the `state`'s
    label and an `action_mask`.

    Args:
        problem: A model or a simulator.
        render_mode: With "ansi", `render` gives the state as text.

    Returns:
        A ``gymnasium.Env``.

    Examples:
        >>> env = bm.to_gymnasium(bm.problems.egg_drop(floors=5))
        >>> env.reset(seed=0)[1]["state"]
        (2, 5)
    """
    return as_problem(problem).exported(render_mode)


def register_built_in_problems() -> None:
    """Let ``gymnasium.make("bellmark/EggDrop-v0", floors=100)`` and the like work."""
    for name in vars(problems)["__all__"]:
        gymnasium.register(
            f"bellmark/{name.title().replace('_', '')}-v0",
            f"{__name__}:_built_in",
            max_episode_steps=_usual_limit(name),
            additional_wrappers=(WrapperSpec("StepLimit", f"{__name__}:_with_step_limit", {}),),
            kwargs={"problem": name},
        )


def _usual_limit(problem: str) -> int | None:
    parameter = inspect.signature(getattr(problems, problem)).parameters.get("step_limit")
    return parameter.default if parameter else None


def _built_in(problem: str, render_mode: str | None = None, **parameters: Any) -> ProblemEnv:
    made = getattr(problems, problem)(**parameters)
    return as_problem(made).exported(render_mode, truncates="step_limit" in parameters)


vars(_built_in)["metadata"] = ProblemEnv.metadata  # Where `gymnasium.make` finds the render modes.


def _with_step_limit(env: Any) -> Any:
    """Let the problem's keyword `step_limit` replace the registered limit."""
    keywords = env.unwrapped.spec.kwargs
    is_usual = env.spec.max_episode_steps == _usual_limit(keywords["problem"])
    if not ("step_limit" in keywords and isinstance(env, TimeLimit) and is_usual):
        return env
    limit = keywords["step_limit"]
    return TimeLimit(env.env, int(limit)) if limit else env.env
