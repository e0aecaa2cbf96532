"""The manual's programs run as they are printed, and its links lead somewhere."""

import re
from copy import copy
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pandas as pd
import pymc as pm
import pytest

from bayestwin import priors
from bayestwin.analytic import coin

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "notebooks" / "README.md"]
# Their whole files are run by tests/targets/test_clients.py and tests/testing/test_user_project.py.
PROJECTS = {"targets.md", "testing.md"}
EXTRAS = ("bambi", "stanli", "jax", "numpyro", "blackjax")
# The calibration page's model has a fault, which its test is there to find.
MEANT_TO_FAIL = {"calibration.md": "^disagree: the model's likelihood of y"}


def programs(page):
    found = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [code for code in found if not (page.name in PROJECTS and re.match(r"# \S+\.py", code))]


def exact_sampler(target, seed, n_draws):
    return target.sample(4 * n_draws, seed).reshape(4, n_draws, -1)


@pytest.fixture
def readers_own(tmp_path, monkeypatch):
    """The names and files that a page leaves to its reader, who has a model and some draws."""
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    with pm.Model(coords={"county": ["Aitkin", "Anoka"]}) as model:
        pm.Normal("y", pm.Normal("a", dims="county"), observed=[0.7, 1.2])
    exact = coin.posterior([1, 1, 0], prior=priors.Beta(1, 1))
    for chain in (1, 2):
        pd.DataFrame(exact.sample(1000, seed=chain)).to_csv(f"out_{chain}.csv", index=False)
    return {
        "pm": pm,
        "model": model,
        "exact": exact,
        "mcmc": pd.DataFrame(exact.sample(1000, seed=3)),
        "my_sampler": exact_sampler,
    }


@pytest.mark.parametrize("page", [*filter(programs, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_programs_run_one_after_another(page, readers_own):
    names = readers_own

    def sample(seed, n_draws):
        return pm.sample(n_draws, chains=4, random_seed=seed, model=names["model"], quiet=True)

    names["sample"] = sample
    absent = {package for package in EXTRAS if find_spec(package) is None}
    needs = {code: set(re.findall(r"^import (\w+)", code, re.MULTILINE)) for code in programs(page)}
    for code in (code for code in needs if needs[code].isdisjoint(absent)):
        names["rewritten"] = copy(names["model"])
        exec(compile(code, page.name, "exec"), names)
        for test in re.findall(r"^def (test_\w+)\(\):", code, re.MULTILINE):
            if page.name in MEANT_TO_FAIL:
                with pytest.raises(AssertionError, match=MEANT_TO_FAIL[page.name]):
                    names[test]()
            else:
                names[test]()
    if missing := absent & set().union(*needs.values()):
        pytest.skip(f"the page's other programs ran, but some need {', '.join(sorted(missing))}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
