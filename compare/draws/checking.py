"""`check`, for any kind of reference."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bayestwin import validate
from bayestwin.compare.draws import check as judge
from bayestwin.compare.draws import unreferenced
from bayestwin.compare.draws.reference import Reference
from bayestwin.compare.draws.report import Report
from bayestwin.compare.io.readers.fits import recognised
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends import is_model
from bayestwin.names import NameMap, Subset
from bayestwin.sources import as_draws
from bayestwin.verdict import ALPHA, RESOLUTION

if TYPE_CHECKING:
    from bayestwin.model import Model


@dataclass(frozen=True, eq=False)
class ModelReference:
    """A PyMC model, with its derived posterior or the reason why it has none."""

    flattened: "Model"
    derived: Reference | None
    refusal: str = ""


def check(
    draws: Any,
    exact: Any,
    *,
    alpha: float = ALPHA,
    resolution: float = RESOLUTION,
    names: NameMap | None = None,
    only: Subset = None,
    exclude: Subset = None,
) -> Report:
    """Judge whether `draws` follow `exact`.

    Args:
        draws: what `pm.sample` or `read_draws` returns, a mapping from names to arrays shaped
            `(chain, draw, ...)`, a DataFrame, or a fit from NumPyro, emcee or CmdStanPy.
        exact: a PyMC model, a posterior, a predictive, a Snapshot, or SciPy distributions by name.
            A model's posterior is derived from its density. If it is out of reach, the score
            identities are tested, which can give "disagree" and never give "agree".
        alpha: the most that the chance of "disagree" may be for correct draws.
        resolution: "agree" needs a run that would have caught a shift of this many sds, and a
            change of spread by this fraction, 90% of the time.
        names: our name to yours, where they differ, or to a function of yours:
            `{"beta[0]": "intercept", "sigma2": "1/tau"}`.
        only: check just these variables or scalars, such as `["mu", "a[Aitkin]"]`.
        exclude: check all but these.

    Returns:
        A Report, which prints as a table and is true only if its verdict is "agree".

    Example:
        >>> from scipy import stats
        >>> law = stats.beta(9, 4)
        >>> check({"theta": law.rvs((4, 1000), random_state=1)}, {"theta": law}).verdict
        'agree'
    """
    options: dict[str, Any] = {"names": names, "only": only, "exclude": exclude}
    options["alpha"] = validate.probability(alpha, "alpha")
    options["resolution"] = validate.positive(resolution, "resolution")
    if is_model(exact):
        as_draws(recognised(draws))  # what are no draws at all is refused before the long part
    prepared = prepare(exact)
    if not isinstance(prepared, ModelReference):
        return judge.check(draws, prepared, **options)
    reason = prepared.refusal
    if prepared.derived is not None:
        report = judge.check(draws, prepared.derived, **options)
        if report.withdrawn is None:
            return report
        reason = f"The derived posterior was withdrawn. {report.withdrawn}"
    flattened = prepared.flattened
    shapes = {name: flattened.layout.shapes[name] for name in flattened.slices}
    layout = replace(flattened.layout, shapes=shapes)
    run = as_draws(recognised(draws, layout, names))
    return unreferenced.check(run, flattened, layout, reason, **options)


def prepare(exact: Any) -> Reference | ModelReference:
    """Do once whatever does not depend on the draws. `check` takes the result as `exact`."""
    if not is_model(exact):
        return exact if isinstance(exact, ModelReference) else judge.as_reference(exact)
    from bayestwin.compare.derivation import derive
    from bayestwin.models.backends import as_model

    flattened = as_model(exact)
    try:
        return ModelReference(flattened, judge.as_reference(derive(flattened)))
    except NoAnswerError as refusal:
        return ModelReference(flattened, None, str(refusal))
