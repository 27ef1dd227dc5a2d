import json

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
