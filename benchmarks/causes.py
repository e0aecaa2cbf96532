"""How often the cause that a report names is the fault that was planted.

Draws of a wrong density are those of a perfect sampler, by `derive`. Modes and funnels are sampled
by nutpie at its defaults. Some faults have no cause that a report can name, and should get none.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from numpy.random import Generator
from scipy import special, stats

from bayestwin import calibrate, check, derive, from_density
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.draws.statistics import reach
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.models import samplers
from benchmarks import cause_models as models
from benchmarks.chains import autoregressive, random_walk
from benchmarks.derived import textbook
from benchmarks.runner import arguments, percent, print_header, print_row

SIZE = 4, 1000
RUNS, CALIBRATIONS, SIMULATIONS = 4, 2, 300  # the first two for each model and fault
SCHOOL_RUNS, HEALTHY_RUNS, SLOW_RUNS = 20, 200, 1000

type Builder = Callable[[], pm.Model]
type Drawn = dict[str, Any]


class Case(NamedTuple):
    """`kind` is the cause to name, if there is one, and `about` a variable that it must name."""

    fault: str
    kind: str | None
    about: str | None
    title: str
    report: Callable[[Generator], Any]
    runs: int = RUNS


@cache
def exact(build: Builder) -> Any:
    return derive(build())


@cache
def nuts(build: Builder) -> Any:
    return samplers.find("nutpie").prepare(build())


def sampled(build: Builder, rng: Generator, **options: Any) -> Any:
    run = nuts(build).sample(chains=SIZE[0], draws=SIZE[1], seed=int(rng.integers(2**31)), cores=1)
    return check(run, exact(build), **options)


def right_draws(build: Builder, rng: Generator) -> Drawn:
    return exact(build).model.constrain(exact(build).sample_flat(SIZE, rng), exact(build).free)


def changed(name: str, change: Callable[[Any], Any]) -> Callable[[Builder, Generator], Drawn]:
    def draw(build: Builder, rng: Generator) -> Drawn:
        draws = right_draws(build, rng)
        return draws | {name: change(draws[name])}

    return draw


def everywhere(change: Callable[[Any, Generator], Any]) -> Callable[[Builder, Generator], Drawn]:
    """A change to the sampler's own points, once they are standardised."""

    def draw(build: Builder, rng: Generator) -> Drawn:
        points = exact(build).sample_flat(SIZE, rng)
        mean, sd = points.mean(axis=(0, 1)), points.std(axis=(0, 1))
        points = mean + sd * change((points - mean) / sd, rng)
        return exact(build).model.constrain(points, exact(build).free)

    return draw


def of_other(**changes: Any) -> Callable[[Builder, Generator], Drawn]:
    other = cache(lambda build: partial(build, **changes))
    return lambda build, rng: right_draws(other(build), rng)


@cache
def _without_jacobian(build: Builder) -> Any:
    model = exact(build).model
    density = partial(model.logp_and_grad, jacobian=False)
    return derive(from_density(density, model.dim, start=model.start, vectorised=True))


def without_jacobian(build: Builder, rng: Generator) -> Drawn:
    return exact(build).model.constrain(_without_jacobian(build).sample_flat(SIZE, rng))


def mean_field(build: Builder, rng: Generator) -> Drawn:
    """ADVI's own updates, with more draws in each gradient so that fewer steps will do."""
    model, points = exact(build).model, exact(build).sample_flat(1000, rng)
    mean, sd = points.mean(axis=0), points.std(axis=0) / 2
    for pace in np.geomspace(0.1, 0.01, 300):
        noise = rng.normal(size=(16, model.dim))
        grad = sd * model.logp_and_grad(mean + sd * noise)[1]
        mean = mean + pace * sd * grad.mean(axis=0)
        sd = sd * np.exp(pace * np.clip(1 + np.mean(grad * noise, axis=0), -2, 2))
    return model.constrain(mean + sd * rng.normal(size=(*SIZE, model.dim)))


def by_columns(x: Any) -> Any:
    return x.swapaxes(2, 3).reshape(x.shape)


def shuffled(z: Any, rng: Generator) -> Any:
    return rng.permuted(z, axis=1)


def warming_up(z: Any, rng: Generator) -> Any:
    return z + rng.normal(0, 5, (len(z), 1, z.shape[2])) * 0.9 ** np.arange(z.shape[1])[:, None]


def heavy_tailed(z: Any, rng: Generator) -> Any:
    return z * np.sqrt(3 / rng.chisquare(5, (*z.shape[:2], 1)))


def of_draws() -> Iterator[Case]:
    dose, life, weighings = models.dose_response, models.lifetimes, models.weighings
    accidents, lags, screening = models.accidents, models.autoregression, models.screening
    blood, engel, poisson = models.blood_groups, textbook.engel, textbook.poisson
    several = dose, life, weighings, lags, engel, models.classrooms
    correlated = dose, weighings, screening, engel, poisson
    planted: list[tuple[str, str | None, str | None, Any, tuple[Builder, ...]]] = [
        ("logs", "scale", "scale", changed("scale", np.log), (life,)),
        ("logs", "scale", "rate", changed("rate", np.log), (accidents,)),
        ("logits", "scale", "prevalence", changed("prevalence", special.logit), (screening,)),
        ("logits", "scale", "allele", changed("allele", special.logit), (blood,)),
        ("variance for sd", "scale", "sigma", changed("sigma", np.square), (lags, engel)),
        ("precision for sd", "scale", "sigma", changed("sigma", lambda x: x**-2), (lags, engel)),
        ("transposed", "transpose", "rate", changed("rate", by_columns), (accidents,)),
        ("transposed", "transpose", "lag", changed("lag", by_columns), (lags,)),
        ("permuted", "order", "b", changed("b", lambda x: np.roll(x, 1, -1)), (poisson,)),
        ("permuted", "order", "allele", changed("allele", lambda x: x[..., ::-1]), (blood,)),
        ("permuted", "order", "rate", changed("rate", lambda x: x[:, :, [1, 0, 2]]), (accidents,)),
        ("no Jacobian", "jacobian", None, without_jacobian, (life, accidents, blood, screening)),
        ("mean-field", "mean-field", None, mean_field, correlated),
        ("columns shuffled", "shuffled", None, everywhere(shuffled), (dose, weighings, engel)),
        ("half the data", "term", "dead", of_other(rows=slice(20)), (dose,)),
        ("data twice", "term", "hours", of_other(rows=np.tile(np.arange(14), 2)), (life,)),
        ("noise's variance for sd", "term", "grams", of_other(noise=9.0), (weighings,)),
        ("prior's variance for sd", "term", "weight", of_other(prior_sd=16.0), (weighings,)),
        ("prior's precision for sd", "term", "b", of_other(prior_sd=1 / 3), (dose,)),
        ("warm-up left in", "warm-up", None, everywhere(warming_up), (dose, life, lags)),
        ("one seed", "shared seed", None, everywhere(lambda z, _: z[[0] * 4]), (dose, engel)),
        ("shift of 0.3 sd", None, None, everywhere(lambda z, _: z + 0.3), several),
        ("spread 15% too small", None, None, everywhere(lambda z, _: 0.85 * z), several),
        ("heavy tails", None, None, everywhere(heavy_tailed), several),
    ]

    def report(draw: Any, build: Builder, rng: Generator) -> Any:
        return check(draw(build, rng), exact(build))

    for fault, kind, about, draw, builders in planted:
        for build in builders:
            yield Case(fault, kind, about, build.__name__, partial(report, draw, build))


def of_nuts() -> Iterator[Case]:
    for build in (models.unordered_mixture, models.one_factor, models.two_beacons):
        yield Case("several modes", "missed mode", None, build.__name__, partial(sampled, build))
    funnels = {models.trials: "odds", models.classrooms: "effect", models.drift: "level"}
    for build, about in funnels.items():
        yield Case("centred hierarchy", "funnel", about, build.__name__, partial(sampled, build))


def of_calibration() -> Iterator[Case]:
    def report(model: pm.Model, options: dict[str, Any], rng: Generator) -> Any:
        seed = int(rng.integers(2**31))
        return calibrate(model, simulations=SIMULATIONS, draws=100, workers=0, seed=seed, **options)

    def one_for_all(law: models.Conjugate, theta: Any, rng: Generator, size: Any) -> Any:
        return np.full(size, law.draw_data(rng, theta, None, 1))

    def too_large(law: models.Conjugate, theta: Any, rng: Generator, size: Any) -> Any:
        return law.draw_data(rng, theta, size, 1.3)

    for law in models.CONJUGATES:
        planted: list[tuple[str, str | None, str | None, Any, dict[str, Any]]] = [
            ("`random` unlike `logp`", "random", "y", partial(one_for_all, law), {}),
            ("`random` unlike `logp`", "random", "y", partial(too_large, law), {}),
            ("wrong prior", "prior", "theta", None, {"simulator": law.simulator(prior=2)}),
            ("wrong likelihood", "likelihood", "y", None, {"simulator": law.simulator(data=1.3)}),
            ("data left out", "data left out", "y", None, {"sampler": law.sampler(slice(4))}),
            ("data twice", "counted twice", "y", None, {"sampler": law.sampler([*range(12)] * 2)}),
            ("biased sampler", None, None, None, {"sampler": law.sampler(factor=1.15)}),
        ]
        for fault, kind, about, random, options in planted:
            run = partial(report, law.model(random), {"sampler": law.sampler()} | options)
            yield Case(f"`calibrate`: {fault}", kind, about, law.title, run, CALIBRATIONS)


def outcome(case: Case, report: Any) -> str:
    if (cause := report.cause) is None:
        return "none"
    is_right = cause.kind == case.kind and case.about in (None, *cause.subject)
    return "right" if is_right else "wrong"


def planted(scale: float, seed: int) -> None:
    tallies: dict[str, Counter[str]] = {}
    nameable, others = Counter[str](), Counter[str]()
    for case in (*of_draws(), *of_nuts(), *of_calibration()):
        rng = np.random.default_rng([seed, *(case.fault + case.title).encode()])
        for _ in range(max(round(scale * case.runs), 1)):
            report = case.report(rng)
            found = ["runs", outcome(case, report), report.verdict]
            tallies.setdefault(case.fault, Counter()).update(found)
            (nameable if case.kind else others).update(found)
    columns = "runs", "agree", "right", "wrong", "none"
    print_header("fault", "runs", "agree", "right cause", "wrong cause", "no cause")
    tallies |= {"all with a cause to name": nameable, "all with none": others}
    for fault, tally in tallies.items():
        print_row([fault, *(str(tally[column]) for column in columns)])
    right, both = nameable["right"] / nameable["runs"], nameable + others
    print(f"\nRight: {percent(right)}. Wrong: {percent(both['wrong'] / both['runs'])} of all runs.")


def centred_schools() -> pm.Model:
    y, se = [28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", theta, se, observed=y)
    return model


def schools(scale: float, seed: int) -> None:
    print_header("form", "runs", "agree", "disagree", "any cause", "tau, and theta non-centred")
    forms = {
        "centred": (centred_schools, SCHOOL_RUNS),
        "non-centred": (textbook.eight_schools, HEALTHY_RUNS),
    }
    for form, (build, runs) in forms.items():
        rng, tally = np.random.default_rng([seed, *form.encode()]), Counter[str]()
        for _ in range(runs := max(round(scale * runs), 1)):
            report = sampled(build, rng)
            tally[report.verdict] += 1
            if cause := report.cause:
                tally["cause"] += 1
                tally["cure"] += "tau" in cause.subject and "Write theta non-centred" in cause.cure
        counts = (tally[each] for each in ("agree", "disagree", "cause", "cure"))
        print_row([form, *map(str, (runs, *counts))])


def slow_chains(runs: int, rng: Generator) -> Iterator[tuple[str, Any, Any]]:
    """Correct chains that often leave an end unvisited: a title, the law, and all the runs."""
    count, length = runs * SIZE[0], SIZE[1]
    for rho in (0.9, 0.98):
        yield f"autocorrelation {rho}", stats.norm(), autoregressive(rho, (count, length), rng)
    slow, fast = autoregressive(0.999, (count, length), rng), rng.normal(size=(count, length))
    for share in (0.2, 0.8):
        mixed = share**0.5 * slow + (1 - share) ** 0.5 * fast
        yield f"{share:.0%} of the variance hardly moves", stats.norm(), mixed
    walks = {
        "Cauchy": (stats.cauchy(), 2.0),
        "inverse gamma": (stats.invgamma(3), 0.15),
        "log-normal": (stats.lognorm(1), 1.0),
        "gamma with a pole": (stats.gamma(0.3), 0.5),
        "beta with two poles": (stats.beta(0.1, 0.5), 2.0),
    }
    for title, (law, step) in walks.items():
        start = law.rvs(count, random_state=rng)
        yield f"random walk, {title}", law, random_walk(law.logpdf, start, step, length, rng)


def unreached(scale: float, seed: int) -> None:
    """The test of an unreached region by itself, at levels loose enough to count its alarms."""
    levels, runs = (0.05, 0.001), max(round(scale * SLOW_RUNS), 1)
    print_header("correct chains", "runs", "an end unvisited", *(f"alarms at {a}" for a in levels))
    for title, law, every in slow_chains(runs, np.random.default_rng(seed)):
        reference, probs = prepare({"x": law}), []
        for draws in every.reshape(runs, *SIZE):
            scored = reference.score("x", draws, None)
            regions = reach.unreached(draws, scored, law, Mixing(SIZE[0]))
            probs += [2 * region.prob for region in regions[:1]]
        counts = runs, len(probs), *(np.sum(np.array(probs) < level) for level in levels)
        print_row([title, *map(str, counts)])


PARTS = {"planted": planted, "schools": schools, "unreached": unreached}

if __name__ == "__main__":
    options = arguments(__doc__, list(PARTS))
    for part in options.parts or PARTS:
        PARTS[part](options.scale, options.seed)
