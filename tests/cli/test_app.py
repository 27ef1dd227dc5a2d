import subprocess
import sys
from pathlib import Path

import pytest

BAD = {
    "solve eggdrops": "did you mean egg-drop?",
    "solve egg-drop --set flors=3": "did you mean floors?",
    "solve egg-drop --set floors": "NAME=VALUE",
    "solve egg-drop --set floors=ten": "floors must be a whole number",
    "solve egg-drop --set floors=3 --set floors=4": "twice",
    "solve egg-drop --set floors=1e9": "limit",
    "solve egg-drop --discount nan": "--discount must be",
    "solve egg-drop --method guess": "method must be one of",
    "solve egg-drop --plot eggs.doc": ".png",
    "solve egg-drop --report nowhere/eggs.html": "no folder",
    "solve egg-drop --report .": "is a folder",
    "solve egg-drop --save a.csv --out a.csv": "overwrite",
    "solve machine.csv": "--discount",
    "solve machine.csv --discount 0.9 --out machine.csv": "overwrite",
    "solve missing.csv": "no file",
    "solve .": "folder",
    "solve junk.bin": "not saved by bellmark",
    "solve gym:Nothing-v0": "Nothing",
    "solve cart-pole": "can only be played",
    "solve broken.py:model": "broken.py, line 2: ZeroDivisionError",
    "solve quitter.py:model": "SystemExit",
    "solve plain.py:three": "not an MDP",
    "solve plain.py": "it has three",
    "solve missing.py:model": "No such file",
    "learn egg-drop --steps 1.5": "whole number",
    "learn egg-drop --steps 0": "steps must be",
    "learn egg-drop --learner sarza": "did you mean Sarsa?",
    "learn egg-drop --learner sarsa(": "cannot read --learner",
    "learn egg-drop --learner sarsa(alpha=1)": "no setting 'alpha'",
    "learn egg-drop --set step_size=0.1": "--learner",
    "sweep forest --learner sarsa --vary colour=1,2": "no setting 'colour'",
    "sweep forest --seeds 0": "--seeds",
    "play egg-drop": "only Swingy Monkey",
}


@pytest.mark.parametrize(("line", "complaint"), BAD.items())
def test_bad_input_exits_with_2_and_names_the_cause(bellmark, machine, line, complaint):
    Path("junk.bin").write_bytes(bytes(range(256)))
    Path("broken.py").write_text("\nmodel = 1 / 0")
    Path("quitter.py").write_text("raise SystemExit(0)")
    Path("plain.py").write_text("three = 3")
    result = bellmark(line, "--json", code=2)
    assert complaint in " ".join(result.stderr.replace("│", " ").split())
    assert not result.stdout


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bellmark", "learn", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "numpy", "polars", "matplotlib"}


def test_the_list_holds_problems_and_learners_with_their_settings(bellmark, answer):
    listed = answer("list")
    assert listed["problems"]["egg-drop"]["settings"]["floors"] == 25
    assert "trace_decay" in listed["learners"]["Sarsa"]["settings"]
    assert "floors=25" in bellmark("list").stdout


@pytest.mark.compiled
def test_files_are_written_even_if_nobody_reads_the_output(tmp_path):
    command = [sys.executable, "-m", "bellmark", "solve", "forest", "--out", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert (tmp_path / "out.csv").exists()
