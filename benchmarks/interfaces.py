"""A user's own model through Python, the command line and pytest, in each language.

Every job has a fresh process and warm caches. The baseline is a script that builds the model and
samples it with that language's own sampler. It needs the extras bambi, stan and numpyro.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import runner
from benchmarks.languages import LANGUAGES
from benchmarks.runner import BAYESTWIN, seconds

SIZES = ((20, 1000), (200, 1000), (20, 10_000))  # groups, and draws in a chain
FILES = {
    "own.py": """
from benchmarks.languages import LANGUAGES
model, sample = LANGUAGES[{language!r}]({groups})
""",
    "by_hand.py": """
from own import sample
sample({draws})
""",
    "checked.py": """
from own import model, sample
from bayestwin import check
from bayestwin.compare import read_draws
from bayestwin.compare.io.readers.netcdf import write_draws
from benchmarks.runner import seconds
from resource import RUSAGE_SELF, getrusage
runs = []
print(seconds(lambda: runs.append(sample({draws}))), seconds(lambda: str(check(*runs, model))))
print(getrusage(RUSAGE_SELF).ru_maxrss / 2**20)
write_draws("draws.nc", read_draws(*runs))
""",
    "test_own.py": """
from own import model
def test_draws():
    from bayestwin import check, read_draws
    assert check(read_draws("draws.nc"), model, alpha=1e-6).verdict != "disagree"
def test_model(posterior_snapshot):
    posterior_snapshot.check(model)
""",
}
PYTEST = sys.executable, "-m", "pytest", "-k"
JOBS = {
    "`bayestwin check`": (BAYESTWIN, "check", "own.py:model", "--draws", "draws.nc"),
    "`bayestwin exact`": (BAYESTWIN, "exact", "own.py:model"),
    "`bayestwin diff`": (BAYESTWIN, "diff", "own.py:model", "own.py:model"),
    "pytest, `check`": (*PYTEST, "test_draws"),
    "pytest, model snapshot": (*PYTEST, "test_model"),
}
INCONCLUSIVE = 3  # the exit status, which is no failure here


def execute(folder: str, *command: str | Path) -> str:
    path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    if done.returncode not in (0, INCONCLUSIVE):
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def row(language: str, groups: int, draws: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(
                text.format(language=language, groups=groups, draws=draws)
            )
        run = partial(execute, folder)
        run(sys.executable, "checked.py")  # it fills the compile caches
        run(*PYTEST, "test_model", "--posterior-record")
        sampling, checking, gigabytes = map(float, run(sys.executable, "checked.py").split()[-3:])
        baseline = seconds(partial(run, sys.executable, "by_hand.py"))
        ratios = [seconds(partial(run, *command)) / baseline for command in JOBS.values()]
    figures = sampling, checking / sampling, gigabytes, baseline, *ratios
    return [language, f"{groups}", f"{4 * draws:,}", *(f"{each:.2f}" for each in figures)]


if __name__ == "__main__":
    arguments = runner.arguments(__doc__, list(LANGUAGES))
    runner.print_header(
        *("Language", "Groups", "Draws", "Sampling, s", "`check` ÷ that", "Peak of both, GB"),
        *("The script, s", *JOBS),
    )
    for language in arguments.parts or LANGUAGES:
        for size in SIZES[: max(round(len(SIZES) * arguments.scale), 1)]:
            runner.print_row(row(language, *size))
