"""Draws that follow another density: one with no Jacobian, or with another weight on a term.

Each cause gives the log ratio of the run's density to the reference's. Both samples are weighted
to where they overlap, as in bridge sampling, and must then be alike.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from bayestwin.arrays import Floats, Indices
from bayestwin.compare.draws.diagnosis.evidence import Evidence, Gaps, some
from bayestwin.model import Model
from bayestwin.report import Cause

LEAST_OVERLAP = 0.15  # with less, samples that have little in common can be made to look alike
# A term that differs is seldom just a power of the right one, so this much of the gap may remain.
TERM_SLACK = 0.1
# Nearer to 1, a weight is only a small stretch. Past the most, a weak prior mimics any shift.
LEAST_FACTOR, MOST_WEIGHT = 1.5, 30
LEAST_WEIGHT = -0.3  # 0 but for noise, as of a term that is left out


class _Fit(NamedTuple):
    gaps: Gaps
    slope: float

    @property
    def misfit(self) -> float:
        return float(np.sum(self.gaps.sizes**2))


def missing_jacobian(evidence: Evidence, model: Model | None) -> Cause | None:
    found = []
    for variables, run, exact in _log_jacobians(evidence, model):
        if (fit := _bridged(evidence, run, exact, slope=-1.0)) and fit.gaps.explains(
            evidence.before
        ):
            found.append((fit.misfit, variables))
    if not found:
        return None
    variables = min(found)[1]
    return Cause(
        "jacobian",
        variables,
        f"the draws match the posterior without the Jacobian for {some(variables)}.",
        "Where the sampler moves on a log or logit scale, add log |dx/du| to its log density.",
    )


def _log_jacobians(
    evidence: Evidence, model: Model | None
) -> Iterator[tuple[tuple[str, ...], Floats, Floats]]:
    """Of each bounded variable's usual transform, and of all, at the run and the exact draws."""
    parts = {}
    for variable, at in evidence.variables.items():
        run, exact = (_log_jacobian(evidence, at, t) for t in (evidence.run, evidence.exact))
        if np.ptp(exact) > 0:
            parts[variable] = run, exact
            yield (variable,), run, exact
    if len(parts) > 1:
        run, exact = (np.sum(each, axis=0) for each in zip(*parts.values(), strict=True))
        yield tuple(parts), run, exact
    if model and (points := evidence.run_points) is not None:  # an ordering, say, has its own
        own = tuple(name for name, at in model.slices.items() if model.transformed[at].any())
        if set(own) - set(parts):
            both = points, evidence.exact_points
            run, exact = (model.logp(x) - model.logp(x, jacobian=False) for x in both)
            yield own, run, exact


def _log_jacobian(evidence: Evidence, at: Indices, table: Floats) -> Floats:
    if len(at) > 1 and np.allclose(evidence.exact[:, at].sum(axis=1), 1):  # a simplex
        return np.asarray(np.log(table[:, at]).sum(axis=1))
    total = np.zeros(len(table))
    for place in at:
        name = evidence.names[place]
        if not evidence.reference.profile(name).round_by_nature:
            for end in filter(np.isfinite, evidence.reference.marginal(name).support()):
                total += np.log(np.abs(table[:, place] - end))
    return total


def another_term(evidence: Evidence, model: Model) -> Cause | None:
    """The one term of the model whose weight, if changed, gives the draws.

    Other data or another scale move a term's peak too. So if no weight will do, and no mere shift,
    each is tried with a shift.
    """
    if (points := evidence.run_points) is None:
        return None
    terms, exact = model.terms(points), model.terms(evidence.exact_points)
    pairs = {name: (terms[name], exact[name]) for name in terms}
    found = _best_weight(evidence, pairs, evidence.before)
    if found is None and (tilted := _left_by_a_shift(evidence)):
        for name, (own, other) in pairs.items():
            pairs[name] = np.c_[own, evidence.run], np.c_[other, evidence.exact]
        found = _best_weight(evidence, pairs, tilted)
    if found is None:
        return None
    name, weight = found
    term = f"the prior of {name}" if name in model.free else f"the term {name}"
    return Cause(
        "term",
        (name,),
        f"the draws follow a model in which {term} differs, as if it had {weight:.1f} times the "
        "weight that it has here.",
        f"Compare {name} in the model that was sampled, as by check_model(model, original), for "
        "its data and its scale; if the two are the same, the sampler misweights it.",
    )


def _best_weight(
    evidence: Evidence, terms: Mapping[str, tuple[Floats, Floats]], before: Gaps
) -> tuple[str, float] | None:
    """`terms` has features at the run and at the exact draws, of which the term is the first."""
    found = []
    for name, features in terms.items():
        if (fit := _bridged(evidence, *features)) and fit.gaps.explains(before, TERM_SLACK):
            weight = 1 + fit.slope
            if LEAST_WEIGHT < weight < 1 / LEAST_FACTOR or LEAST_FACTOR < weight < MOST_WEIGHT:
                found.append((fit.misfit, name, max(weight, 0)))
    return min(found)[1:] if found else None


def _left_by_a_shift(evidence: Evidence) -> Gaps | None:
    """The gaps after a linear tilt, unless that or a plain move leaves little for a term to do."""
    shift = np.median(evidence.exact, axis=0) - np.median(evidence.run, axis=0)
    tilt = _bridged(evidence, evidence.run, evidence.exact)
    if tilt is None or not evidence.gaps(evidence.run + shift).off(TERM_SLACK).any():
        return None
    return tilt.gaps if tilt.gaps.off(TERM_SLACK).any() else None


def _bridged(
    evidence: Evidence, run: Floats, exact: Floats, slope: float | None = None
) -> _Fit | None:
    """Suppose the log ratio linear in some features, with this `slope` in the first if it is given.

    The fit is a logistic regression that tells the two samples apart (Gutmann and Hyvärinen, 2010).
    """
    run, exact = run.reshape(len(run), -1), exact.reshape(len(exact), -1)
    centre, unit = np.median(exact, axis=0), exact.std(axis=0)
    own, other = (np.c_[(each - centre) / unit, np.ones(len(each))] for each in (run, exact))
    if not (np.isfinite(own).all() and np.isfinite(other).all()):
        return None

    def weights(fit: Floats) -> tuple[Floats, Floats]:
        return special.expit(-own @ fit), special.expit(other @ fit)

    def loss(fit: Floats) -> tuple[float, Floats]:
        down, up = weights(fit)
        value = np.logaddexp(0, -own @ fit).mean() + np.logaddexp(0, other @ fit).mean()
        return value, up @ other / len(up) - down @ own / len(down)

    bounds = np.tile([-np.inf, np.inf], (own.shape[1], 1))
    if slope is not None:
        bounds[0] = slope * unit[0]
    fit = optimize.minimize(loss, np.clip(0, *bounds.T), jac=True, bounds=bounds).x
    if not 2 * min(each.mean() for each in weights(fit)) >= LEAST_OVERLAP:
        return None
    return _Fit(evidence.gaps(weights=weights(fit)), float(fit[0] / unit[0]))
