"""Save and load models, solutions, policies and runs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bellmark.base.errors import CompileError, ModelError, SettingError
from bellmark.evaluation.budgets import BudgetedSolution
from bellmark.formats.suffixes import TABLES
from bellmark.learning.run import Run
from bellmark.models.conveniences import Saveable
from bellmark.models.pairs import Pairs
from bellmark.storage import container, runs
from bellmark.storage.decoding import decode
from bellmark.storage.encoding import Encoder


def save(thing: Any, path: str | os.PathLike[str]) -> None:
    """Save a model, solution, policy or run for `load`. An old file stays whole until the new is.

    A path that ends in .csv, .tsv, .parquet or .xlsx gets a table instead; see `write_table`.
    """
    if Path(path).suffix.lower() in TABLES:
        from bellmark.formats.writing.tables import write_table

        return write_table(thing, path)
    if not _is_saveable(thing):
        kind = type(thing).__name__
        raise SettingError(f"save takes a model, solution, policy or run, not a {kind}")
    encoder = Encoder(is_lenient=isinstance(thing, Run))
    encoder.part(thing)
    return container.write(path, encoder.nodes, encoder.arrays)


def check_labels(pairs: Pairs) -> None:
    """Raise what saving anything with these states and actions would."""
    Encoder(is_lenient=False).part(pairs)


def load(
    path: str | os.PathLike[str],
    problem: Any = None,
    learner: Any = None,
    *,
    representation: Any = None,
    action_mask: Any = None,
) -> Any:
    """Load what `save` wrote. Nothing in the file is run.

    Code is never saved. A run that used yours can be inspected as it is; to resume it, pass the
    parts that hold code again, as you passed them to `learn`.

    Args:
        path: The file.
        problem: Your simulator or Gymnasium environment.
        learner: A learner with your own rule or schedule.
        representation: One with your own features.
        action_mask: Your mask.
    """
    code = runs.Code(problem, learner, representation, action_mask)
    try:
        thing = runs.revived(decode(*container.read(Path(path).expanduser()), code), code)
        if not _is_saveable(thing):
            raise ValueError("it holds no model, solution, policy or run")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None
    except (container.ForeignFileError, runs.MismatchError, CompileError):
        raise
    except Exception as error:  # Damage can show in the zip, the JSON, an array or any class.
        raise ModelError(f"{path} is damaged or cut short: {error}") from None
    return thing


def _is_saveable(thing: Any) -> bool:
    return isinstance(thing, Saveable | Mapping | BudgetedSolution)
