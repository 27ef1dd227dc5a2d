import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bellmark.cli.app import app


@pytest.fixture
def bellmark(tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BELLMARK_TRACEBACK", raising=False)

    def run(line, *more, code=0):
        result = CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def answer(bellmark):
    return lambda line, *more: json.loads(bellmark(line, *more, "--json").stdout)


@pytest.fixture
def machine(bellmark):
    """At discount 0.5, running a new machine and mending a worn one is worth 8 when new."""
    Path("machine.csv").write_text(
        "state,action,next_state,probability,reward\n"
        "new,run,worn,1,6\nworn,run,worn,1,0\nworn,mend,new,1,0\n"
    )
