"""Derive a model's reference, unless the same model and data were derived for a recent check."""

from collections import deque
from dataclasses import dataclass

from bayestwin.analytic.derived import solve
from bayestwin.analytic.derived.settings import Settings
from bayestwin.compare.draws.references.derived import DerivedReference, NoReference
from bayestwin.errors import NoAnswerError
from bayestwin.model import Model
from bayestwin.progress import OnProgress, reporting


@dataclass(frozen=True, eq=False)
class _Derivation:
    fingerprint: object
    settings: Settings
    reference: DerivedReference | NoReference

    def serves(self, fingerprint: object, wanted: Settings) -> bool:
        """The data of its own model may have been changed in place, so that is asked again."""
        return (
            self.settings.error <= wanted.error
            and self.settings.sampled_error <= wanted.sampled_error
            and self.settings.seconds >= wanted.seconds
            and self.fingerprint == fingerprint == self.reference.model.fingerprint()
        )


KEPT: deque[_Derivation] = deque(maxlen=4)  # one may hold 300 MB


def reference(
    model: Model, settings: Settings, progress: OnProgress | None
) -> DerivedReference | NoReference:
    """A refusal is remembered too, since it may have taken the longest."""
    fingerprint = model.fingerprint()
    for derivation in tuple(KEPT):
        if derivation.serves(fingerprint, settings):
            return derivation.reference
    found: DerivedReference | NoReference
    try:
        with reporting(progress) as report:
            found = DerivedReference(
                solve.posterior(model, seconds=settings.seconds, progress=report, settings=settings)
            )
    except NoAnswerError as refusal:
        found = NoReference(model, str(refusal))
    if fingerprint is not None:
        KEPT.appendleft(_Derivation(fingerprint, settings, found))
    return found
