"""Seeded mutations of the files that bellmark reads. Each must give a sound result or a ModelError.

Run it with NUMBA_BOUNDSCHECK=1, so that an index that strays in a kernel is an exception.
"""

import collections
import csv
import io
import json
import random
import re
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np

import bellmark as bm
from benchmarks.measure import show

SCRAPS = [
    *(bytes([byte]) for byte in b",;\t|\"'\n\r\0 -.%/()$e019\xff\xc3"),
    *(b"nan", b"inf", b"1e999", b"1/0", b"9" * 30, b"\xef\xbb\xbf", b"\xff\xfe", b"((((", b"state"),
]
ODD_VALUES = None, True, -1, 0, 1, 2, 10**6, 2**70, 0.5, "x", [], {}
GRID = {"low": (-2.4, -3, -0.21, -3.5), "high": (2.4, 3, 0.21, 3.5)}


def damaged(data, rng):
    """A few bytes changed, added, repeated or lost."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(data) + 1)
        insert = rng.choice([rng.choice(SCRAPS), rng.randbytes(1), b"", data[at : at + 20]])
        data = data[:at] + insert + data[at + rng.choice([0, 1, len(insert), len(insert), 30]) :]
    return data


def repacked(change):
    """Change one member of a zip and give it a right checksum, as an editor would."""

    def mutate(data, rng):
        with (
            zipfile.ZipFile(io.BytesIO(data)) as old,
            zipfile.ZipFile(out := io.BytesIO(), "w") as new,
        ):
            names = old.namelist()
            chief = [name for name in names if re.search(r"sheet1\.xml$|\.json$", name)]
            victim = rng.choice(rng.choice([names, names, chief]))
            for name in names:
                new.writestr(
                    name, change(old.read(name), rng) if name == victim else old.read(name)
                )
        return out.getvalue()

    return mutate


def forged(data, rng):
    """One number or link of a saved file's manifest or array, changed to a well-formed other."""
    if data.startswith(b"{"):
        nodes = (manifest := json.loads(data))["contents"]
        node = rng.choice(nodes)
        parts = node[-1] if isinstance(node[-1], dict) and node[-1] else node
        key = rng.choice(list(parts) if isinstance(parts, dict) else range(len(parts)))
        parts[key] = rng.choice([rng.choice(ODD_VALUES), [rng.randrange(len(nodes))]])
        return json.dumps(manifest).encode()
    array = np.load(io.BytesIO(data))
    if array.size and rng.random() < 0.8:
        at = rng.randrange(min(array.size, rng.choice([30, 10**9])))
        with np.errstate(all="ignore"):
            array.flat[at] = np.array(rng.choice([-1, 0, 1, 2, 7, 10**9])).astype(array.dtype)
    else:
        array = rng.choice([array.ravel()[1:], array[..., None], np.zeros(array.shape, np.int8)])
    np.save(out := io.BytesIO(), array)
    return out.getvalue()


def check_model(mdp):
    rows, rewards, _, _ = mdp.to_pairs()
    assert np.allclose(rows.sum(axis=1), 1)
    assert np.isfinite(rewards).all()


def read_table(path):
    check_model(mdp := bm.read_model(path, discount=0.9))
    text = path.read_bytes().decode("latin-1")
    if re.fullmatch(
        r"state,action,next_state,probability,reward\n((\d,){3}[01]\.\d+,-?\d\.\d\n)+", text
    ):
        expected = collections.Counter()  # It is still plain, so the standard library can judge.
        for *step, chance, reward in list(csv.reader(io.StringIO(text)))[1:]:
            expected[*map(int, step), float(reward)] += float(chance)
        for (state, action, after, reward), chance in expected.items():
            found = [p for p, *rest in mdp.outcomes(state, action) if rest == [after, reward]]
            assert abs(sum(found) - chance) < 1e-4


def use_saved(path):
    thing = bm.load(path)
    if isinstance(thing, bm.MDP):
        check_model(thing)
    elif isinstance(thing, bm.Solution):
        repr((thing, thing.q, thing.to_frame()))
    elif isinstance(thing, bm.Run):
        repr((thing.history, thing.returns, thing.grade))
        if thing.lacking:
            return
        longer = thing.resume(steps=200)
        repr((longer.history, longer.returns, longer.policy))
    elif hasattr(thing, "q"):
        thing((9, 9, 9, 9))


def subjects(learners):
    """For each kind of file: its name, what writes it, how it is mutated, and what reads it."""
    mdp, cart = bm.problems.egg_drop(floors=5), bm.problems.cart_pole()
    rng, best = np.random.default_rng(0), bm.solve(mdp)
    plain = bm.MDP.from_arrays(
        np.full((4, 2, 4), 0.25), rng.integers(-9, 9, (4, 2)), layout="sas", discount=0.9
    )
    typed = (
        "State;Action;Next state;Prob;Reward\r\nneu;run;neu;75%;1.200,5\r\nneu;run;é;1/4;(40)\r\n"
    )
    log = "episode,s,a,r,sp,done\n" + "1,a,go,1,b,false\n1,b,go,-2.5,,true\n2,a,stay,0,a,0\n" * 3

    yield "plain.csv", plain.save, damaged, read_table
    for encoding in "utf-8-sig", "utf-16", "cp1252":
        yield (
            f"{encoding}.csv",
            lambda path, e=encoding: path.write_bytes(typed.encode(e)),
            damaged,
            read_table,
        )
    for name in "tuples.tsv", "model.parquet", "model.xlsx":
        yield name, mdp.save, damaged, read_table
    yield "edited.xlsx", mdp.save, repacked(damaged), read_table
    yield (
        "log.csv",
        lambda path: path.write_text(log),
        damaged,
        lambda path: check_model(bm.estimate(path, discount=0.9)),
    )
    for name, policy in ("policy.csv", best), ("plan.csv", bm.solve(mdp, horizon=2)):
        yield name, policy.save, damaged, lambda path: bm.read_policy(path, mdp)
    yield "bytes.bellmark", best.save, damaged, use_saved

    saved = {"model": mdp, "solution": best}
    for learner in learners:
        if isinstance(learner, bm.Learner):
            saved[type(learner).__name__] = bm.learn(mdp, learner, steps=101, seed=0)
        else:
            run = bm.learn(cart, bm.QLearning(), representation=learner, steps=101, seed=0)
            name = type(learner).__name__
            saved |= {name: run, f"{name}-policy": run.policy}
    for name, thing in saved.items():
        yield f"{name}.bellmark", thing.save, repacked(forged), use_saved


def fuzz(path, write, mutate, read, seeds):
    """How many mutations were read and how many refused, and the faults by seed."""
    write(path)
    read(path)
    whole, counts, faults = path.read_bytes(), collections.Counter(), {}
    for seed in seeds:
        path.write_bytes(mutate(whole, random.Random(seed)))
        try:
            with warnings.catch_warnings(action="ignore"):
                read(path)
            counts["read"] += 1
        except bm.ModelError:
            counts["refused"] += 1
        except KeyboardInterrupt:
            raise
        except BaseException as fault:  # A panic in Polars is no Exception.
            faults[seed] = fault
    return counts, faults


def main(quick: bool) -> None:
    learners = [
        *(bm.Planner(), bm.Sarsa(trace_decay=0.9), bm.DynaQ(), bm.PrioritisedSweeping()),
        *(bm.MonteCarlo(), bm.DoubleQLearning(), bm.TDPrediction(trace_decay=0.5)),
        *(bm.Grid(3, **GRID), bm.Tiles(2, 2, **GRID), bm.Network(4, replay=50, batch=2)),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, *subject in subjects(learners):
            counts, faults = fuzz(Path(folder, name), *subject, range(100 if quick else 1000))
            rows.append((name, counts["read"], counts["refused"], list(faults) or "none"))
    show("Mutated files", ["file", "read", "refused", "faults, by seed"], rows)
    if any(row[-1] != "none" for row in rows):
        raise SystemExit(1)
