"""`compare` for a twin of the catalogue, which also has an exact predictive and an MLE."""

from dataclasses import replace
from typing import Any

from bayestwin.compare.comparison import points
from bayestwin.compare.comparison.outcomes import Comparison, Prediction
from bayestwin.compare.comparison.points import PointComparison
from bayestwin.compare.comparison.run import compare
from bayestwin.compare.twins import Case
from bayestwin.errors import NoAnswerError
from bayestwin.models import forecast
from bayestwin.verdict import Verdict

MUCH_DATA = 20_000  # rows, beyond which nutpie's own compilation pays, by using every core


def compare_case(case: Case[Any], **options: Any) -> Comparison:
    """`compare` for a twin, with its predictive and its MLE. The options are those of `compare`."""
    side = case.in_pymc()
    prediction = Prediction(
        case.predictive(),
        lambda draws, generator: forecast.draw(side.model, side.predictive(), draws, generator),
    )
    labels = case.twin.labels(case.data)
    options.setdefault("shortcut", case.data.rows <= MUCH_DATA)
    found = compare(side.model, case.exact(), prediction=prediction, labels=labels, **options)
    return replace(found, mle=_mle(case))


def _mle(case: Case[Any]) -> PointComparison:
    try:
        estimate = case.mle()
    except NoAnswerError as reason:
        return PointComparison("MLE", note=str(reason))
    found = points.compare_mle(estimate, replace(case, prior=case.twin.uniform_prior).model())
    if estimate.note and found.verdict is Verdict.INCONCLUSIVE:
        # A likelihood with no proper peak, as in a perfect fit, is not the optimiser's failing.
        return PointComparison("MLE", note=estimate.note)
    return found
