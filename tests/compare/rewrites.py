"""Models with their harmless rewrites and their slips, for live and for stored references."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

rng = np.random.default_rng(0)
X = rng.normal(3, 2, 40)
Y = 1 + 0.5 * X + rng.standard_t(4, 40)
GROUP = rng.integers(0, 5, 40)
SCORES = rng.normal(0, 1, 5)[GROUP] + rng.normal(0, 1, 40)
CURED = (rng.random(40) < 1 / (1 + np.exp(3 - X))).astype(int)
COUNTIES = ["Aitkin", "Anoka", "Becker", "Benton", "Carver"]
ORDER = rng.permutation(40)


def standard(x, ddof=1):
    return (x - x.mean()) / x.std(ddof=ddof)


def line(
    a=lambda: pm.Normal("a", 0, 5),
    b=lambda: pm.Normal("b", 0, 2),
    sigma=lambda: pm.HalfNormal("sigma", 2),
    likelihood=lambda mu, sigma, y: pm.StudentT("y", nu=4, mu=mu, sigma=sigma, observed=y),
    x=standard(X),  # noqa: B008
    y=Y,
    ratio=lambda a, b: b / (1 + a**2),
):
    with pm.Model() as model:
        a, b = a(), b()
        pm.Deterministic("ratio", ratio(a, b))
        likelihood(pm.Deterministic("fitted", a + b * x), sigma(), y)
    return model


def groups(
    centred=False,
    tau=lambda: pm.HalfCauchy("tau", 2),
    index=GROUP,
    counties=COUNTIES,
    raw="z",
    effect=lambda mu, tau, z: mu + tau * z,
):
    with pm.Model(coords={"county": counties}) as model:
        mu, tau = pm.Normal("mu", 0, 5), tau()
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="county")
        else:
            z = pm.Normal(raw, dims="county")
            theta = pm.Deterministic("theta", effect(mu, tau, z), dims="county")
        pm.Normal("y", theta[index], 1, observed=SCORES)
    return model


def logistic(likelihood=lambda eta: pm.Bernoulli("y", logit_p=eta, observed=CURED)):
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, 10, shape=2)
        likelihood(beta[0] + beta[1] * X)
    return model


def shares(prior=lambda: pm.Dirichlet("p", np.full(5, 2.0)), one_by_one=True):
    with pm.Model() as model:
        if one_by_one:
            pm.Categorical("y", prior(), observed=GROUP)
        else:
            pm.Multinomial("y", 40, prior(), observed=np.bincount(GROUP))
    return model


def on_the_log_scale(jacobian):
    def sigma():
        log_sigma = pm.Flat("log_sigma")
        prior = pm.logp(pm.HalfNormal.dist(2), pt.exp(log_sigma))
        pm.Potential("sigma_prior", prior + jacobian * log_sigma)
        return pm.Deterministic("sigma", pt.exp(log_sigma))

    return sigma


def in_two_parts(mu, sigma, y):
    for name, rows in (("early", slice(15)), ("late", slice(15, None))):
        pm.StudentT(name, nu=4, mu=mu[rows], sigma=sigma, observed=y[rows])


def as_a_potential(mu, sigma, y):
    pm.Potential("fit", -2.5 * pt.log1p(((y - mu) / sigma) ** 2 / 4) - pt.log(sigma))


def by_hand(eta):
    p = 1 / (1 + pt.exp(-eta))
    pm.Potential("y", pt.log(CURED * p + (1 - CURED) * (1 - p)))


def student(**scale):
    return lambda mu, sigma, y: pm.StudentT(
        "y", nu=4, mu=mu, observed=y, **{name: each(sigma) for name, each in scale.items()}
    )


# Each is (the original, the rewrite).
HARMLESS = {
    "centred": (groups, lambda: groups(centred=True)),
    "non-centred": (lambda: groups(centred=True), groups),
    "another name for the offsets": (groups, lambda: groups(raw="eta")),
    "labels in another order": (groups, lambda: groups(index=4 - GROUP, counties=COUNTIES[::-1])),
    "a folded Student t": (groups, lambda: groups(tau=lambda: pm.HalfStudentT("tau", 1, 2))),
    "rows in another order": (line, lambda: line(x=standard(X)[ORDER], y=Y[ORDER])),
    "a likelihood in two parts": (line, lambda: line(likelihood=in_two_parts)),
    "a Potential without constants": (line, lambda: line(likelihood=as_a_potential)),
    "a precision": (line, lambda: line(likelihood=student(lam=lambda sigma: sigma**-2))),
    "the log scale with its Jacobian": (line, lambda: line(sigma=on_the_log_scale(1))),
    "another transform": (
        line,
        lambda: line(
            sigma=lambda: pm.HalfNormal("sigma", 2, default_transform=transforms.log_exp_m1)
        ),
    ),
    "no transform": (
        line,
        lambda: line(sigma=lambda: pm.HalfNormal("sigma", 2, default_transform=None)),
    ),
    "a truncated normal": (
        line,
        lambda: line(sigma=lambda: pm.TruncatedNormal("sigma", 0, 2, lower=0)),
    ),
    "a scaled slope": (line, lambda: line(b=lambda: pm.Deterministic("b", 2 * pm.Normal("b0")))),
    "probabilities that lose digits": (logistic, lambda: logistic(by_hand)),
    "digits won back": (lambda: logistic(by_hand), logistic),
    "counts for categories": (shares, lambda: shares(one_by_one=False)),
}

# Each is (the original, the slip, the term at fault).
SLIPS = {
    "a prior 1% off": (line, lambda: line(b=lambda: pm.Normal("b", 0, 2.02)), "b"),
    "a prior a millionth off": (line, lambda: line(a=lambda: pm.Normal("a", 5e-6, 5)), "a"),
    "one lost row": (line, lambda: line(x=standard(X)[1:], y=Y[1:]), "y"),
    "one changed value": (line, lambda: line(y=Y + 0.1 * (np.arange(40) == 7)), "y"),
    "lam for sigma": (line, lambda: line(likelihood=student(lam=lambda sigma: sigma)), "y"),
    "the wrong ddof": (line, lambda: line(x=standard(X, ddof=0)), "y"),
    "a missing Jacobian": (line, lambda: line(sigma=on_the_log_scale(0)), "sigma"),
    "a variance for an sd": (line, lambda: line(a=lambda: pm.Normal("a", 0, 25)), "a"),
    "a column of responses": (
        line,
        lambda: line(likelihood=lambda mu, sigma, y: as_a_potential(mu, sigma, y[:, None])),
        "fit",
    ),
    "an index off by one": (groups, lambda: groups(index=GROUP - 1), "y"),
    "labels left in their old order": (groups, lambda: groups(counties=COUNTIES[::-1]), "y"),
    "a hyperprior 1% off, centred too": (
        groups,
        lambda: groups(centred=True, tau=lambda: pm.HalfCauchy("tau", 2.02)),
        "tau",
    ),
    "offsets scaled by the variance": (
        lambda: groups(centred=True),
        lambda: groups(effect=lambda mu, tau, z: mu + tau**2 * z),
        "z",
    ),
    "a Cauchy for a half-Cauchy": (
        groups,
        lambda: groups(tau=lambda: pm.Cauchy("tau", 0, 2)),
        "tau",
    ),
    "a bound far out": (
        line,
        lambda: line(b=lambda: pm.TruncatedNormal("b", 0, 2, lower=-20)),
        "b",
    ),
    "a probit for a logit": (
        logistic,
        lambda: logistic(lambda eta: pm.Bernoulli("y", pm.math.invprobit(eta), observed=CURED)),
        "y",
    ),
    "a flatter simplex": (shares, lambda: shares(lambda: pm.Dirichlet("p", np.full(5, 1.98))), "p"),
    "another Deterministic": (line, lambda: line(ratio=lambda a, b: b / (1 + a)), "ratio"),
}
