"""A model's size and some of its rows, or a simulator's settings."""

from typing import TYPE_CHECKING, cast

import numpy as np

from bellmark.display import words
from bellmark.display.views.description import Description, TextTable
from bellmark.display.views.listing import abridged, as_table
from bellmark.models.mdp import MDP, EnumeratedMDP
from bellmark.models.simulator import Simulator

if TYPE_CHECKING:
    from bellmark.estimation.model import Estimate

MOST_OUTCOMES, MOST_SETS = 3, 6


def describe_model(mdp: MDP, rows: int) -> Description:
    kind = "An estimated model" if mdp.is_estimated else "A model"
    title = f"{kind}: {words.label(mdp.terms.source, 200)}" if mdp.terms.source else kind
    description = Description(title, assumptions=mdp.assumptions, tables=[_pairs(mdp, rows)])
    ending = int(np.count_nonzero(mdp.pairs.terminal))
    description.add("states", f"{len(mdp.states):,}", f"{ending:,} terminal" * bool(ending))
    description.add("state-action pairs", f"{len(mdp.pairs):,}")
    description.add("transitions", f"{mdp.stored.outcome_count:,}")
    description.add("discount", f"{mdp.discount:.12g}")
    settings = description.settings
    if (starts := int(np.count_nonzero(mdp.start))) == 1:
        settings["start"] = words.state(mdp.terms, mdp.states[int(np.argmax(mdp.start))])
    else:
        settings["start"] = f"one of {starts:,} states"
    if mdp.step_limit:
        settings["step limit"] = f"{mdp.step_limit:,}"
    if mdp.sets:
        settings["sets"] = words.listing(mdp.sets, MOST_SETS)
    if isinstance(mdp, EnumeratedMDP) and mdp.tail_cut:
        settings["tail cut"] = f"{mdp.tail_cut:.1e}"
    if mdp.is_estimated:
        parts = cast("Estimate", mdp).coverage, getattr(mdp, "check", None)
        facts = {name: fact for part in parts if part for name, fact in part.facts().items()}
        description.tables.insert(0, as_table(facts))
    return description


def describe_simulator(simulator: Simulator) -> Description:
    facts = {"actions": words.listing(simulator.action_names), "discount": simulator.discount}
    if simulator.step_limit:
        facts["step limit"] = f"{simulator.step_limit:,}"
    if simulator.terms.state != "state":
        facts["observation"] = words.state_name(simulator.terms)
    name = words.label(simulator.terms.source or simulator.name, 200)
    return Description(f"A simulator: {name}", tables=[as_table(facts)])


def _pairs(mdp: MDP, rows: int) -> TextTable:
    pairs, terms = mdp.pairs, mdp.terms

    def row(pair: int) -> list[str]:
        chances: dict[int, float] = {}
        for chance, at, _ in (outcomes := mdp.stored.of(pair)):
            chances[at] = chances.get(at, 0) + chance
        likeliest = sorted(chances, key=lambda at: -chances[at])[:MOST_OUTCOMES]
        onward = [f"{words.label(mdp.states[at])}: {chances[at]:.3g}" for at in likeliest]
        rest = len(chances) - len(onward)
        reward = sum(chance * paid for chance, _, paid in outcomes)
        return [
            words.state(terms, pairs.state_of(pair)),
            words.action(terms, pairs.action_of(pair)),
            ", ".join(onward + [f"and {rest:,} more"] * (rest > 0)),
            words.figure(words.shown(terms, reward), 7),
        ]

    mean = f"mean {words.quantity(terms, 'reward')}"
    header = [words.state_heading(terms), terms.action, "next state: probability", mean]
    return abridged(header, 3, len(pairs), rows, row)
