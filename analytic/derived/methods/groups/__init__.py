"""Integrate out scalars that are independent given the rest, each by quadrature of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from bayestwin.analytic.derived import audit, structure
from bayestwin.analytic.derived.answer import Answer, Integrate
from bayestwin.analytic.derived.methods import discrete
from bayestwin.analytic.derived.methods.groups.sweep import GroupsGiven, sweep
from bayestwin.analytic.derived.modes import moved
from bayestwin.analytic.derived.problem import Conditional, Problem
from bayestwin.arrays import Booleans, Floats, Indices

# The widths of a sweep's panels. The finest is for when there is only one sweep to make.
COARSEST, FINE, FINEST = 1 / 2, 1 / 16, 1 / 64
MARGIN = 1.5  # the gap to a finer sweep is a little less than the gap to the truth
SWEPT = np.array([-7.5, 0, 7.5])  # the normal scores of a sweep's ends and middle
SATURATED = (30, 40)  # here a logit has run out of digits, and rounding may turn its derivative


def rank(problem: Problem) -> float | None:
    """A sweep is costly, so it comes first only where it saves many dimensions.

    Annealing is quicker than one that saves few, or has many hubs, but takes no discrete entries.
    """
    if len(problem.inner) or problem.modes is not None:
        return None
    settings, hubs, count = problem.settings, len(_hubs(problem)), len(problem.continuous)
    alone = len(problem.discrete) > 0 or count <= settings.most_scanned
    most = settings.most_shared if alone else settings.most_swept
    if hubs > min(most, count - 1):
        return None
    others = count - len(problem.structure.gaussian)
    # A grid takes three entries in fewer evaluations than a sweep under one hub does.
    saves = others >= max(hubs + 2, 4 if hubs else 3) and (
        hubs <= settings.most_swept or others > 9
    )
    if saves or (len(problem.discrete) and others and not hubs):
        return 0
    return 3 if alone else None


def answers(problem: Problem, rest: Integrate) -> Iterator[Answer]:
    """One, whose error is the gap to a sweep of half the step, and to the true density."""
    inner = np.delete(problem.continuous, _hubs(problem))
    names, given = problem.model.listed(inner), " given the rest" * (len(inner) < problem.model.dim)
    problem = replace(
        problem,
        steps=(f"integrating {names} one at a time, as independent{given}",),
        inner=inner,
        if_no_mode=(
            f"The density of {names} does not fall away smoothly on both sides: the posterior may "
            "be improper, or have a wall."
        ),
    )
    problem = discrete.enumerated(swept(problem, COARSEST))
    near = _near_modes(problem)
    audit.require_one_mode(problem, near[:4], _far, partial(_uphill, problem))
    step, error = _fine_enough(problem, near)
    answer = rest(swept(problem, step))
    problem.budget.begin("checking")
    # The sweep's own error is counted already, so a fine one isolates that of the structure.
    outer = answer.rule.typical(min(16, len(answer.rule.points)))
    yield answer.worse_by(error + audit.misfit(swept(problem, min(step / 2, FINE)), outer))


def _hubs(problem: Problem) -> Indices:
    return structure.separate(problem.structure.linked, problem.continuous, 1)[0]


def swept(problem: Problem, step: float) -> Problem:
    panels = int(14 / step)  # a normal's sweep runs from t = −7 to 7
    condition: Callable[[Floats], GroupsGiven] = partial(sweep, problem.budget, problem.inner, step)
    size = 2 * panels * len(problem.inner)
    if len(problem.outer):
        return replace(problem, condition=condition, cost=3 * panels, size=size)
    # There is then only one law, however often it is asked for.
    only = condition(problem.whole(np.empty((1, 0))))
    return replace(problem, condition=only.for_each, cost=1, size=size)


def _near_modes(problem: Problem) -> Floats:
    """The heaviest mode, and draws of the Laplace approximation."""
    modes, rng = problem.found, problem.rng
    rows = rng.choice(
        len(modes), 12 * bool(len(problem.outer)), p=special.softmax(modes.log_masses)
    )
    steps = np.einsum(
        "nij,nj->ni", modes.scales[rows], rng.standard_normal((len(rows), modes.size))
    )
    drawn = moved(modes.points[rows], steps)
    return np.concatenate([modes.points[:1], drawn[np.isfinite(problem.logp(drawn))]])


def _fine_enough(problem: Problem, outer: Floats) -> tuple[float, float]:
    """A step whose halving changes little at these points, and a bound on its error."""
    settings = problem.settings
    if not len(problem.outer):
        goal = settings.rounding
    elif len(problem.continuous) <= 1 and problem.found.most_in_a_state() <= 2:
        goal = settings.fine_error
    else:
        goal = settings.error / 5
    step, finest = COARSEST, FINE if len(problem.outer) else FINEST
    error = MARGIN * _gap(problem, step, outer)
    while error > goal and step > finest:
        finer = MARGIN * _gap(problem, step / 2, outer)
        if error < settings.error / 5 and not finer < error / 4:  # rounding sets it by now
            break
        step, error = step / 2, finer
    return step, error


def _gap(problem: Problem, step: float, outer: Floats) -> float:
    """How far a sweep of half the step moves the groups' masses and quantiles, in sds."""
    scores, gaps, masses = np.linspace(-3, 3, 14), [], []
    probs = special.softmax(-(scores**2) / 2)
    for rows, better in swept(problem, step / 2).given(outer):
        law = sweep(problem.budget, problem.inner, step, problem.whole(outer[rows]))
        gaps.append(probs @ (better.scores(law.quantiles(scores)) - scores[:, None]) ** 2)
        masses.append(law.log_mass - better.log_mass)
    moved_most = np.sqrt(np.concatenate(gaps).mean(axis=0).max())
    return float(moved_most + np.sqrt(np.mean(np.concatenate(masses) ** 2)))


def _far(law: Conditional) -> Floats:
    """From each end of the sweep to a thousand times as far."""
    low, middle, high = np.split(law.quantiles(SWEPT), 3, axis=1)
    reaches = np.geomspace(1, 1000, audit.FAR_POINTS // 2)[:, None]
    return np.concatenate([middle + (end - middle) * reaches for end in (low, high)], axis=1)


def _uphill(problem: Problem, outer: Floats, law: Conditional, inner: Floats) -> Booleans:
    """Which scalars' densities rise outwards, somewhere beyond their sweep."""
    low, middle, high = np.split(law.quantiles(SWEPT), 3, axis=1)
    grad = problem.budget.grad(problem.whole(outer, inner))[..., problem.inner]
    uphill = np.isfinite(grad) & (grad * (inner - middle) > 0) & ((inner <= low) | (inner >= high))
    saturated = (np.abs(inner) >= SATURATED[0]) & (np.abs(inner) < SATURATED[1])
    return np.asarray((uphill & ~saturated).any(axis=(0, 1)))
