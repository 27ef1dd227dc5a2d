"""Save and load models, policies and results."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bellmark.base.errors import CompileError, ModelError, SettingError
from bellmark.formats.catalogue import TABLES
from bellmark.learning.agents.agent import Agent
from bellmark.learning.learner import Learner
from bellmark.learning.representations.representation import Representation
from bellmark.learning.run import Run
from bellmark.models.conveniences import Saveable
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.problem import Source
from bellmark.storage import container, graph, schema
from bellmark.storage.left_out import MismatchError
from bellmark.storage.resuming import Code, with_code
from bellmark.storage.version_1.upgrading import upgraded


def save(thing: Saveable | Mapping[Label, Any], path: str | os.PathLike[str]) -> None:
    """Save a model, a policy or a result for `load`. An old file stays whole until the new is.

    Args:
        thing: A model, a policy, a dict of actions, a table of values, or any result. A run is
            graded first, so that its file holds the grades.
        path: The file. One that ends in .csv, .tsv, .parquet or .xlsx gets a table instead; see
            `write_table`.

    Raises:
        ModelError: If a label is not a number, a string, None or a nested tuple of those.

    Examples:
        >>> bm.save(bm.problems.forest(), "forest.bellmark")
        >>> len(bm.load("forest.bellmark").states)
        3
    """
    write(thing, path, derive=True)


def write(thing: Any, path: str | os.PathLike[str], *, derive: bool) -> None:
    """Without `derive`, what has not been computed yet, such as a grade, waits until it is read."""
    if Path(path).suffix.lower() in TABLES:
        from bellmark.formats.writing.tables import write_table

        return write_table(thing, path)
    if not isinstance(thing, Saveable | Mapping):
        kind = type(thing).__name__
        raise SettingError(f"save takes a model, a policy or a result, not a {kind}")
    data = schema.describe(thing, is_lenient=isinstance(thing, Run), derive=derive)
    return container.write(path, *graph.pack(data))


def check_labels(pairs: Pairs) -> None:
    """Raise what saving anything with these states and actions would."""
    schema.describe(pairs)


def load(
    path: str | os.PathLike[str],
    problem: "Source | None" = None,
    learner: Learner | Agent | None = None,
    *,
    representation: Representation | None = None,
    action_mask: Callable[[Any], Any] | None = None,
) -> Saveable | Mapping[Any, Any]:
    """Load what `save` wrote. Nothing in the file is run.

    Code is never saved. A run that used yours can be inspected as it is; to resume it, pass the
    parts that hold code again, as you passed them to `learn`.

    Args:
        path: The file.
        problem: Your simulator or Gymnasium environment.
        learner: Your `Agent`, as you made it, or a learner with your own rule or schedule.
        representation: One with your own features.
        action_mask: Your mask.

    Returns:
        What was saved: a model, a policy or a result.

    Raises:
        ModelError: If the file is missing, damaged or not bellmark's.
        SettingError: If a part that is passed again has other settings than the run's.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=100, seed=0)
        >>> run.save("run.bellmark")
        >>> bm.load("run.bellmark").resume(steps=50).steps
        150
    """
    code = Code(problem, learner, representation, action_mask)
    try:
        version, entries, arrays = container.read(Path(path).expanduser())
        data = graph.unpack(entries, arrays)
        data = upgraded(data) if version == 1 else data
        thing = graph.replace_nodes(data, lambda node: with_code(schema.build(node), code))
        if not isinstance(thing, Saveable | Mapping):
            raise ValueError("it holds no model, policy or result")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None
    except (container.ForeignFileError, MismatchError, CompileError):
        raise
    except Exception as error:  # Damage can show in the zip, the JSON, an array or any class.
        raise ModelError(f"{path} is damaged or cut short: {error}") from None
    return thing
