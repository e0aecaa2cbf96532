"""The likeliest cause of a run that does not agree. The tests have decided by now.

Causes that predict the draws in full are tried first, and the first that stands is named.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayestwin.compare.draws.align import Aligned
from bayestwin.compare.draws.diagnosis import (
    chains,
    data,
    densities,
    funnel,
    health,
    independence,
    modes,
    repairs,
)
from bayestwin.compare.draws.diagnosis.evidence import Evidence
from bayestwin.compare.draws.references.derived import DerivedReference, NoReference, Untestable
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.references.prepare import PreparedReference
from bayestwin.compare.draws.report import Outcome
from bayestwin.compare.draws.statistics.marginal import SETTLED_ESS
from bayestwin.compare.draws.summary import Summary
from bayestwin.draws import Draws
from bayestwin.errors import NoAnswerError
from bayestwin.model import Model
from bayestwin.names import NameMap
from bayestwin.progress import Watch
from bayestwin.report import Cause

# By the words in which a check of the chains' health reports each.
OF_CHAINS = {
    health.SHARED_SEED: Cause(
        "shared seed",
        (),
        "the chains share a seed, for they move in step.",
        "Give each chain its own seed.",
    ),
    chains.WARM_UP_LEFT_IN: Cause(
        "warm-up",
        (),
        "warm-up was left in, for the chains start far from where they settle.",
        "Drop the first draws of each chain.",
    ),
}
ANOTHER_DENSITY = Cause(
    "another model",
    (),
    "the draws come from another model, or were changed since, for the log density that the "
    "sampler recorded is not this model's.",
    "Compare the two models with check_model(model, original), which names the term that differs.",
)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A run, with what its tests came to."""

    run: Draws
    aligned: Aligned
    reference: PreparedReference | Untestable
    outcome: Outcome
    names: NameMap | None
    watch: Watch

    def explained(self) -> Outcome:
        """The outcome with its cause. More draws cure none that can be named."""
        outcome, cause = self.outcome, None
        with np.errstate(all="ignore"), suppress(NoAnswerError):  # the verdict stands without one
            cause = self._of_mismatch() or self._of_geometry() or self._of_chains()
            cause = cause or self._of_model()
        if cause is None:
            return outcome
        problems = outcome.problems
        if not outcome.findings and not problems:
            problems = [
                f"the least ESS is {outcome.ess:,.0f}, and a longer run would share the fault"
            ]
        return replace(outcome, cause=cause, needed=None, problems=problems)

    @cached_property
    def gathered(self) -> list[funnel.Gathering]:
        return funnel.gatherings(self._free, self.run.diverging)

    @property
    def _model(self) -> Model | None:
        reference = self.reference
        return reference.model if isinstance(reference, DerivedReference | NoReference) else None

    @cached_property
    def _free(self) -> Mapping[str, Summary]:
        """Without the Deterministics, which only repeat a fault, unless they alone have one."""
        sampled, layout, model = self.aligned.sampled, self.reference.layout, self._model
        free = {
            name: each
            for name, each in sampled.items()
            if not self.reference.profile(name).constant
            and (model is None or layout.scalar(name)[0] in model.free)
        }
        blamed = {name for each in self.outcome.findings for name in each.subject}
        return free if free and (not blamed or blamed & free.keys()) else sampled

    @cached_property
    def _evidence(self) -> Evidence | None:
        if not isinstance(self.reference, ExactReference):
            return None
        return Evidence(self._free, self.reference, self.watch)

    @cached_property
    def _is_settled(self) -> bool:
        """Whether it disagrees, and mixes well enough for a cause to be tried on it."""
        if not self.outcome.findings or self._evidence is None:
            return False
        return bool(self._evidence.ess.min() >= SETTLED_ESS)

    @cached_property
    def _has_own_density(self) -> bool | None:
        """Whether the sampler recorded the model's log density. Gibbs steps record it midway."""
        if self._model is None or self._model.discrete.any():
            return None
        return data.has_recorded_density(self.run, self._model, self.names)

    def _of_mismatch(self) -> Cause | None:
        evidence = self._evidence
        if evidence is None or not (self.outcome.findings or self._has_chains_apart):
            return None
        cause = modes.missed_mode(evidence)
        if cause or not self._is_settled:
            return cause
        marginals_fail = any(each.aspect != "dependence" for each in self.outcome.findings)
        if marginals_fail:
            cause = repairs.another_scale(evidence, self.aligned.matching)
            cause = cause or repairs.another_order(evidence)
            if evidence.reference.kind == "predictive":  # it has no transform, and is not fitted
                return cause
            if not cause and not self._has_own_density:
                cause = densities.missing_jacobian(evidence, self._model)
        return cause or independence.lost_dependence(evidence, marginals_fail=marginals_fail)

    @property
    def _has_chains_apart(self) -> bool:
        return any(map(health.too_high_r_hat, self._free.values()))

    def _of_geometry(self) -> Cause | None:
        regions = {name: each for name, each in self.outcome.regions.items() if name in self._free}
        layout = self.reference.layout
        is_short = self._evidence is not None and self.outcome.needed is not None
        diverged = bool(self.run.divergences)
        if not diverged and self.outcome.ess >= SETTLED_ESS:
            return None  # a sampler that meets a neck diverges or slows down there
        ends = funnel.suspects(regions, self.gathered, diverged=diverged, is_short=is_short)
        if not ends:
            return None
        if self._evidence:
            table = self._evidence.exact
        else:
            table = np.column_stack([each.draws.ravel() for each in self._free.values()])
            table = table[np.unique(table.sum(axis=1), return_index=True)[1]]  # a repeat is no neck
        if (found := funnel.find(table, tuple(self._free), ends, layout, self._model)) is None:
            return None
        symptoms = {(each.name, each.below): each.words(layout) for each in self.gathered}
        for name, region in regions.items():
            symptoms[name, region.below] = f"no draw has {layout.shown(name)} {region}"
        return found.cause(symptoms[found.name, found.below], layout)

    def _of_chains(self) -> Cause | None:
        problems = " ".join(self.outcome.problems)
        return next((cause for words, cause in OF_CHAINS.items() if words in problems), None)

    def _of_model(self) -> Cause | None:
        if not self.outcome.findings or self._model is None or self._has_own_density:
            return None
        cause = None
        if self._evidence and self._is_settled and not self.outcome.problems:
            cause = densities.another_term(self._evidence, self._model)
        return cause or (ANOTHER_DENSITY if self._has_own_density is False else None)

    def on_divergences(self, *, agrees: bool) -> list[str]:
        """A note that says what they mean for this run."""
        if not (count := self.run.divergences):
            return []
        said = f"The sampler reported {count:,} divergence{'s' if count > 1 else ''}"
        if agrees:
            return [f"{said}, but they did no harm that a run of this length could show."]
        said += ", where its steps were too long for the curvature."
        if self.gathered:
            return [f"{said} {self.gathered[0].words(self.reference.layout)}."]
        return [f"{said} A higher target_accept shortens them."]
