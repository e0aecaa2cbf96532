"""Models on which default NUTS is slow or wrong, each in two parameterisations.

`build()` is the form that is solved. `build(other=True)` has the same posterior of the variables
that the two share, and gives a second witness. Real data come from statsmodels.
"""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import interpolate, special

from benchmarks.derived.textbook import real, standard


def normal(name, mu, sd, shape, centred):
    if centred:
        return pm.Normal(name, mu, sd, shape=shape)
    return pm.Deterministic(name, mu + sd * pm.Normal(f"{name}_z", shape=shape))


def linear(X, sd, by_qr):
    """X @ beta, with beta either as it stands or in the basis of X's QR decomposition."""
    if not by_qr:
        return X @ pm.Normal("beta", 0, sd, shape=X.shape[1])
    Q, R = np.linalg.qr(X)
    theta = pm.Flat("theta", shape=X.shape[1])
    pm.Potential(
        "prior", -pt.sum(pm.Deterministic("beta", np.linalg.inv(R) @ theta) ** 2) / 2 / sd**2
    )
    return Q @ theta


def walk(name, sd, length, centred):
    """A random walk whose first value is N(0, 3)."""
    if centred:
        first = pm.Normal.dist(0, 3)
        return pm.GaussianRandomWalk(name, sigma=sd, init_dist=first, shape=length)
    z = pm.Normal(f"{name}_z", shape=length)
    return pm.Deterministic(name, pt.concatenate([3 * z[:1], sd * z[1:]]).cumsum())


def correlated(rng, rows, columns, correlation):
    own, shared = rng.normal(size=(rows, columns)), rng.normal(size=(rows, 1))
    return np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared


def _voters(categories):
    data = real("anes96")
    numbers = standard(data[["logpopul", "TVnews", "selfLR", "ClinLR", "DoleLR", "age"]])
    levels = pd.get_dummies(data[categories].astype(int).astype(str), drop_first=True)
    return data, np.column_stack([numbers, levels]).astype(float)


def wide_logistic(other=False):
    """Real: the vote in the 1996 American election, by 41 predictors."""
    data, X = _voters(["educ", "income", "PID"])
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Normal("a", 0, 5) + linear(X, 2.5, other), observed=data.vote)
    return model


def logistic_200(other=False):
    rng = np.random.default_rng(1)
    X = correlated(rng, 800, 199, 0.5)
    y = rng.random(800) < special.expit(X @ rng.normal(0, 0.1, 199))
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Normal("a", 0, 2) + linear(X, 0.3, other), observed=y)
    return model


def wide_poisson(other=False):
    """Real: visits to a doctor in the RAND experiment, by 6 predictors and their products."""
    data = real("randhie")[::20]
    X = standard(data[["lncoins", "idp", "lpi", "fmde", "physlm", "disea"]])
    X = np.column_stack([X, *(X[:, [i]] * X[:, i + 1 :] for i in range(5))])
    with pm.Model() as model:
        pm.Poisson("y", pt.exp(pm.Normal("a", 0, 3) + linear(X, 1, other)), observed=data.mdvis)
    return model


def wide_ordinal(other=False):
    """Real: party identification, on seven levels."""
    data, X = _voters(["educ"])
    with pm.Model() as model:
        ordered = {"transform": pm.distributions.transforms.ordered, "initval": np.arange(6) - 2.5}
        cuts = pm.Normal("cuts", 0, 3, shape=6, **ordered)
        y = data.PID.astype(int)
        pm.OrderedLogistic("y", linear(X, 2, other), cuts, observed=y, compute_p=False)
    return model


def survival(other=False):
    rng = np.random.default_rng(2)
    X = correlated(rng, 300, 30, 0.6)
    times = np.exp(2 + X @ rng.normal(0, 0.15, 30)) * rng.weibull(1.5, 300)
    with pm.Model() as model:
        scale = pt.exp(pm.Normal("a", 0, 5) + linear(X, 1, other))
        lives = pm.Weibull.dist(pm.Gamma("shape", 2, 1), scale)
        pm.Censored("y", lives, None, 10, observed=np.minimum(times, 10))
    return model


def effects(rng, sizes, sds, rows, centred):
    """The sum of several sets of effects, as a graph and as simulated."""
    total, truth = pm.Normal("mu", 0, 2), np.zeros(rows)
    for number, (size, sd) in enumerate(zip(sizes, sds, strict=True)):
        at = rng.integers(size, size=rows)
        truth += rng.normal(0, sd, size)[at]
        total += normal(f"u{number}", 0, pm.HalfNormal(f"tau{number}", 1), size, centred)[at]
    return total, truth


def crossed_logistic(other=False):
    rng = np.random.default_rng(3)
    with pm.Model() as model:
        eta, truth = effects(rng, (30, 12), (1.0, 0.3), 400, not other)
        pm.Bernoulli("y", logit_p=eta, observed=rng.random(400) < special.expit(truth))
    return model


def crossed_poisson(other=False):
    rng = np.random.default_rng(4)
    with pm.Model() as model:
        eta, truth = effects(rng, (200, 44), (0.5, 0.8), 1200, other)
        pm.Poisson("y", pt.exp(eta), observed=rng.poisson(np.exp(2 + truth)))
    return model


def eight_scales(other=False):
    rng = np.random.default_rng(5)
    with pm.Model() as model:
        sizes, sds = (4, 4, 5, 6, 8, 16, 20, 50), (0.5, 0.1, 0.3, 0.05, 0.6, 0.2, 0.1, 0.4)
        eta, truth = effects(rng, sizes, sds, 500, other)
        pm.Binomial("y", 5, logit_p=eta, observed=rng.binomial(5, special.expit(truth)))
    return model


def two_thousand(other=False):
    rng = np.random.default_rng(6)
    with pm.Model() as model:
        eta, truth = effects(rng, (1900, 97), (0.6, 0.5), 4000, other)
        pm.Poisson("y", pt.exp(eta), observed=rng.poisson(np.exp(1 + truth)))
    return model


def nested_funnel(other=False):
    """Classes in schools, with data so weak that both scales reach 0."""
    rng, school = np.random.default_rng(7), np.arange(32) // 4
    truth = rng.normal(rng.normal(0, 0.3, 8)[school], 0.2)
    with pm.Model() as model:
        means = normal("school", pm.Normal("mu", 0, 2), pm.HalfNormal("tau", 1), 8, not other)
        eta = normal("class", means[school], pm.HalfNormal("omega", 1), 32, not other)
        pm.Binomial("y", 12, logit_p=eta, observed=rng.binomial(12, special.expit(truth)))
    return model


def logistic_slopes(other=False):
    rng, group = np.random.default_rng(8), np.arange(600) // 20
    x, truth = rng.normal(size=600), rng.multivariate_normal([0, 1], [[1, 0.3], [0.3, 0.4]], 30)
    y = rng.random(600) < special.expit(truth[group, 0] + truth[group, 1] * x)
    with pm.Model() as model:
        sds, mu = pm.Exponential.dist(1, shape=2), pm.Normal("mu", 0, 2, shape=2)
        chol = pm.LKJCholeskyCov("packed", n=2, eta=2, sd_dist=sds, store_in_trace=False)[0]
        if other:
            ab = pm.MvNormal("ab", mu, chol=chol, shape=(30, 2))
        else:
            ab = pm.Deterministic("ab", mu + pm.Normal("z", shape=(30, 2)) @ chol.T)
        pm.Bernoulli("y", logit_p=ab[group, 0] + ab[group, 1] * x, observed=y)
    return model


def spline(other=False):
    """Real: a century of sunspots, under a penalised spline."""
    y = real("sunspots").SUNACTIVITY[-100:].round().to_numpy()
    knots = np.arange(-3, 41) * 100 / 37
    basis = interpolate.BSpline.design_matrix(np.arange(100.0), knots, 3).toarray()
    with pm.Model() as model:
        curve = basis @ walk("w", pm.HalfNormal("tau", 1), basis.shape[1], not other)
        pm.NegativeBinomial("y", mu=pt.exp(curve), alpha=pm.Gamma("alpha", 2, 0.1), observed=y)
    return model


def poisson_process(other=False):
    rng, x = np.random.default_rng(9), np.linspace(0, 10, 25)
    with pm.Model() as model:
        length, size = pm.InverseGamma("length", 5, 8), pm.HalfNormal("size", 1)
        process = pm.gp.Latent(cov_func=size**2 * pm.gp.cov.Matern32(1, length))
        f = process.prior("f", x[:, None], reparameterize=not other)
        counts = rng.poisson(np.exp(1.5 + np.sin(x)))
        pm.Poisson("y", pt.exp(pm.Normal("mu", 0, 2) + f), observed=counts)
    return model


def _volatility(returns, centred):
    with pm.Model() as model:
        level = walk("level", pm.Exponential("step", 10), len(returns), centred)
        pm.StudentT("y", pm.Gamma("nu", 2, 0.1), sigma=pt.exp(level), observed=returns)
    return model


def _growth():
    return standard(np.diff(np.log(real("macrodata").realgdp)))


def volatility(other=False):
    """Real: the quarterly growth of American GDP."""
    return _volatility(_growth(), not other)


def long_volatility(other=False):
    rng = np.random.default_rng(10)
    return _volatility(np.exp(rng.normal(0, 0.08, 500).cumsum()) * rng.standard_t(8, 500), other)


def spatial(other=False):
    """Counts on a 10 × 10 map, with a conditional autoregression and an effect for each cell."""
    rng, line = np.random.default_rng(11), np.eye(10, k=1) + np.eye(10, k=-1)
    touches = np.kron(line, np.eye(10)) + np.kron(np.eye(10), line)
    precision = np.diag(touches.sum(axis=1)) - 0.99 * touches
    root = np.linalg.cholesky(np.linalg.inv(precision))
    truth = 1.5 + 0.6 * root @ rng.normal(size=100) + rng.normal(0, 0.15, 100)
    with pm.Model() as model:
        sd = pm.HalfNormal("sd", 1)
        if other:
            field = pm.Deterministic("field", sd * (root @ pm.Normal("z", shape=100)))
        else:
            field = pm.CAR("field", np.zeros(100), touches, 0.99, sd**-2)
        own = normal("own", pm.Normal("mu", 0, 2), pm.HalfNormal("tau", 1), 100, False)
        pm.Poisson("y", pt.exp(field + own), observed=rng.poisson(np.exp(truth)))
    return model


def item_response(other=False):
    rng = np.random.default_rng(12)
    eta = rng.lognormal(0, 0.4, 20) * (rng.normal(size=(100, 1)) - rng.normal(size=20))
    y = rng.random(eta.shape) < special.expit(eta)
    with pm.Model() as model:
        log_slope = normal("log_slope", 0, pm.HalfNormal("tau", 0.5), 20, not other)
        level = normal("level", pm.Normal("mu", 0, 2), pm.HalfNormal("omega", 2), 20, not other)
        ability = pm.Normal("ability", shape=100)
        pm.Bernoulli("y", logit_p=pt.exp(log_slope) * (ability[:, None] - level), observed=y)
    return model


def _sparse(seed, rows, split):
    """X @ beta under a horseshoe. A half-Cauchy is a half-normal times an inverse gamma's root."""
    rng = np.random.default_rng(seed)
    X = correlated(rng, rows, 50, 0.2)
    if split:
        squares = pm.InverseGamma("squares", 0.5, 0.5, shape=50)
        local = pm.Deterministic("local", pm.HalfNormal("halves", shape=50) * pt.sqrt(squares))
    else:
        local = pm.HalfCauchy("local", 1, shape=50)
    return rng, X, pm.HalfCauchy("tau", 0.1) * local, X[:, :5] @ [2, -1.5, 1, 0.5, -0.3]


def horseshoe(other=False):
    with pm.Model() as model:
        rng, X, scales, truth = _sparse(13, 100, other)
        beta = normal("beta", 0, scales, 50, False)
        pm.Normal("y", X @ beta, pm.HalfNormal("sigma", 2), observed=rng.normal(truth))
    return model


def logistic_horseshoe(other=False):
    """Regularised, and centred."""
    with pm.Model() as model:
        rng, X, scales, truth = _sparse(14, 200, other)
        beta = normal("beta", 0, (scales**-2 + 2.0**-2) ** -0.5, 50, not other)
        pm.Bernoulli("y", logit_p=X @ beta, observed=rng.random(200) < special.expit(truth))
    return model


def own_variances(other=False):
    """Real: each firm's investment has a level and a scale of its own."""
    data = real("grunfeld")
    firm, y = pd.factorize(data.firm)[0], standard(np.log(data.invest))
    with pm.Model() as model:
        level = normal("level", pm.Normal("mu"), pm.HalfNormal("tau"), 11, not other)
        log_sd = normal("log_sd", pm.Normal("nu", 0, 2), pm.HalfNormal("omega"), 11, not other)
        slope = pm.Normal("slope") * standard(np.log(data.capital))
        pm.StudentT("y", 4, level[firm] + slope, sigma=pt.exp(log_sd)[firm], observed=y)
    return model


def positive(name, median, sd, by_log, shape=()):
    if by_log:
        return pm.Deterministic(name, median * pt.exp(sd * pm.Normal(f"{name}_z", shape=shape)))
    return pm.LogNormal(name, np.log(median), sd, shape=shape)


def hidden_markov(other=False):
    """Real: calm and rough spells of American GDP. The two states may swap their labels."""
    y = _growth()[100:]
    with pm.Model() as model:
        stay, mu = pm.Beta("stay", 8, 2, shape=2), pm.Normal("mu", shape=2)
        sd = positive("sd", 0.7, 0.7, other, 2)
        likelihoods = pt.exp(-(((y[:, None] - mu) / sd) ** 2) / 2) / sd

        def forward(likelihood, joint, stay):
            return (joint * stay + (joint * (1 - stay))[::-1]) * likelihood

        scanned = pytensor.scan(forward, [likelihoods], [pt.ones(2)], [stay], return_updates=False)
        pm.Potential("y", pt.log(scanned[-1].sum()))
    return model


def epidemic(other=False):
    """An SIR model, by Euler's method."""

    def day(susceptible, ill, contact, recovery):
        caught = contact * susceptible * ill
        return susceptible - caught, ill + caught - recovery * ill

    state, ill = (0.995, 0.005), []
    for _ in range(20):
        ill.append((state := day(*state, 0.5, 0.2))[1])
    y = np.random.default_rng(15).poisson(300 * np.array(ill))
    with pm.Model() as model:
        rates = pm.Beta("contact", 2, 2), pm.Beta("recovery", 2, 4)
        first, seen = pm.Beta("first", 1, 100), positive("seen", 300, 1, other)
        ill = pytensor.scan(day, None, [1 - first, first], list(rates), 20, return_updates=False)[1]
        pm.Poisson("y", seen * ill, observed=y)
    return model


def three_components(other=False):
    """Six modes, one for each way to label the components."""
    rng = np.random.default_rng(16)
    y = rng.normal(rng.choice([-3, 0, 4], 90), 0.8)
    with pm.Model() as model:
        mu, sd = pm.Normal("mu", 0, 5, shape=3), positive("sd", 1, 0.4, other, 3)
        pm.NormalMixture("y", pm.Dirichlet("w", np.full(3, 3.0)), mu, sd, observed=y)
    return model


def two_decays(other=False):
    """A sum of two exponentials, whose rates and sizes trade off along a curved ridge."""
    t = np.linspace(0, 8, 30)
    y = np.random.default_rng(17).normal(3 * np.exp(-1.2 * t) + 2 * np.exp(-0.3 * t), 0.1)
    with pm.Model() as model:
        rate, size = positive("rate", 0.6, 1, other, 2), positive("size", 2, 1, other, 2)
        pm.Normal("y", pt.exp(-t[:, None] * rate) @ size, pm.HalfNormal("sigma"), observed=y)
    return model


MODELS = {
    1: [wide_logistic, logistic_200, wide_poisson, wide_ordinal, survival],
    2: [
        *(crossed_logistic, crossed_poisson, eight_scales, two_thousand, nested_funnel),
        *(logistic_slopes, spline, poisson_process, volatility, long_volatility, spatial),
    ],
    3: [item_response, horseshoe, logistic_horseshoe, own_variances],
    4: [hidden_markov, epidemic, three_components, two_decays],
}
# Variables whose elements may be relabelled together, which one chain of NUTS seldom does.
EXCHANGEABLE = {
    hidden_markov: ("stay", "mu", "sd"),
    three_components: ("mu", "sd", "w"),
    two_decays: ("rate", "size"),
}
