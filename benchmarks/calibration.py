"""False alarms and power of `check`, beside other projects' rules on the same draws."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from bayestwin import from_density, priors
from bayestwin.analytic import normal
from bayestwin.analytic.numerics.gaussian import LinearPosterior
from bayestwin.compare import Snapshot, check
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.testing.retest import retest
from bayestwin.compare.twins import CORE, TWINS
from bayestwin.models import samplers
from bayestwin.sources import as_draws
from benchmarks import chains, peers, runner
from benchmarks.chains import changed, correct, correlated_regression, small_normal

type Source = Callable[[Generator], tuple[Any, Any]]  # to draws and their reference
type Rows = Iterator[tuple[str, int, Source]]

CHAINS = {"independent": 0.0, "antithetic": -0.5, "sticky, ESS 440": 0.8, "sticky, ESS 100": 0.95}


def simulated(exact: LinearPosterior, rho: float, size: tuple[int, int] = chains.SIZE) -> Source:
    return lambda generator: (correct(exact, generator, rho, size), exact)


def stored(source: Source, store: Callable[[Any], Any]) -> Source:
    def rounded(generator: Generator) -> tuple[Any, Any]:
        draws, exact = source(generator)
        return {name: store(each) for name, each in draws.items()}, exact

    return rounded


def real(model: str, sampler: str, runs_per_fit: int = 1, chain_count: int = 4) -> Source:
    """Runs of 1,000 draws per chain, cut end to end from fits that each have fresh data."""
    twin, length = TWINS[model], 1000 * runs_per_fit
    waiting: list[tuple[Any, Any]] = []

    @cache
    def prepared() -> samplers.Prepared:
        first = twin.simulate(np.random.default_rng(0))
        return samplers.find(sampler).prepare(first.model(), refits=True)

    def source(generator: Generator) -> tuple[Any, Any]:
        if not waiting:
            case, seed = twin.simulate(generator), int(generator.integers(2**31))
            fit = prepared().with_data(case.model())
            values = as_draws(
                fit.sample(draws=length, chains=chain_count, seed=seed, cores=1)
            ).values
            exact = case.exact()
            for run in np.split(np.arange(length), runs_per_fit):
                waiting.append(({name: each[:, run] for name, each in values.items()}, exact))
        return waiting.pop()

    return source


def altered(source: Source, change: Callable[[Any], Any]) -> Source:
    def faulty(generator: Generator) -> tuple[Any, Any]:
        draws, exact = source(generator)
        return changed(draws, exact, change), exact

    return faulty


def independent_of_the_rest(exact: LinearPosterior) -> Source:
    def faulty(generator: Generator) -> tuple[Any, Any]:
        draws = correct(exact, generator)
        return changed(draws, exact, partial(chains.shuffled, generator=generator)), exact

    return faulty


def reshaped(law: Any) -> Callable[[Any], Any]:
    """To the shape of `law`, keeping the mean and the sd."""
    return lambda z: (law.ppf(special.ndtr(z)) - law.mean()) / law.std()


def simulated_rows() -> Rows:
    for title, rho in CHAINS.items():
        yield title, 1000 if rho > 0 else 3000, simulated(small_normal(), rho)


def precision_rows() -> Rows:
    """On data near 1,000 ± 0.1, where six digits leave steps of a third of a posterior sd."""
    y = np.random.default_rng(0).normal(1000, 0.1, 10)
    source = simulated(normal.posterior(y, prior=priors.Jeffreys()), 0)
    yield "float32", 1000, stored(source, lambda x: x.astype(np.float32))
    yield "six digits", 1000, stored(source, chains.to_digits)


def wide_rows() -> Rows:
    yield "50 coefficients", 100, simulated(correlated_regression(50), 0.3)
    yield "32 chains", 500, simulated(small_normal(), 0.5, (32, 1000))
    yield "nutpie, 32 chains", 100, real("normal", "nutpie", chain_count=32)


def nutpie_rows() -> Rows:
    for model in CORE:
        yield f"nutpie, {model}", 1000, real(model, "nutpie")


def metropolis_rows() -> Rows:
    for model in CORE:
        yield f"Metropolis, {model}", 100, real(model, "metropolis", runs_per_fit=10)


def power_rows() -> Rows:
    sources = {"": simulated(small_normal(100), 0), "nutpie, ": real("normal", "nutpie")}
    for lead, source in sources.items():
        yield f"{lead}shift of 0.1 sd", 200, altered(source, lambda z: z + 0.1)
        yield f"{lead}spread 10% too small", 200, altered(source, lambda z: z * 0.9)
        yield f"{lead}spread 10% too large", 200, altered(source, lambda z: z * 1.1)
    yield "correlation lost", 200, independent_of_the_rest(correlated_regression())
    yield "mu's dependence on sigma2 lost", 200, independent_of_the_rest(small_normal())
    shapes = {"skewed (gamma 16)": stats.gamma(16), "heavy (t 5)": stats.t(5)}
    for title, law in (shapes | {"light (beta 2, 2)": stats.beta(2, 2)}).items():
        yield f"shape {title}", 200, altered(sources[""], reshaped(law))


def with_slow_radius(dim: int, rho: float) -> Source:
    """As under NUTS, only more so: each scalar mixes well, and the log density does not."""
    reference = prepare({"x": stats.multivariate_normal(np.zeros(dim))})

    def source(generator: Generator) -> tuple[Any, Any]:
        x = generator.normal(size=(*chains.SIZE, dim))
        pit = special.ndtr(chains.autoregressive(rho, (*chains.SIZE, 1), generator))
        return {
            "x": x / np.linalg.norm(x, axis=-1, keepdims=True) * stats.chi(dim).ppf(pit)
        }, reference

    return source


def lingering(exact: Any, stay: float) -> Source:
    reference = prepare(exact)

    def source(generator: Generator) -> tuple[Any, Any]:
        draws = reference.law.sample(chains.SIZE, generator)
        return chains.held(draws, stay, generator), reference

    return source


def derived_ring(stay: float) -> Source:
    def logp_and_grad(x: Any) -> tuple[Any, Any]:
        radius = np.linalg.norm(x, axis=-1, keepdims=True)
        logp = -(radius**2) / 8 - (radius - 2) ** 2 / 0.08
        return logp[:, 0], -x / 4 - (radius - 2) / 0.04 * x / np.maximum(radius, 1e-300)

    reference = cache(
        lambda: prepare(
            from_density(logp_and_grad, names=["x", "y"], start=[1, 1], vectorised=True)
        )
    )
    return lambda generator: (
        chains.held(chains.on_a_ring(generator), stay, generator),
        reference(),
    )


def against_a_snapshot(source: Source) -> Source:
    return lambda generator: (source(generator)[0], Snapshot.from_draws(source(generator)[0]))


def dependence_rows() -> Rows:
    """References whose scalars depend on each other in awkward ways."""
    for title, rho in CHAINS.items():
        yield f"normal's mu and sigma2, {title}", 500, simulated(small_normal(), rho)
    student = {"x": stats.multivariate_t(np.zeros(3), np.eye(3), df=2)}
    laws = {
        "t with 2 degrees of freedom": student,
        "sparse Dirichlet": {"p": stats.dirichlet([0.2, 0.5, 2])},
        "correlation 0.9999": {"x": stats.multivariate_normal([0, 0], [[1, 0.9999], [0.9999, 1]])},
        "eight schools": TWINS["hierarchical"].example().exact(),
    }
    for title, law in laws.items():
        for pace, stay in (("independent", 0), ("ESS 700", 0.7)):
            yield f"{title}, {pace}", 200 if "schools" in title else 500, lingering(law, stay)
    rounded = stored(lingering(laws["correlation 0.9999"], 0), partial(np.round, decimals=3))
    yield "correlation 0.9999, three decimals", 500, rounded
    yield "20 normals, log density at ESS 100", 200, with_slow_radius(20, 0.95)
    yield "derived ring, independent", 300, derived_ring(0)
    yield "derived ring, ESS 700", 300, derived_ring(0.7)
    yield "snapshot of the t, ESS 1,300", 500, against_a_snapshot(lingering(student, 0.5))


def alarms(source: Source, generator: Generator) -> list[bool]:
    """A loose alpha makes them common enough to count. What agrees there is not checked again."""
    draws, exact = source(generator)
    loose = strict = check(draws, exact, alpha=0.2)
    if not loose:
        strict = check(draws, exact, alpha=0.01)
    joint = any(finding.aspect == "dependence" for finding in loose.findings)
    return [loose.verdict == "disagree", joint, strict.verdict == "disagree", bool(strict)]


def verdicts(source: Source, generator: Generator) -> list[bool]:
    draws, exact = source(generator)
    loose, report = check(draws, exact, alpha=0.01), check(draws, exact)
    ours = [loose.verdict == "disagree", report.verdict == "disagree", report.verdict == "agree"]
    return ours + peers.flags(report, exact)


def at_resolution(exact: LinearPosterior, rho: float, generator: Generator) -> list[float]:
    """Plant the error that one run says it could see in another, and look at that quantity."""
    stated = check(correct(exact, generator, rho), exact).parameters[0].resolution
    draws = correct(exact, generator, rho)
    changes = (lambda z: z + stated.shift), (lambda z: z * (1 + stated.spread))
    caught = [check(changed(draws, exact, each), exact).verdict == "disagree" for each in changes]
    return [stated.shift, caught[0], stated.spread, caught[1]]


def snapshot_pair(rho: float, generator: Generator) -> list[bool]:
    exact = correlated_regression()
    snapshot = Snapshot.from_draws(correct(exact, generator, rho))
    draws = correct(exact, generator, rho)
    loose, report = check(draws, snapshot, alpha=0.01), check(draws, snapshot)
    moved = {**draws, "sigma2": draws["sigma2"] + 0.2 * exact.marginal("sigma2").std()}
    shifts = changed(draws, exact, lambda z: z + 0.2), moved
    ours = [loose.verdict == "disagree", report.verdict == "disagree", report.verdict == "agree"]
    return ours + [check(each, snapshot).verdict == "disagree" for each in shifts]


def retesting(shift: float, generator: Generator) -> list[float]:
    exact = small_normal()

    def sample(seed: int, draws: int) -> Any:
        fresh = correct(exact, np.random.default_rng(seed), 0.3, (4, draws))
        return changed(fresh, exact, lambda z: z + shift)

    stages = retest(sample, exact, seed=int(generator.integers(2**31)))
    return [stages[-1].report.verdict != "agree", sum(stage.draws for stage in stages) / 1000]


TABLES: dict[str, Callable[[], Rows]] = {
    "simulated": simulated_rows,
    "precision": precision_rows,
    "wide": wide_rows,
    "nutpie": nutpie_rows,
    "metropolis": metropolis_rows,
    "power": power_rows,
}
OTHERS = ("dependence", "resolution", "snapshots", "retesting")


def main() -> None:
    arguments = runner.arguments(__doc__, [*TABLES, *OTHERS])
    parts = arguments.parts or [*TABLES, *OTHERS]

    def row(title: str, full: int, trial: Any, forms: Any = None) -> None:
        runs = max(1, round(full * arguments.scale))
        found = runner.shares(trial, runs, arguments.seed, title)
        cells = (
            form(x) for form, x in zip(forms or [runner.percent] * len(found), found, strict=True)
        )
        runner.print_row([title, f"{runs:,}", *cells])

    ours = ("disagree, α 0.01", "disagree, α 0.001", "agree")
    if chosen := [part for part in parts if part in TABLES]:
        runner.print_header("draws", "runs", *ours, *peers.NAMES)
    for part in chosen:
        for title, runs, source in TABLES[part]():
            row(title, runs, partial(verdicts, source))
    if "dependence" in parts:
        heads = "disagree, α 0.2", "in dependence (4.8% allowed)", "disagree, α 0.01", "agree"
        runner.print_header("draws", "runs", *heads)
        for title, runs, source in dependence_rows():
            row(title, runs, partial(alarms, source))
    if "resolution" in parts:
        runner.print_header("draws", "runs", "stated shift", "caught", "stated spread", "caught")
        forms = ["{:.3f} sd".format, runner.percent, "{:.1%}".format, runner.percent]
        for title, rho in list(CHAINS.items())[:3]:
            row(title, 1000, partial(at_resolution, small_normal(100), rho), forms)
        row("independent, heavy tails", 1000, partial(at_resolution, small_normal(0), 0), forms)
    if "snapshots" in parts:
        runner.print_header("pairs of runs", "pairs", *ours, "beta[0] moved", "sigma2 moved")
        for title, runs, rho in (("independent", 1000, 0), ("ESS 1,300", 500, 0.5)):
            row(title, runs, partial(snapshot_pair, rho))
    if "retesting" in parts:
        runner.print_header("sampler", "tests", "failed", "cost, in runs")
        for title, runs, shift in (("correct", 1000, 0), ("shift of 0.1 sd", 200, 0.1)):
            row(title, runs, partial(retesting, shift), [runner.percent, "{:.2f}".format])


if __name__ == "__main__":
    main()
