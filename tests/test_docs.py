"""The Python in the docs runs, and their links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

import bellmark as bm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


@pytest.mark.compiled
@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    Path("page.py").write_text(code_of(page), "utf-8")
    assert "bm" in runpy.run_path("page.py")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), anchor


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"`([\w.]+)[`(]", (ROOT / "docs" / "reference.md").read_text("utf-8"))
    public = [
        *bm.__all__,
        *(
            f"{module}.{name}"
            for module in ("plots", "problems")
            for name in dir(getattr(bm, module))
        ),
        *(f"MDP.{name}" for name in dir(bm.MDP) if name.startswith("from_")),
    ]
    assert sorted(set(public) - set(listed)) == []
