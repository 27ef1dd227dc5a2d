"""How long the command line takes to answer, beside importing Numba."""

import os
import subprocess
import sys
import tempfile

from benchmarks.measure import show, side_by_side


def main(quick: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments, is_first=False):
            def job():
                cache = tempfile.mkdtemp(dir=folder) if is_first else folder
                environment = os.environ | {"NUMBA_CACHE_DIR": cache}
                command = [sys.executable, *arguments]
                subprocess.run(command, env=environment, capture_output=True, check=True)

            return job

        darts = "-m", "bellmark", "solve", "lawn-darts"
        jobs = {
            'python -c "import numba"': python("-c", "import numba"),
            "bellmark --help": python("-m", "bellmark", "--help"),
            "bellmark solve lawn-darts": python(*darts),
            "the same with nothing compiled yet": python(*darts, is_first=True),
        }
        seconds = side_by_side(*jobs.values(), repeats=3 if quick else 7)
    rows = [
        (job, f"{s:.2f}", f"{s / seconds[0]:.1f}x") for job, s in zip(jobs, seconds, strict=True)
    ]
    show("Start-up", ["command", "seconds", "of importing Numba"], rows)
