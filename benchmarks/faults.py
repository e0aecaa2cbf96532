"""Mistakes that were really reported, rebuilt on our models, and how often each is caught."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy import special

from bayestwin import priors
from bayestwin.analytic import coin, normal, regression
from bayestwin.analytic.numerics.noise import UnknownNoise
from bayestwin.compare import check, check_model
from bayestwin.compare.comparison import points
from bayestwin.errors import InputError
from bayestwin.models import coin as coin_model
from bayestwin.models import normal as normal_model
from benchmarks import chains, runner

type Drawn = tuple[Any, Any]  # faulty draws, and the right law

LONGEST = 64_000
BETA = priors.Beta(2, 3)
RATE_AS_SCALE = replace(chains.PRIOR, scale=1 / chains.PRIOR.scale)
FLIPS = np.repeat([1, 0], [14, 6])
X = np.linspace(-3, 3, 100)


@dataclass(frozen=True)
class Fault:
    """`draws` gives four chains of the length asked. `without_draws` says if `by` caught it."""

    title: str
    draws: Callable[[Generator, int], Drawn] | None = None
    by: str = ""
    without_draws: Callable[[Generator], bool] | None = None
    caught_as: str = "disagree"


def _line(generator: Generator) -> Any:
    return generator.normal(1 + 2.5 * X, 1.5)


def _fit(x: Any, y: Any, variance: float = 2) -> Any:
    return regression.posterior(x, y, prior=priors.Normal(0, cov=variance), sigma=1.5)


def _drawn(wrong: Any, right: Any, generator: Generator, length: int) -> Drawn:
    """What a perfect sampler would give for the wrong model."""
    return wrong.sample((4, length), generator), right


def variance_as_sd_draws(generator: Generator, length: int) -> Drawn:
    y = _line(generator)
    return _drawn(_fit(X, y, variance=4), _fit(X, y), generator, length)


def variance_as_sd(generator: Generator) -> bool:
    y = _line(generator)
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, sigma=2, shape=2)
        pm.Normal("y", beta[0] + beta[1] * X, 1.5, observed=y)
    return check_model(model, _fit(X, y)).verdict == "disagree"


def rate_as_scale_draws(generator: Generator, length: int) -> Drawn:
    y = generator.normal(2, 1.5, 30)
    wrong, right = (normal.posterior(y, prior=prior) for prior in (RATE_AS_SCALE, chains.PRIOR))
    return _drawn(wrong, right, generator, length)


def rate_as_scale(generator: Generator) -> bool:
    y = generator.normal(2, 1.5, 30)
    exact = normal.posterior(y, prior=chains.PRIOR)
    return check_model(normal_model.model(y, prior=RATE_AS_SCALE), exact).verdict == "disagree"


def broadcast_draws(generator: Generator, length: int) -> Drawn:
    y = _line(generator)
    return _drawn(_fit(np.tile(X, 100), np.repeat(y, 100)), _fit(X, y), generator, length)


def broadcast(generator: Generator) -> bool:
    y = _line(generator)
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, np.sqrt(2), shape=2)
        pm.Potential("y", pm.logp(pm.Normal.dist(beta[0] + beta[1] * X, 1.5), y[:, None]))
    return check_model(model, _fit(X, y)).verdict == "disagree"


def fractions_refused(generator: Generator) -> bool:
    def refuses(twin: Callable[..., Any]) -> bool:
        try:
            twin([generator.uniform(0.9, 1), 1, 0, 0.99], prior=BETA)
        except InputError:
            return True
        return False

    return refuses(coin.posterior) and refuses(coin_model.model)


def pulled_in(generator: Generator, length: int) -> Drawn:
    exact = _fit(X, _line(generator))
    beta = exact.sample((4, length), generator)["beta"]
    return {"beta": beta - 0.05 * (beta - beta.mean(axis=(0, 1)))}, exact


def missing_jacobian(generator: Generator, length: int) -> Drawn:
    exact = coin.posterior(FLIPS, prior=BETA)

    def log_density(logit: Any) -> Any:
        return (2 - 1 + 14) * special.log_expit(logit) + (3 - 1 + 6) * special.log_expit(-logit)

    walk = chains.random_walk(log_density, np.zeros(4), 1.0, 200 + length, generator)
    return {"theta": special.expit(walk[:, 200:])}, exact


def one_seed(generator: Generator, length: int) -> Drawn:
    exact = coin.posterior(FLIPS, prior=BETA)
    return {"theta": np.tile(exact.sample(length, generator)["theta"], (4, 1))}, exact


def stale_predictive(generator: Generator, length: int) -> Drawn:
    exact = _fit(X, _line(generator))
    return _drawn(exact.predictive(X[-2:]), exact.predictive([3.5, 4]), generator, length)


def prior_predictive(generator: Generator, length: int) -> Drawn:
    before, after = (coin.posterior(flips, prior=BETA).predictive(10) for flips in ([], FLIPS))
    return _drawn(before, after, generator, length)


def plug_in(generator: Generator, length: int) -> Drawn:
    exact = coin.posterior(FLIPS, prior=BETA)
    return {"y": generator.binomial(10, exact.mode()["theta"], (4, length))}, exact.predictive(10)


def _flips(generator: Generator) -> Any:
    """Not 9 or 10 heads, near which the posterior's mean and mode would coincide."""
    heads = int(generator.integers(12, 20))
    return np.repeat([1, 0], [heads, 20 - heads])


def map_with_jacobian(generator: Generator) -> bool:
    flips = _flips(generator)
    with coin_model.model(flips, prior=BETA) as model:
        pm.Potential("jacobian", pm.math.log(model["theta"] * (1 - model["theta"])))
    return points.compare_map(coin.posterior(flips, prior=BETA), model).verdict == "disagree"


def binomial_evidence(generator: Generator) -> bool:
    flips = _flips(generator)
    with pm.Model() as model:
        pm.Binomial("heads", 20, pm.Beta("theta", 2, 3), observed=flips.sum())
    report = check_model(model, coin.posterior(flips, prior=BETA))
    return report.verdict == "agree" and report.evidence_matches is False


def dependence_lost(generator: Generator, length: int) -> Drawn:
    exact = _fit(X[:40], _line(generator)[:40])
    draws = exact.sample((4, length), generator)
    return chains.changed(draws, exact, partial(chains.shuffled, generator=generator)), exact


def _wrong_closed_form(centre: float, scale: Callable[[Any], float], generator: Generator) -> bool:
    y, prior = generator.normal(centre + 3, 1.5, 30), replace(chains.PRIOR, mean=centre)
    right = normal.posterior(y, prior=prior)
    noise = UnknownNoise(prior.shape + len(y) / 2, prior.scale + scale(y) / 2)
    wrong = replace(right, solution=replace(right.solution, noise=noise))
    try:
        return check_model(normal_model.model(y, prior=prior), wrong).verdict != "agree"
    except ValueError:  # a negative scale is no distribution at all
        return True


def term_left_out(generator: Generator) -> bool:
    """The scale lacks the term for the distance between the data's mean and the prior's."""
    return _wrong_closed_form(0, lambda y: len(y) * y.var(), generator)


def cancellation(generator: Generator) -> bool:
    """The textbook's difference of sums of squares, near 1e9."""

    def difference(y: Any) -> float:
        weight = 1 / chains.PRIOR.cov
        return float(y @ y + weight * 1e18 - (weight * 1e9 + y.sum()) ** 2 / (weight + len(y)))

    return _wrong_closed_form(1e9, difference, generator)


FAULTS = (
    Fault("variance given as sd", variance_as_sd_draws, "check_model", variance_as_sd),
    Fault("rate given as scale", rate_as_scale_draws, "check_model", rate_as_scale),
    Fault("response broadcast to (n, n)", broadcast_draws, "check_model", broadcast),
    Fault("fractions as coin flips", None, "refused", fractions_refused),
    Fault("draws pulled 5% towards their mean", pulled_in),
    Fault("missing Jacobian", missing_jacobian),
    Fault("one seed for all chains", one_seed, caught_as="inconclusive"),
    Fault("stale predictive", stale_predictive),
    Fault("predictive drawn from the prior", prior_predictive),
    Fault("plug-in predictive", plug_in),
    Fault("MAP with the Jacobian in it", None, "MAP comparison", map_with_jacobian),
    Fault("constant dropped from the evidence", None, "check_model's offset", binomial_evidence),
    Fault("dependence lost", dependence_lost),
    Fault("term left out of a closed form", None, "check_model", term_left_out),
    Fault("cancellation in a closed form", None, "check_model", cancellation),
)


def caught_by_draws(fault: Fault, length: int, generator: Generator) -> list[bool]:
    assert fault.draws is not None
    return [check(*fault.draws(generator, length)).verdict == fault.caught_as]


def _by_draws(fault: Fault, runs: int, seed: int) -> list[str]:
    """The rate at 4 × 1,000, and the first of the doubling lengths at which it reaches 90%."""

    def rate(length: int) -> float:
        count = max(runs * 1000 // length, min(runs, 20))
        return float(
            runner.shares(partial(caught_by_draws, fault, length), count, seed, fault.title)[0]
        )

    first = found = rate(length := 1000)
    while found < 0.9 and length < LONGEST:
        found = rate(length := 2 * length)
    needed = f"4 × {length:,}" if found >= 0.9 else f"over 4 × {length:,}"
    return [runner.percent(first), needed if length > 1000 else ""]


def _without_draws(fault: Fault, runs: int, seed: int) -> str:
    if (trial := fault.without_draws) is None:
        return ""
    share = runner.shares(lambda generator: [trial(generator)], runs, seed, fault.title)[0]
    return f"{runner.percent(share)} ({fault.by})"


def main() -> None:
    arguments = runner.arguments(__doc__)
    runs, seed = max(10, round(200 * arguments.scale)), arguments.seed
    runner.print_header("fault", "`check`, 4 × 1,000", "draws for 90%", "without draws")
    for fault in FAULTS:
        cells = _by_draws(fault, runs, seed) if fault.draws else ["", ""]
        runner.print_row([fault.title, *cells, _without_draws(fault, runs // 10, seed)])


if __name__ == "__main__":
    main()
