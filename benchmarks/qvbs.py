"""Time models of the Quantitative Verification Benchmark Set beside Storm's sound methods.

Run ``python -m benchmarks.qvbs FOLDER``, where FOLDER holds a folder for each model, as
``benchmarks/mdp`` and ``benchmarks/dtmc`` of github.com/ahartmanns/qcomp do. It needs stormpy.
"""

import argparse
import json
import math
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import stormpy

import bellmark as bm
from benchmarks.measure import show

PRECISION = 1e-6  # Relative. Storm is asked for this, and bellmark keeps its default of 1e-9.
PATIENCE = 30  # Seconds for one of Storm's methods.
METHODS = "TOPOLOGICAL", "OPTIMISTIC_VALUE_ITERATION", "INTERVAL_ITERATION"
CACHE = Path(tempfile.gettempdir()) / "bellmark-qvbs"


class Case(NamedTuple):
    file: str
    constants: str
    property: str

    def __str__(self):
        return f"{Path(self.file).stem} {self.property}"


CASES = [
    Case("consensus.4.prism", "K=4", "disagree"),
    Case("consensus.4.prism", "K=4", "steps_min"),
    Case("consensus.6.prism", "K=2", "c2"),
    Case("consensus.6.prism", "K=2", "steps_max"),
    Case("echoring.jani", "ITERATIONS=2", "MaxOffline1"),
    Case("eajs.4.prism", "energy_capacity=200,B=9", "ExpUtil"),
    Case("elevators.b-11-9.jani", "", "goal"),
    Case("firewire_dl.prism", "delay=36,deadline=800", "deadline"),
    Case("ij.20.prism", "", "stable"),
    Case("pnueli-zuck.5.prism", "", "live"),
    Case("resource-gathering.pm", "B=1300,GOLD_TO_COLLECT=100,GEM_TO_COLLECT=100", "expsteps"),
    Case("wlan.5.prism", "COL=0", "cost_min"),
    Case("wlan.5.prism", "COL=0", "time_max"),
    Case("haddad-monmege.pm", "N=100,p=0.7", "target"),
]


def main(folder, names, repeats):
    rows, ratios, wrong = [], [], []
    for case in CASES:
        if names and not any(name in str(case) for name in names):
            continue
        path = next(folder.rglob(case.file))
        entry = catalogue_entry(path)
        reference = reference_value(entry, case)
        model, query = built(path, entry, case)
        states, value, bound, ours = solved(exported(model, case), str(query), repeats)
        theirs, method = storms_best(model, query, reference, repeats)
        if not max(abs(value - reference), bound) <= PRECISION * reference:
            wrong.append(str(case))
        if method:
            ratios.append(theirs / ours)
        name = method.partition("_")[0].lower()
        storm = [f"{theirs:.3g}", name, f"{theirs / ours:.1f}"] if method else ["none", "", ""]
        figures = f"{states:,}", f"{value:.9g}", f"{bound / value:.0e}", f"{ours:.3g}"
        rows.append([case, *figures, *storm])
    header = "Model", "States", "Value", "Bound", "bellmark", "Storm", "Method", "Ratio"
    show("Processor seconds to solve", header, rows)
    if ratios:
        print(f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")
    if wrong:
        raise SystemExit(f"not the reference value: {', '.join(wrong)}")


def catalogue_entry(path):
    files = json.loads(path.with_name("index.json").read_text(encoding="utf-8-sig"))["files"]
    return next(each for each in files if path.name in (each["file"], *each["original-file"]))


def reference_value(entry, case):
    for instance in entry["open-parameter-values"]:
        given = {f"{each['name']}={each['value']}" for each in instance.get("values", [])}
        if given <= set(case.constants.split(",")):
            value = next(r["value"] for r in instance["results"] if r["property"] == case.property)
            return value["approx"] if isinstance(value, dict) else value
    raise LookupError(f"{case} has no reference value")


def built(path, entry, case):
    if path.suffix == ".jani":
        program, queries = stormpy.parse_jani_model(path, property_filter={case.property})
    else:
        program = stormpy.parse_prism_program(path)
        text = path.with_name(entry["original-file"][1]).read_text()
        queries = stormpy.parse_properties(text, program, property_filter={case.property})
    if case.constants:
        program, queries = stormpy.instantiate_constants(program, case.constants, queries)
    return stormpy.build_model(program, queries), queries[0].get_raw_formula()


def exported(model, case):
    CACHE.mkdir(exist_ok=True)
    if not (path := CACHE / f"{case}.umb").exists():
        stormpy.io.export_to_umb(model, draft := path.with_suffix(".part"))
        draft.rename(path)
    return path


def question(path, query):
    """A model and keywords for a query such as ``Pmax=? [F "a" & !"b"]``. Costs are negated."""
    operator, goal = query[:-1].split("=? [F ")
    costs = operator.split('"')[1] if operator.startswith("R") else 1
    mdp = bm.read_model(path, discount=1, costs=costs)
    if goal in mdp.sets:  # Storm names a set by its expression.
        target = mdp.sets[goal]
    else:
        target = mdp.sets[goal.split('"')[1]]
        for term in goal.split("&")[1:]:
            other = mdp.sets[term.split('"')[1]]
            target = target - other if "!" in term else target & other
    if operator.startswith("P"):
        return mdp, {"criterion": "reach", "target": target, "minimise": operator == "Pmin"}
    return mdp, {"target": target, "minimise": operator.endswith("max")}


def solved(path, query, repeats):
    mdp, keywords = question(path, query)
    best = bm.solve(mdp, **keywords)  # This compiles.
    seconds = min(timed(bm.solve, mdp, **keywords)[0] for _ in range(repeats))
    return len(mdp.states), abs(best.value), best.interval.high - best.value, seconds


def storms_best(model, query, reference, repeats):
    """The least seconds of a method that is right. Each runs in a process that can be stopped."""
    best, context = (math.inf, ""), multiprocessing.get_context("fork")
    for turn in range(len(METHODS) + repeats - 1):
        if not (method := METHODS[turn] if turn < len(METHODS) else best[1]):
            break
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=check, args=(model, query, method, sender))
        worker.start()
        if receiver.poll(min(PATIENCE, 1 + 3 * best[0])):
            seconds, value = receiver.recv()
            if abs(value - reference) <= 2 * PRECISION * reference:
                best = min(best, (seconds, method))
        worker.kill()
        worker.join()
    return best


def check(model, query, method, sender):
    environment = stormpy.environments.sound()
    solver = environment.solver().min_max()
    solver.method = getattr(stormpy.environments.MinMaxMethod, method)
    solver.precision, solver.relative_termination_criterion = stormpy.Rational(PRECISION), True
    seconds, result = timed(stormpy.model_checking, model, query, environment=environment)
    sender.send((seconds, result.get_value(model.initial_states[0])))


def timed(function, *arguments, **keywords):
    began = time.process_time()
    result = function(*arguments, **keywords)
    return time.process_time() - began, result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.qvbs", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the cases that hold these")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the least of these")
    main(**vars(parser.parse_args()))
