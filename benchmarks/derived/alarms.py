"""False alarms against each kind of derived reference.

Run it as `python -m benchmarks.derived.alarms`. The draws come from closed forms, so they owe
nothing to the reference that judges them. Each reference is derived again, with a new seed, for
every 50 runs, so that no one rule's luck decides a row.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

from bayestwin import Verdict, check, derive
from bayestwin.compare.twins import TWINS
from bayestwin.models.backends import as_model
from benchmarks.runner import arguments, print_header, print_row

SIZE = (4, 500)
RUNS, RUNS_A_REFERENCE = 500, 50
COUNTS = np.array([12, 3, 7, 1, 20])


def grid():
    case = TWINS["normal"].example()
    truth = case.exact()
    return case.model(), lambda rng: truth.sample(SIZE, rng)


def sobol():
    with pm.Model() as model:
        pm.Multinomial("y", COUNTS.sum(), pm.Dirichlet("p", np.ones(5)), observed=COUNTS)
    return model, lambda rng: {"p": rng.dirichlet(1 + COUNTS, SIZE)}


def groups():
    """The shared rate is drawn from a fine table of its collapsed density."""
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 3, pm.Gamma("b", 4, 8), shape=5), observed=COUNTS)
    edges = np.linspace(0, 4, 400_001)
    middles = edges[1:] - 5e-6
    logp = stats.gamma.logpdf(middles, 4, scale=1 / 8)
    logp += stats.nbinom.logpmf(COUNTS[:, None], 3, middles / (1 + middles)).sum(axis=0)
    cdf = np.append(0, special.softmax(logp).cumsum())

    def sample(rng):
        b = np.interp(rng.random(SIZE), cdf, edges)
        return {"b": b, "rate": rng.gamma(3 + COUNTS, 1 / (1 + b[..., None]))}

    return model, sample


def discrete():
    t = np.arange(60)
    y = np.random.default_rng(0).normal(1.0 * (t < 25))
    with pm.Model() as model:
        tau, level = pm.DiscreteUniform("tau", 1, 59), pm.Normal("level", shape=2)
        pm.Normal("y", pt.switch(t < tau, level[0], level[1]), 1, observed=y)
    counts = np.column_stack([t[1:], 60 - t[1:]]) + 1
    sums = np.column_stack([y.cumsum()[:-1], y.sum() - y.cumsum()[:-1]])
    probs = special.softmax(np.sum(sums**2 / counts - np.log(counts), axis=1) / 2)

    def sample(rng):
        at = rng.choice(59, SIZE, p=probs)
        return {"tau": at + 1, "level": rng.normal(sums[at] / counts[at], counts[at] ** -0.5)}

    return model, sample


ROWS = {"grid": grid, "Sobol": sobol, "groups": groups, "discrete": discrete}


def main() -> None:
    options = arguments(__doc__, list(ROWS))
    print_header("Reference", "Runs", "Disagree, α 0.01", "Disagree, α 0.001", "Agree, α 0.01")
    for kind in options.parts or ROWS:
        (model, sample), runs = ROWS[kind](), max(round(RUNS * options.scale), 1)
        model, rng = as_model(model), np.random.default_rng([options.seed, *kind.encode()])
        loose, strict, agreed = 0, 0, 0
        for run in range(runs):
            if not run % RUNS_A_REFERENCE:
                exact = derive(model, seed=rng)
            verdict = check(draws := sample(rng), exact, alpha=0.01).verdict
            agreed += verdict is Verdict.AGREE
            if verdict is Verdict.DISAGREE:  # only then can the stricter level disagree
                loose += 1
                strict += check(draws, exact, alpha=0.001).verdict is Verdict.DISAGREE
        print_row([kind, *map(str, (runs, loose, strict, agreed))])


if __name__ == "__main__":
    main()
