"""One regression with group intercepts, in every language, and each language's own sampler."""

import numpy as np

ROWS_PER_GROUP = 10
STAN = """
data { int N, G; array[N] int group; vector[N] x, y; }
parameters { real a, b; real<lower=0> tau, sigma; vector[G] z; }
model {
  a ~ normal(0, 5); b ~ normal(0, 5); tau ~ normal(0, 1); sigma ~ normal(0, 1); z ~ std_normal();
  y ~ normal(a + b * x + tau * z[group], sigma);
}
"""


def data(groups: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng, group = np.random.default_rng(0), np.repeat(np.arange(groups), ROWS_PER_GROUP)
    x = rng.normal(size=len(group))
    return group, x, rng.normal(1 + x / 2 + rng.normal(0, 0.4, groups)[group])


def in_pymc(groups: int):
    """The model as `check` takes it, and a function that samples it. So too for the others."""
    import pymc as pm

    group, x, y = data(groups)
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 5), pm.Normal("b", 0, 5)
        effects = pm.HalfNormal("tau", 1) * pm.Normal("z", shape=groups)
        pm.Normal("y", a + b * x + effects[group], pm.HalfNormal("sigma", 1), observed=y)
    return model, lambda draws: pm.sample(draws, chains=4, model=model, random_seed=1, quiet=True)


def in_bambi(groups: int):
    import bambi as bmb
    import pandas as pd

    rows = pd.DataFrame(dict(zip(("group", "x", "y"), data(groups), strict=True)))
    model = bmb.Model("y ~ x + (1|group)", rows)
    return model, lambda draws: model.fit(draws, chains=4, random_seed=1, quiet=True)


def in_stan(groups: int):
    import stanli

    from bayestwin import from_stan

    group, x, y = data(groups)
    given = {"N": len(y), "G": groups, "group": group + 1, "x": x, "y": y}

    def sample(draws: int):
        program = stanli.Model(stan_code=STAN, data=given)
        return program.sample(chains=4, samples=draws, seed=1, refresh=0)

    return from_stan(STAN, given), sample


def in_numpyro(groups: int):
    import jax
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS

    from bayestwin import from_numpyro

    def function(group, x, y):
        a, b = (numpyro.sample(name, dist.Normal(0, 5)) for name in "ab")
        tau, sigma = (numpyro.sample(name, dist.HalfNormal(1)) for name in ("tau", "sigma"))
        z = numpyro.sample("z", dist.Normal().expand([groups]))
        numpyro.sample("y", dist.Normal(a + b * x + tau * z[group], sigma), obs=y)

    def sample(draws: int):
        options = {"num_chains": 4, "chain_method": "vectorized", "progress_bar": False}
        mcmc = MCMC(NUTS(function), num_warmup=1000, num_samples=draws, **options)
        mcmc.run(jax.random.key(1), *data(groups))
        jax.block_until_ready(mcmc.get_samples())
        return mcmc

    return from_numpyro(function, *data(groups)), sample


LANGUAGES = {"PyMC": in_pymc, "Bambi": in_bambi, "Stan": in_stan, "NumPyro": in_numpyro}
