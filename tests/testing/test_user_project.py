"""pytest, driven on a project made of the code in docs/testing.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "testing.md"
QUICK = """
import numpy as np, pytest

@pytest.mark.parametrize("label", ["a/b", "a b", "A b"])
def test_quick(posterior_snapshot, label):
    def sample(seed, draws):
        return {"x": np.random.default_rng(seed).normal(SHIFT, 1, (4, draws))}

    posterior_snapshot.check(sample)
"""


def run_pytest(folder, *words):
    environment = {key: value for key, value in os.environ.items() if "PYTEST" not in key}
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    for name, code in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        (tmp_path / name).write_text(code)
    return tmp_path


@pytest.mark.slow
def test_both_pass_and_then_each_fails_on_its_bug(project):
    recorded = run_pytest(project, "--posterior-record")
    assert recorded.returncode == 0, recorded.stdout
    assert "posterior snapshot written" in recorded.stdout
    assert "4 passed" in run_pytest(project).stdout

    edit(project / "metropolis.py", " + jacobian", "")
    edit(project / "test_logistic.py", "sigma=2.5", "sigma=0.5")
    edit(project / "test_rate.py", "beta=0.5", "beta=0.5001")
    failed = run_pytest(project).stdout
    assert "3 failed" in failed
    assert "disagree: The prior of rate" in failed
    assert "disagree: the draws match the posterior without the Jacobian for theta" in failed
    assert re.search(r"theta: location [\d.]+ sd too high", failed)
    assert re.search(r"slope: location [\d.]+ sd too low", failed)
    assert re.search(r"test_metropolis.py:\d+: AssertionError", failed)
    assert "assertions.py" not in failed


@pytest.mark.slow
def test_snapshots_are_written_only_when_asked_also_under_xdist(tmp_path):
    def stored():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.json")}

    test = tmp_path / "test_quick.py"
    test.write_text("SHIFT = 0\n" + QUICK)
    assert "Record it with: pytest --posterior-record" in run_pytest(tmp_path).stdout
    assert not stored()
    assert run_pytest(tmp_path, "--posterior-record", "-n2").stdout.count("snapshot written") == 3
    assert len(first := stored()) == 3

    edit(test, "SHIFT = 0", "SHIFT = 1.0")
    assert "3 failed" in run_pytest(tmp_path, "--posterior-record").stdout
    assert stored() == first
    run_pytest(tmp_path, "--posterior-update")
    assert "3 passed" in run_pytest(tmp_path).stdout


def test_the_plugin_loads_nothing_heavy(tmp_path):
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert 'bayestwin.compare.testing.pytest_plugin' in sys.modules\n"
        "    assert not {'numpy', 'scipy', 'pymc', 'arviz', 'arviz_stats'} & set(sys.modules)\n"
    )
    result = run_pytest(tmp_path, "-p", "no:zarr", "-p", "no:jaxtyping")
    assert result.returncode == 0, result.stdout


MORE = """
import numpy as np, pytest
from scipy import stats
from bayestwin.compare import assert_agrees

def test_unlucky():
    def sample(seed, draws):
        return {"x": np.random.default_rng(seed).normal(draws == 1000, 1, (4, draws))}

    assert_agrees(sample, {"x": stats.norm()})

def test_too_wide(posterior_snapshot):
    def sample(seed, draws):
        assert draws <= 100, "the long run was started"
        return {"fitted": np.zeros((4, draws, 300))}

    with pytest.raises(ValueError, match="exclude="):
        posterior_snapshot.check(sample)
"""


@pytest.mark.slow
def test_a_retest_is_shown_and_a_hopeless_recording_is_refused_early(tmp_path):
    (tmp_path / "test_more.py").write_text(MORE)
    result = run_pytest(tmp_path, "--posterior-record", "-Werror::UserWarning")
    assert "2 passed" in result.stdout
    assert "test_more.py::test_unlucky: Passed on a retest" in result.stdout
