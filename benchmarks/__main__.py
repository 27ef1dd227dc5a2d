"""Run the benchmarks, each in a fresh process so that none inherits another's memory."""

import argparse
import subprocess
import sys

NAMES = [
    "building",
    "functions",
    "estimating",
    "solving",
    "applied",
    "questions",
    "scaling",
    "bounds",
    "learning",
    "planner",
    "agents",
    "games",
    "monkey",
    "vectors",
    "startup",
    "sweeps",
    "whole",
    "fuzzing",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default all")
parser.add_argument("--quick", action="store_true", help="smaller inputs and fewer repeats")
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"there is no benchmark {unknown.pop()!r}")

programs = [
    f"from benchmarks.{name} import main; main(quick={options.quick})"
    for name in options.names or NAMES
]
sys.exit(max(subprocess.call([sys.executable, "-c", program]) for program in programs))
