"""Models built to get a wrong answer. Each must be solved within its stated error, or refused."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from bayestwin.errors import NoAnswerError
from tests.derive.quick import derived

Y = np.array([4.1, 5.2, 6.3, 4.8, 5.5])
GRID = np.linspace(-12, 12, 2_400_001)


def on_grid(log_density):
    weights = np.exp(log_density(GRID))
    mean = np.average(GRID, weights=weights)
    return mean, np.sqrt(np.average((GRID - mean) ** 2, weights=weights))


def mixed(weights, means, sds):
    mean = np.dot(weights, means)
    return mean, np.sqrt(np.dot(weights, np.square(sds) + (np.array(means) - mean) ** 2))


def faint_mode_by_a_wall():
    """Far out the density rises, and then ends. That does not make it improper."""
    x = pm.Flat("x")
    logp = pt.logaddexp(-(x**2) / 2, -300 - ((x - 1100) / 20) ** 2 / 2)
    pm.Potential("density", pt.switch(x < 2000, logp, -np.inf))
    return {"x": (0, 1)}


def far_small_mode():
    pm.NormalMixture("x", [0.997, 0.003], [0, 40], [1, 1])
    return {"x": mixed([0.997, 0.003], [0, 40], [1, 1])}


def remote_narrow_mode():
    pm.NormalMixture("x", [0.7, 0.3], [0, 5000], [1, 0.01], initval=0)
    return {"x": mixed([0.7, 0.3], [0, 5000], [1, 0.01])}


def spike_on_a_slab():
    pm.NormalMixture("x", [0.9, 0.1], [0, 1], [1, 0.002])
    return {"x": mixed([0.9, 0.1], [0, 1], [1, 0.002])}


def mirror_mode():
    x = pm.Normal("x", 0.3, 3)
    pm.Normal("y", abs(x), 0.5, observed=Y)
    fit = stats.norm(Y.mean(), 0.5 / np.sqrt(5))
    return {"x": on_grid(lambda x: stats.norm.logpdf(x, 0.3, 3) + fit.logpdf(abs(x)))}


def product_of_two():
    """Each factor is Gaussian given the other, but the two together are not."""
    a, b = pm.Normal("a", 0.2, 1), pm.Normal("b", 0, 1)
    pm.Normal("y", a * b, 0.3, observed=2.0)
    return {
        "a": on_grid(lambda a: -((a - 0.2) ** 2) / 2 + stats.norm.logpdf(2, 0, np.hypot(a, 0.3)))
    }


def two_modes_in_six_dimensions():
    parts = [pm.MvNormal.dist(np.full(6, at), sd**2 * np.eye(6)) for at, sd in ((0, 1), (9, 0.5))]
    pm.Mixture("x", [0.8, 0.2], parts, initval=np.zeros(6))
    return {"x[3]": mixed([0.8, 0.2], [0, 9], [1, 0.5])}


def groups_with_second_modes():
    pm.NormalMixture("x", [0.9, 0.1], [0, 60], [1, 1], shape=30, initval=np.zeros(30))
    return {"x[7]": mixed([0.9, 0.1], [0, 60], [1, 1])}


def narrow_band():
    x = pm.Normal("x")
    pm.Potential("band", 1.5 * (abs(x - 0.8) < 0.13))
    return {"x": on_grid(lambda x: -(x**2) / 2 + 1.5 * (abs(x - 0.8) < 0.13))}


def band_among_many_gaussians():
    x = pm.Normal("x", shape=40)
    pm.Potential("band", 1.5 * (abs(x[5] - 2.3) < 0.05))
    return {"x[5]": on_grid(lambda x: -(x**2) / 2 + 1.5 * (abs(x - 2.3) < 0.05))}


def wall():
    pm.Potential("wall", pt.switch(pm.Normal("x") > 0.4, 0, -np.inf))
    return {"x": (stats.truncnorm(0.4, np.inf).mean(), stats.truncnorm(0.4, np.inf).std())}


def slanted_wall():
    x = pm.Normal("x", shape=5)
    pm.Potential("wall", pt.switch(x.sum() > 0, 0, -np.inf))
    return {"x[0]": (np.sqrt(2 / np.pi / 5), np.sqrt(1 - 2 / np.pi / 5))}


def kinks():
    pm.Laplace("x", 1, 2, shape=2)
    return {"x[1]": (1, 2 * np.sqrt(2))}


def gaussian_until_far_out():
    """The Huber loss is quadratic at every point that a timid probe would try."""
    x = pm.Flat("x")
    pm.Potential("huber", -pt.switch(abs(x) < 3, x**2 / 2, 3 * abs(x) - 4.5))
    return {"x": on_grid(lambda x: -np.where(abs(x) < 3, x**2 / 2, 3 * abs(x) - 4.5))}


def curved_ridge():
    pm.Logistic("z", 3 * pm.Normal("x") ** 2, 0.02)
    return {"x": (0, 1)}


def ring():
    x = pm.Flat("x", shape=2, initval=[1.0, 0.5])
    pm.Potential("ring", -(((x**2).sum() - 25) ** 2) / 8)
    return {"x[0]": (0, np.sqrt(12.5))}


def funnel_of_logistics():
    pm.Logistic("x", 0, pt.exp(pm.Normal("v", 0, 1.5) / 2), shape=6)
    return {"v": (0, 1.5), "x[0]": (0, np.sqrt(np.exp(1.125) * np.pi**2 / 3))}


def far_from_the_start():
    pm.StudentT("x", nu=30, mu=3e7, sigma=0.02, initval=0)
    return {"x": (3e7, 0.02 * np.sqrt(30 / 28))}


def straight_ridge():
    pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=Y)


def ridge_of_a_logistic():
    pm.Bernoulli("y", logit_p=pm.Flat("a") + pm.Flat("b"), observed=[0, 1, 1])


def separated_data():
    pm.Bernoulli("y", logit_p=pm.Flat("b") * np.array([-2.0, -1, 1, 2]), observed=[0, 0, 1, 1])


def too_few_data():
    pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=Y[:2])


def one_value():
    """The density of log σ rises until σ² overflows, and piles up there like a proper one."""
    pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=Y[:1])


def haldane():
    p = pm.Uniform("p")
    pm.Potential("prior", -pt.log(p * (1 - p)))
    pm.Bernoulli("y", p, observed=[1, 1, 1])


def flat_on_log_tau():
    """The data favour a large τ so strongly that only a far plateau makes this improper."""
    theta = pm.Normal("z", shape=5) * pt.exp(pm.Flat("log_tau"))
    pm.Normal("y", theta, 0.4, observed=Y)


def unused_flat():
    pm.Flat("idle")
    pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=[1, 2])


def endless_modes():
    pm.Normal("y", pt.sin(pm.Flat("phase")), 0.05, observed=0.3)


SOLVED = [
    *(far_small_mode, remote_narrow_mode, spike_on_a_slab, mirror_mode, product_of_two),
    *(two_modes_in_six_dimensions, narrow_band, wall, slanted_wall, kinks, gaussian_until_far_out),
    *(ring, funnel_of_logistics, far_from_the_start, faint_mode_by_a_wall),
]
REFUSED = {
    groups_with_second_modes: "another mode",
    straight_ridge: "improper.* a and b",
    ridge_of_a_logistic: "improper.* a and b",
    separated_data: "improper.* b",
    too_few_data: "improper.* sigma",
    one_value: "improper.* sigma",
    haldane: "improper|no usable",
    flat_on_log_tau: "improper.* log_tau",
    unused_flat: "improper.* idle",
    endless_modes: "new modes",
}


# Which of the two happens to these depends on the seed.
EITHER = {band_among_many_gaussians: "wall or a step", curved_ridge: "ridge"}


@pytest.mark.parametrize("build", [*SOLVED, *EITHER])
@pytest.mark.slow
def test_a_trap_is_solved_within_the_stated_error(build):
    with pm.Model() as model:
        truths = build()
    try:
        exact, refusal = derived(model), None
    except NoAnswerError as error:
        refusal = str(error)
    if refusal is not None:
        assert build in EITHER, refusal
        assert EITHER[build] in refusal
        return
    for name, (mean, sd) in truths.items():
        found = exact.marginal(name)
        # The grid that gives some of the true values is itself good to 1e-5.
        assert max(abs(found.mean() - mean), abs(found.std() - sd)) / sd <= exact.error + 1e-5


@pytest.mark.parametrize("build", REFUSED)
@pytest.mark.slow
def test_a_trap_is_refused_with_the_reason(build):
    with pm.Model() as model:
        build()
    with pytest.raises(NoAnswerError, match=REFUSED[build]):
        derived(model)
