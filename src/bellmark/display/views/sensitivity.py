"""What was found by varying one argument."""

from collections.abc import Iterator

from bellmark.display import words
from bellmark.display.views.description import Description, Panel, TextTable
from bellmark.evaluation.sensitivity import Sensitivity

MOST_NAMED = 4


def describe(found: Sensitivity, rows: int) -> Description:
    terms, argument, changes = found.terms, words.column(found.name), found.changes
    problem, quantity = terms.source or "a model", words.quantity(terms)
    description = Description(f"Varying {argument}", assumptions=found.assumptions)
    low, high = (words.figure(end, 7) for end in found.points[[0, -1]])
    places = list(dict.fromkeys(words.figure(change.at, 6) for change in changes))
    where = words.joined(places) if len(places) <= MOST_NAMED else f"{len(places):,} points"
    verdict = f"the best {terms.action} changes at {where}" if places else "no best action changes"
    description.headline = f"As {argument} goes from {low} to {high}, {verdict}."
    for end, value in (low, found.values[0]), (high, found.values[-1]):
        optimum = words.figure(words.shown(terms, value), 7)
        description.add(f"optimal {quantity}", optimum, f"with {argument} at {end}")
    states = words.count(len({change.state for change in changes}), "state")
    description.add("switches", f"{len(changes):,}", f"in {states}")
    cells = [
        [
            words.figure(at, 6),
            words.state(terms, state),
            *(words.action(terms, action) for action in actions),
            words.figure(words.shown(terms, value), 7),
        ]
        for at, state, *actions, value in changes[:rows]
    ]
    header = [argument, words.state_heading(terms), "best below", "best above", quantity]
    remark = f"The first {rows:,} of {len(changes):,}." * (rows < len(changes))
    description.tables = [TextTable("Switches", header, cells, 4, remark)] * bool(cells)
    description.settings = {"problem": problem, "criterion": found.criterion}
    description.settings["solves"] = f"{found.solves:,}"
    description.data = {
        "name": found.name,
        "points": found.points.tolist(),
        "values": found.values.tolist(),
        "switches": [change._asdict() for change in changes],
    }
    return description


def panels(found: Sensitivity) -> Iterator[Panel]:
    from bellmark.display.plots import switches

    yield switches.optima, "From the start, with the best policy for each value."
    if found.changes:
        yield switches.actions, "Only states whose best action changes are shown."
