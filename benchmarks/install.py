"""Install bellmark as its users do, outside the checkout, and run the main job there.

``python -m benchmarks.install PYTHON ...`` checks each of those interpreters, in a new virtual
environment. It needs pip's index and a POSIX system. The git install takes the last commit.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import show

CHECKOUT = Path(__file__).parents[1]
NOBODY = 65534  # Root can write anywhere, so it hands the read-only check to this user.
# Between them, these use every dependency and extra.
QUICK_TESTS = "base cli display estimation export formats storage models exact/test_solving.py "
QUICK_TESTS += "learning/test_environments.py learning/test_runs.py studies"


class Site:
    """A virtual environment with a home of its own, so that no cache is shared with another."""

    def __init__(self, python, folder):
        self.folder, self.venv = folder, folder / "venv"
        subprocess.run([python, "-m", "venv", self.venv], check=True)
        ignored = "PYTHON", "NUMBA_", "XDG_CACHE", "MPL"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(ignored)}

    def run(self, program, *arguments, status=0, home=None, user=None):
        done = subprocess.run(
            [self.venv / "bin" / program, *arguments],
            cwd=home or self.folder,
            env=self.environment | ({"HOME": str(home)} if home else {}),
            user=user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def install(self, source):
        self.run("pip", "uninstall", "--yes", "bellmark")
        self.run("pip", "install", "--no-compile", source)

    def new_home(self):
        home = Path(tempfile.mkdtemp(dir=self.folder))
        home.chmod(0o777)
        return home

    def main_job(self, user=None, has_home=True):
        report = (home := self.new_home()) / "eggs.html"
        job = "learn", "egg-drop", "--steps", "1e5", "--seed", "0", "--report", report
        self.run("bellmark", *job, home=home if has_home else self.venv, user=user)
        assert "</html>" in report.read_text("utf-8")

    def forget_kernels(self):
        kernels = list(self.venv.rglob("*.nbc"))
        assert kernels, "nothing was cached beside the package"
        for kernel in kernels:
            kernel.unlink()


def from_a_wheel(site):
    site.run("pip", "wheel", "--no-deps", "--wheel-dir", site.folder, CHECKOUT)
    site.install(*site.folder.glob("bellmark-*.whl"))
    site.main_job()


def from_a_git_url(site):
    site.forget_kernels()
    site.install(f"git+{CHECKOUT.as_uri()}")
    site.main_job()


def four_first_runs_at_once(site):
    site.forget_kernels()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: site.main_job(), range(4)))
    site.main_job()  # On what they left in the cache.


def read_only(site):
    site.forget_kernels()
    user = NOBODY if os.getuid() == 0 else None
    try:
        site.run("python", "--version", user=user)
    except PermissionError:
        return "skipped: only root may run this Python"
    subprocess.run(["chmod", "-R", "a-w", site.venv], check=True)
    try:
        site.main_job(user)
        site.main_job(user, has_home=False)
    finally:
        subprocess.run(["chmod", "-R", "u+w", site.venv], check=True)
    assert not list(site.venv.rglob("*.nbc"))
    return None


def missing_extras(site):
    workbook = "solve", "forest", "--out", "policy.xlsx"
    tuning = "import bellmark as bm; forest, space = bm.problems.forest(), {'ties': ['first']}\n"
    tuning += "bm.tune(forest, bm.Sarsa(), space, steps=9)"
    cluster = "sweep", "forest", "--scheduler", (site.folder / "none").as_uri()
    messages = {
        "play": site.run("bellmark", "play", "swingy-monkey", status=2),
        "dask": site.run("bellmark", *cluster, status=2),
        "tune": site.run("python", "-c", tuning, status=1),
        "xlsx": site.run("bellmark", *workbook, status=2),
    }
    for extra, message in messages.items():
        advice = re.search(r'pip install ".*"', message)
        assert advice, message
        assert f"bellmark[{extra}] @ git+file://localhost{CHECKOUT}" in advice[0], message
    site.run(*shlex.split(advice[0]))
    site.run("bellmark", *workbook)


def lowest_versions(site):
    """Hold every dependency and extra at its lower bound, so this must be the last check."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    oldest = project["requires-python"].removeprefix(">=")
    if not site.run("python", "--version").startswith(f"Python {oldest}."):
        return f"skipped: the oldest releases need Python {oldest}"
    groups = project["dependencies"], *project["optional-dependencies"].values()
    pins = [needed.replace(">=", "==") for group in groups for needed in group]
    site.run("pip", "install", "--no-compile", *pins, "pandas", "pytest")
    site.main_job()
    site.environment["NUMBA_DISABLE_JIT"] = "1"
    tests = [CHECKOUT / "tests" / name for name in QUICK_TESTS.split()]
    # Old releases of one library call what another has since deprecated.
    site.run("pytest", "-q", "-p", "no:cacheprovider", "-W", "ignore::DeprecationWarning", *tests)
    return None


def main(quick: bool, pythons=(sys.executable,)) -> None:
    checks = [from_a_wheel, from_a_git_url, four_first_runs_at_once, read_only]
    checks += [missing_extras, lowest_versions]
    for python in pythons:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            site, rows = Site(python, Path(folder)), []
            for check in checks[:1] if quick else checks:
                began = time.perf_counter()
                outcome = check(site) or "passed"
                seconds = f"{time.perf_counter() - began:.0f}"
                rows.append((check.__name__.replace("_", " "), outcome, seconds))
            show(site.run("python", "--version").strip(), ["check", "outcome", "seconds"], rows)


if __name__ == "__main__":
    main(quick=False, pythons=sys.argv[1:] or [sys.executable])
