"""From whatever a user gives as `exact` to a reference."""

from collections.abc import Mapping
from typing import Any

from bayestwin.analytic.derived.settings import Settings
from bayestwin.compare.draws.references import recent
from bayestwin.compare.draws.references.base import Reference
from bayestwin.compare.draws.references.derived import DerivedReference, NoReference
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.errors import InputError
from bayestwin.models.backends import as_model, is_model
from bayestwin.progress import OnProgress

type PreparedReference = Reference | NoReference


def prepare(
    exact: Any,
    seconds: float = Settings.seconds,
    progress: OnProgress | None = None,
    draws: int | None = None,
) -> PreparedReference:
    """Do once whatever does not depend on the draws. `check` takes the result as `exact`.

    A model's posterior is derived no more finely than so many `draws` can use.
    """
    if is_model(exact):
        settings = Settings(seconds=seconds)
        settings = settings.for_judging(draws) if draws else settings
        return recent.reference(as_model(exact), settings, progress)
    if isinstance(exact, Mapping):
        return ExactReference(Distributions(exact))
    if hasattr(exact, "joint_scores"):
        return DerivedReference(exact) if hasattr(exact, "withdrawal") else ExactReference(exact)
    if isinstance(exact, NoReference | Reference):
        return exact
    raise InputError(
        "The reference must be a model, a posterior, a predictive, a Snapshot, or SciPy "
        f'distributions by name, as in {{"theta": stats.beta(2, 3)}}; not {type(exact).__name__}.'
    )
