"""Draws that have lost the reference's correlations: a mean-field fit, or shuffled columns."""

import numpy as np
from scipy import stats

from bayestwin.arrays import Floats
from bayestwin.compare.draws.diagnosis.evidence import Evidence
from bayestwin.compare.draws.diagnosis.findings import CLEARLY
from bayestwin.compare.draws.references.derived import DerivedReference
from bayestwin.report import Cause

NARROWER = 0.93  # of the right interquartile range


def lost_dependence(evidence: Evidence, *, marginals_fail: bool) -> Cause | None:
    """A mean-field fit is independent on the sampler's scale, so that is used where it is known."""
    run, exact, names = evidence.run, evidence.exact, evidence.names
    if isinstance(evidence.reference, DerivedReference) and evidence.run_points is not None:
        run, exact = evidence.run_points, evidence.exact_points
        names = evidence.reference.model.coordinates
    if len(names) < 2 or not evidence.reference.knows_dependence:
        return None
    seen, due = _correlations(run), _correlations(exact)
    noise = (CLEARLY + np.log10(len(names))) / np.sqrt(evidence.ess.min())
    pair = np.unravel_index(np.abs(due - seen).argmax(), due.shape)
    if abs(due[pair]) < 2 * noise or abs(seen[pair]) > noise:
        return None
    subject = tuple(names[at] for at in sorted(pair))
    first, second = map(evidence.layout.shown, subject)
    lost = f"{first} and {second} correlate by {seen[pair]:z.2f}, not {due[pair]:.2f}"
    if not marginals_fail:
        return Cause(
            "shuffled",
            subject,
            f"the marginals are right, but values from different draws were put together: {lost}.",
            "Thin, shuffle or resample whole draws, with one index for all the parameters.",
        )
    widths = stats.iqr(run, axis=0) / stats.iqr(exact, axis=0)
    if np.abs(seen).max() > noise or not widths[list(pair)].min() < NARROWER:
        return None
    return Cause(
        "mean-field",
        subject,
        f"the draws are a mean-field approximation, which is uncorrelated and too narrow: {lost}.",
        "Sample with NUTS, or fit an approximation with a full covariance, such as full-rank ADVI.",
    )


def _correlations(table: Floats) -> Floats:
    """Spearman's, above the diagonal."""
    whole: Floats = np.nan_to_num(np.corrcoef(stats.rankdata(table, axis=0).T))
    return np.triu(whole, 1)
