"""Every kind of draws against every kind of reference, and what each reference can see."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import categorical, coin, regression
from bayestwin.compare import Snapshot, check
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from benchmarks import chains

surely = partial(check, alpha=1e-6)
SIZE = (4, 1000)
COIN = coin.posterior([1] * 7 + [0], prior=priors.Beta(2, 3))


def tree(values, group):
    return Draws(values).to_datatree(group)


KINDS = {
    "arrays": lambda values, group: values,
    "lists": lambda values, group: {name: each.tolist() for name, each in values.items()},
    "Draws": lambda values, group: Draws(values),
    "DataTree": tree,
    "group": lambda values, group: tree(values, group)[group],
    "Dataset": lambda values, group: tree(values, group)[group].to_dataset(),
    "DataArrays": lambda values, group: dict(tree(values, group)[group].to_dataset()),
    "both groups": lambda values, group: xr.DataTree.from_dict(
        {
            each: tree(values if each == group else {"other": np.ones(SIZE)}, each)[each].dataset
            for each in ("posterior", "posterior_predictive")
        }
    ),
}
REFERENCES = {
    "posterior": (COIN, COIN, "posterior"),
    "predictive": (COIN.predictive(10), COIN.predictive(10), "posterior_predictive"),
    "frozen": ({"theta": stats.beta(9, 4)}, COIN, "posterior"),
    "frozen y": ({"y": stats.betabinom(10, 9, 4)}, COIN.predictive(10), "posterior_predictive"),
    "new-style": ({"theta": stats.make_distribution(stats.beta)(a=9, b=4)}, COIN, "posterior"),
    "snapshot": (Snapshot.from_draws(COIN.sample((4, 5000), 0)), COIN, "posterior"),
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize(("reference", "law", "group"), REFERENCES.values(), ids=REFERENCES)
def test_each_pair_agrees_when_right_and_disagrees_when_wrong(kind, reference, law, group):
    right = law.sample(SIZE, 1)
    wrong = {name: np.maximum(each, each[::-1]) for name, each in law.sample((8, 1000), 2).items()}
    assert surely(kind(right, group), reference).verdict == "agree"
    assert (
        surely(kind({k: v[:4] for k, v in wrong.items()}, group), reference).verdict == "disagree"
    )


SCIPY = {
    "Normal": stats.Normal(mu=1, sigma=2),
    "array of Normals": stats.Normal(mu=np.array([1.0, 5.0]), sigma=2),
    "truncated": stats.truncate(stats.Normal(), lb=0),
    "Mixture": stats.Mixture([stats.Normal(), stats.Normal(mu=3, sigma=1)]),
    "dirichlet": stats.dirichlet([3, 4, 5]),
    "multivariate_t": stats.multivariate_t([0, 1], [[2, 1], [1, 2]], df=8),
    "singular": stats.multivariate_normal([0, 1], [[1, 1], [1, 1]], allow_singular=True),
} | ({"Binomial": stats.Binomial(n=10, p=0.3)} if hasattr(stats, "Binomial") else {})


@pytest.mark.parametrize("given", SCIPY.values(), ids=SCIPY)
def test_scipys_own_draws_agree_with_its_other_kinds_of_distribution(given):
    x = given.sample(SIZE, rng=0) if hasattr(given, "icdf") else given.rvs(SIZE, random_state=0)
    assert surely({"x": x}, {"x": given}).verdict == "agree"
    assert surely({"x": x * 1.2}, {"x": given}).verdict == "disagree"
    law = Distributions({"x": given})
    assert law.sample(SIZE, 0)["x"].shape == x.shape
    assert np.isfinite(law.logpdf({"x": x[0, :3]})).tolist() == [True] * 3


@pytest.mark.parametrize("only", [None, "small", ["small", "large[0]", "large[1]"]])
def test_dependence_is_tested_within_each_multivariate_normal_and_not_between(only):
    def pair(rho):
        return stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]])

    given = {"large": stats.multivariate_normal(np.zeros(3)), "small": pair(0.95)}
    right = {"small": pair(0.95).rvs(SIZE, 0), "large": given["large"].rvs(SIZE, 1)}
    right["large"][..., 0] = right["small"][..., 0]
    assert surely(right, given, only=only).verdict == "agree"
    (finding,) = surely(right | {"small": pair(-0.95).rvs(SIZE, 2)}, given, only=only).findings
    assert finding.subject == ("small[0]", "small[1]")


def test_labels_decide_which_category_is_which():
    fruit = ["pear", "apple", "fig"]
    exact = categorical.posterior(
        [0] * 12 + [1] * 3 + [2] * 8, prior=priors.Dirichlet(1), categories=fruit
    )
    theta = exact.sample(SIZE, 0)["theta"]

    def labelled(values, labels):
        return Draws({"theta": values}, dims={"theta": ["fruit"]}, coords={"fruit": labels})

    report = surely(labelled(theta[..., [1, 2, 0]], sorted(fruit)).to_datatree(), exact)
    assert report.verdict == "agree"
    assert [row.exact.mean for row in report.parameters] == pytest.approx(np.array([13, 4, 9]) / 26)
    assert [report.to_dict()["parameters"][1][key] for key in ("name", "label")] == [
        "theta[1]",
        "apple",
    ]
    wrong = surely(labelled(theta, sorted(fruit)), exact, only="theta[fig]")
    assert str(wrong.findings[0]).startswith("theta[fig]: location")
    with pytest.raises(InputError, match="has plum where the reference has fig"):
        check(labelled(theta, ["pear", "apple", "plum"]), exact)


def test_a_coefficient_goes_by_position_or_by_its_columns_name():
    X = pd.DataFrame({"height": np.arange(9.0), "age": np.arange(9.0) % 4})
    exact = regression.posterior(X, np.arange(9) % 5, prior=priors.Jeffreys())
    assert exact.marginal("beta[height]").mean() == exact.marginal("beta[1]").mean()
    values = exact.sample(SIZE, 0)
    mine = {"w": values["beta"][..., ::-1], "tau": 1 / values["sigma2"]}
    run = Draws(mine, dims={"w": ["k"]}, coords={"k": ["age", "height", "const"]})
    report = surely(run, exact, names={"beta": "w", "sigma2": lambda tau: 1 / tau})
    assert report.verdict == "agree"
    assert "beta[height]" in str(report)
    assert "const" in report.notes[0]


@dataclass(frozen=True, eq=False)
class Rough(Distributions):
    error: float = 0.0


def test_a_references_own_error_is_forgiven_and_coarsens_the_resolution():
    draws = {"x": np.random.default_rng(0).normal(0.05, 1, (4, 25_000))}
    sharp, rough = (surely(draws, Rough({"x": stats.norm()}, error)) for error in (0, 0.05))
    assert (sharp.verdict, rough.verdict) == ("disagree", "agree")
    assert rough.resolution.shift > sharp.resolution.shift + 0.1
    assert "reference's own error" in surely(draws, Rough({"x": stats.norm()}, 0.2)).problems[0]


@pytest.mark.parametrize("change", [lambda z: z + 0.3, lambda z: z + 35, lambda z: z * 5])
@pytest.mark.parametrize("snapshot", [False, True])
def test_a_fault_in_one_parameter_is_blamed_on_it_alone(change, snapshot):
    exact = chains.correlated_regression(6)
    reference = Snapshot.from_draws(exact.sample((4, 5000), 0)) if snapshot else exact
    report = surely(chains.changed(exact.sample(SIZE, 1), exact, change), reference)
    assert [row.name for row in report.parameters if row.verdict != "agree"] == ["beta[0]"]
    assert str(report).startswith("DISAGREE: the draws (4 × 1,000) do not match")
    assert f"in {report.findings[0].aspect}" in str(report)


def test_agree_never_stands_beside_a_mean_that_is_many_mcses_off():
    x = chains.autoregressive(-0.8, SIZE, np.random.default_rng(0))
    report = surely({"x": x - x.mean() + 0.075}, {"x": stats.norm()})
    assert abs(report.parameters[0].difference) > 6
    assert report.verdict != "agree"
