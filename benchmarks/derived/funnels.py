"""The verdicts on NUTS in centred funnels that take annealing, and on long non-centred runs.

Run it as `python -m benchmarks.derived.funnels`. The centred runs are at NUTS's defaults.
"""

from collections import Counter

import numpy as np
import nutpie
import pymc as pm

from bayestwin import Verdict, check, derive
from benchmarks.derived import hard
from benchmarks.runner import arguments, print_header, print_row

RUNS = 20


def crossed_funnel(other=False):
    rng = np.random.default_rng(18)
    with pm.Model() as model:
        eta, truth = hard.effects(rng, (12, 8), (0.2, 0.1), 60, not other)
        pm.Poisson("y", pm.math.exp(eta), observed=rng.poisson(np.exp(1 + truth)))
    return model


def main() -> None:
    options = arguments(__doc__)
    print_header("Likelihood", *(f"Centred: {verdict}" for verdict in Verdict), "Non-centred, long")
    for title, build in (("binomial", hard.nested_funnel), ("Poisson", crossed_funnel)):
        exact = derive(build(), seed=options.seed)
        centred, other = (nutpie.compile_pymc_model(build(form)) for form in (False, True))
        seeds = options.seed + np.arange(round(RUNS * options.scale))
        runs = (
            nutpie.sample(centred, chains=4, seed=int(seed), progress_bar=False) for seed in seeds
        )
        counts = Counter(check(run, exact).verdict for run in runs)
        settings = {"draws": 10_000, "chains": 4, "target_accept": 0.95, "progress_bar": False}
        long = check(nutpie.sample(other, seed=options.seed, **settings), exact)
        print_row([title, *(str(counts[verdict]) for verdict in Verdict), long.verdict])


if __name__ == "__main__":
    main()
