"""A PyMC model against an exact answer, with every check, and the culprit if they differ."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.analytic.law import Posterior
from bayestwin.compare.comparison import points
from bayestwin.compare.comparison.outcomes import Comparison, Prediction, Run
from bayestwin.compare.comparison.points import PointComparison
from bayestwin.compare.derivation import derive
from bayestwin.compare.draws.check import check
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.model.check import check_model
from bayestwin.compare.model.report import ModelReport
from bayestwin.draws import Draws
from bayestwin.errors import NoAnswerError
from bayestwin.model import Model
from bayestwin.models import samplers
from bayestwin.models.backends import as_model
from bayestwin.sources import as_draws
from bayestwin.verdict import ALPHA, RESOLUTION, Verdict

type OnStage = Callable[[str, float], None]  # what is being done, and the fraction of it done

# Alpha is spent in advance on every run that might be made, so looking again costs no validity.
LOOKS = (0.8, 0.1, 0.1)
POSTERIOR_SHARE, PREDICTIVE_SHARE, EVIDENCE_SHARE = 0.6, 0.3, 0.1
LEAST_GROWTH = 2
BUDGET = 16  # the longest run, as a multiple of the first


def compare(
    model: Any,
    exact: Posterior | None = None,
    *,
    prediction: Prediction | None = None,
    sampler: str | None = None,
    seed: int | None = None,
    alpha: float = ALPHA,
    resolution: float = RESOLUTION,
    draws: int | None = None,
    chains: int | None = None,
    max_draws: int | None = None,
    evidence: bool = False,
    shortcut: bool = False,
    labels: Mapping[str, str] | None = None,
    progress: OnStage = lambda stage, fraction: None,
) -> Comparison:
    """Compare the densities, sample the model, and judge its draws and its mode.

    Args:
        model: any model, with the variables of `exact`.
        exact: a posterior from `analytic`. By default it is derived from the model itself, and
            the predictive is then that of the model's observed variables.
        prediction: a predictive to check as well.
        sampler: a name, or `package.module:function`. By default, one that suits the density.
        seed: makes the whole comparison repeatable.
        alpha: the most that the chance of "disagree" may be, over all the checks, if all is right.
        resolution: as for `check`.
        draws, chains: of the first run; by default the sampler's own.
        max_draws: an inconclusive run is repeated with up to this many draws per chain.
        evidence: also estimate the log evidence by SMC.
        shortcut: if no sampler is named, hand nutpie the density that is compiled already.
        labels: words for scalars that have no label of their own.
        progress: called with the stage, and the fraction of it done.

    Returns:
        A `Comparison`, with a `verdict`, a `culprit`, and each check's own report.

    Example:
        >>> import pymc as pm
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> with pm.Model() as model:
        ...     _ = pm.Bernoulli("y", pm.Beta("theta", 2, 3), observed=[1, 1, 0])
        >>> compare(model, coin.posterior([1, 1, 0], prior=priors.Beta(2, 4)), seed=1).culprit
        'models'
    """
    seeds = np.random.default_rng(secrets.randbits(63) if seed is None else seed)
    density = as_model(model)
    named = None if sampler is None else samplers.find(sampler).for_model(density)
    reference: Any
    if exact is None:
        reference, exact, own, notes = _derived(density, seeds, progress)
        prediction, model_report, mode = prediction or own, None, PointComparison("MAP")
    else:
        progress("comparing densities", 0.0)
        reference, notes = ExactReference(exact, words=labels) if labels else prepare(exact), ()
        model_report = None if exact.error else _densities(density, exact)
        mode = PointComparison("MAP") if exact.error else points.compare_map(exact, density)
    chosen, reason = (named, "") if named else samplers.suited(density, shortcut=shortcut)
    progress("compiling", 0.0)
    prepared, chains = chosen.prepare(density), chains or chosen.chains

    def look(length: int, level: float) -> Run:
        trace = prepared.sample(
            draws=length,
            chains=chains,
            seed=int(seeds.integers(2**31)),
            progress=lambda fraction: progress("sampling", fraction),
        )
        return _judge(as_draws(trace), reference, prediction, seeds, level, resolution)

    lengths = [draws or chosen.draws]
    room = limits.MAX_DRAWN_VALUES // (chains * 2 * (len(exact.names) if exact else density.dim))
    longest = min(max_draws or BUDGET * lengths[0], limits.MAX_DRAWS, room)
    run = look(lengths[0], alpha * LOOKS[0])
    other_model = model_report is not None and model_report.verdict is Verdict.DISAGREE
    for share in LOOKS[1:]:
        advice = max(report.draws_needed or 0 for report in run.reports)
        futile = other_model or not advice or any(report.final for report in run.reports)
        if run.verdict is not Verdict.INCONCLUSIVE or futile or lengths[-1] >= longest:
            break
        lengths.append(min(max(advice, LEAST_GROWTH * lengths[-1]), longest))
        run = look(lengths[-1], alpha * share)

    estimates, by_smc = run.draws.log_evidence, None
    if exact is not None and (evidence or estimates is not None):
        if estimates is None and hasattr(density, "pymc") and exact.log_evidence is not None:
            progress("estimating the evidence", 0.0)
            estimates = _smc_evidence(density, int(seeds.integers(2**31)))
        level = alpha * EVIDENCE_SHARE
        by_smc = points.compare_evidence(exact, [] if estimates is None else estimates, level)
    return Comparison(
        exact=exact,
        exact_predictive=prediction.exact if prediction else None,
        sampler=chosen,
        sampler_choice=reason,
        model=model_report,
        run=run,
        lengths=tuple(lengths),
        map=mode,
        evidence=by_smc,
        notes=notes,
    )


def _densities(density: Model, exact: Posterior) -> ModelReport:
    """PyMC keeps every constant. A density that may drop them, as Stan's does, has no evidence."""
    report = check_model(density, exact)
    has_constants = density.normalised or hasattr(density, "pymc")
    return report if has_constants else replace(report, evidence_matches=None)


def _derived(
    density: Model, seeds: np.random.Generator, progress: OnStage
) -> tuple[Any, Posterior | None, Prediction | None, tuple[str, ...]]:
    """The reference, the exact answer and the predictive that a model gives by itself."""
    try:
        exact = derive(density, progress=lambda stage, evaluations: progress(stage, 0.0))
    except NoAnswerError as refusal:
        return NoReference(density, str(refusal)), None, None, ()
    reference = prepare(exact)
    if not hasattr(density, "pymc"):
        return reference, exact, None, ("The predictive is checked only for a PyMC model.",)
    from bayestwin.compare.comparison import replication

    progress("simulating the predictive", 0.0)
    try:
        return reference, exact, replication.of(density.pymc, exact, seeds), ()
    except NoAnswerError as reason:
        return reference, exact, None, (f"The predictive was not checked, because {reason}.",)


def _judge(
    draws: Draws,
    reference: Any,
    prediction: Prediction | None,
    seeds: np.random.Generator,
    alpha: float,
    resolution: float,
) -> Run:
    posterior = check(draws, reference, alpha=alpha * POSTERIOR_SHARE, resolution=resolution)
    if prediction is None:
        return Run(draws, posterior)
    try:
        future = prediction.draw(draws, seeds)
    except ValueError:
        if posterior.verdict is Verdict.AGREE:
            raise
        # Impossible or non-finite parameters predict nothing, and the report on them says why.
        shapes = prediction.exact.shapes.items()
        future = Draws({name: np.full(posterior.size + shape, np.nan) for name, shape in shapes})
    against = prediction.reference or prediction.exact
    report = check(future, against, alpha=alpha * PREDICTIVE_SHARE, resolution=resolution)
    return Run(draws, posterior, future, report)


def _smc_evidence(density: Model, seed: int) -> Any:
    smc = samplers.find("smc")
    trace = smc.prepare(density).sample(draws=smc.draws, chains=smc.chains, seed=seed)
    return as_draws(trace).log_evidence
