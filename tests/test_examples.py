import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
CASES = [
    ("cliff_walk", "cliff-walk", "Expected SARSA"),
    ("textbook", "textbook", "Dyna-Q+"),
    ("egg_drop", "egg-drop", "risking the last egg pays below 5.800"),
    ("lawn_darts", "lawn-darts", "0.9178185"),
    ("swingy_monkey", "swingy-monkey-study", "| network"),
]


@pytest.mark.compiled
@pytest.mark.parametrize(("name", "page", "printed"), CASES)
def test_an_example_draws_the_pictures_of_its_page(
    name, page, printed, tmp_path, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out
    text = (EXAMPLES.parent / "docs" / f"{page}.md").read_text(encoding="utf-8")
    assert {path.name for path in tmp_path.iterdir()} == set(re.findall(r"pictures/(.+)\)", text))
