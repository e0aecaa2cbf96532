"""An unlisted subpackage would drop out of the wheel without a word."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = {"core": "bayestwin"} | {
    n: f"bayestwin/{n}" for n in ("analytic", "models", "compare", "app")
}


@pytest.mark.slow
def test_the_wheel_is_whole_and_runs_beside_a_users_models_py(tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "site", "work"))
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
        shipped = {name for name in wheel.namelist() if name.startswith("bayestwin/")}
    assert shipped == {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }

    work.mkdir()
    for name in FOLDERS:
        (work / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    script = (
        "import sys, bayestwin.app.cli.main as cli; "
        f"assert cli.__file__.startswith({str(site)!r}); "
        "sys.exit(cli.main(['compare', 'coin', '--alpha', '1e-6']))"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=work, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
