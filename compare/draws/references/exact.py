"""An exact law as a reference. Through its CDFs, correct draws become standard normal scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.analytic.law import LARGEST_SCORE, Law, Marginal
from bayestwin.arrays import Floats, Shapes, Values, pick
from bayestwin.compare.draws import align
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references import scoring
from bayestwin.compare.draws.references.base import Dependence, Scored
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics import dependence, log_density
from bayestwin.compare.draws.summary import generator_for
from bayestwin.layout import Layout
from bayestwin.progress import Watch

# Exact draws stand in for what has no formula. They are fresh for each run, so that a retest shares
# no error with the run before it, and number this many for each of its effective draws.
EXACT_PER_EFFECTIVE = 2
LEAST_EXACT, MOST_EXACT, BATCH = 2_000, 20_000, 1_000
MOST_EXACT_VALUES = 5_000_000


@dataclass(frozen=True, eq=False)
class ExactReference:
    """`words` are labels beyond the law's own."""

    law: Law
    words: Mapping[str, str] = field(default_factory=dict)
    title: str = "exact"
    _described: dict[str, tuple[Marginal, Profile]] = field(default_factory=dict, init=False)

    @property
    def kind(self) -> str:
        return self.law.kind

    @property
    def shapes(self) -> Shapes:
        return self.law.shapes

    @cached_property
    def layout(self) -> Layout:
        return self.law.layout

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.law.names

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return {**self.law.labels, **self.words}

    @property
    def knows_dependence(self) -> bool:
        return [part.names for part in self._parts] == [self.names]

    def marginal(self, name: str) -> Marginal:
        return self._describe(name)[0]

    def profile(self, name: str) -> Profile:
        return self._describe(name)[1]

    def score(self, name: str, draws: Floats, cells: Cells | None = None) -> Scored:
        return scoring.against(name, *self._describe(name), draws, cells)

    def dependence(
        self, draws: Mapping[str, Floats], scored: Mapping[str, Scored], watch: Watch
    ) -> Dependence:
        found = Dependence()
        for part in self._parts:
            if len(own := {name: scored[name] for name in part.names if name in scored}) > 1:
                found += self._within(part, draws, own, watch)
        if not any(set(scored) <= set(part.names) for part in self._parts):
            between = " between separate distributions" if found.families else ""
            note = f"Dependence{between} was not tested: the reference does not give it."
            found += Dependence(notes=(note,))
        return found

    def on_others(self, variables: Sequence[str]) -> tuple[list[str], list[str]]:
        return [], []

    @cached_property
    def _parts(self) -> list[Law]:
        """The laws within which dependence is known."""
        return self.law.joint_parts() if isinstance(self.law, Distributions) else [self.law]

    def _describe(self, name: str) -> tuple[Marginal, Profile]:
        if name not in self._described:
            marginal = self.law.marginal(name)
            self._described[name] = (
                marginal,
                Profile.of(marginal, self.law.bias, self.law.effective_draws),
            )
        return self._described[name]

    def _within(
        self, part: Law, draws: Mapping[str, Floats], scored: Mapping[str, Scored], watch: Watch
    ) -> Dependence:
        """Pairs are tested in any subset, and the rest only if all the variables are there."""
        values = self._whole(part, draws, scored)
        variables = tuple(values or ()) if hasattr(part, "logpdf") else ()
        exact, exact_values, notes = self._simulate(part, scored, variables, watch)
        # Draws that come from a sample share its error.
        worth = 1 / (1 / next(iter(exact.values())).size + 1 / self.law.effective_draws)
        watch.report("testing dependence", 0)
        found = dependence.against_draws(exact, scored, worth) + Dependence(notes=notes)
        if values is None:
            return found
        rounded = {name: x for name, each in scored.items() if (x := each.dithered) is not None}
        dithered = self._whole(part, {**draws, **rounded}, scored) if rounded else None
        found += self._conditional(part, values, dithered, scored)
        if variables:
            watch.report("testing the log density", 0)
            # Each in one call: a model may fill in what draws have lost, as a unit vector's length,
            # with the same random numbers in every call.
            logp, exact_logp = self._logp(part, values), self._logp(part, exact_values)
            moved = None if dithered is None else self._logp(part, dithered)
            found += log_density.against(
                tuple(scored), logp, moved, exact_logp, self.law.bias, worth
            )
        return found

    def _simulate(
        self, part: Law, scored: Mapping[str, Scored], variables: Sequence[str], watch: Watch
    ) -> tuple[Columns, Values, tuple[str, ...]]:
        """The scores of exact draws, their values of `variables`, and notes."""
        useful = EXACT_PER_EFFECTIVE * np.median([each.ess for each in scored.values()])
        wanted = max(min(useful, MOST_EXACT, MOST_EXACT_VALUES / len(scored)), LEAST_EXACT)
        rng = generator_for(next(iter(scored.values())).scores.tobytes())
        batches, kept, notes = [], [], []
        for done in range(0, int(wanted), BATCH):
            if done >= LEAST_EXACT and watch.overdue:
                notes.append(
                    f"Time ran out, so dependence was tested by only {done:,} exact draws."
                )
                break
            watch.report("drawing from the reference", done)
            values = self._sample(part, scored, rng)
            batches.append([_scalar(values, name) for name in scored])
            kept.append({name: values[name] for name in variables})
        rows = zip(scored, np.hstack(batches), strict=True)
        exact = {name: self.score(name, row[None]).scores for name, row in rows}
        whole = {name: np.concatenate([each[name] for each in kept]) for name in variables}
        return exact, whole, tuple(notes)

    def _conditional(
        self, part: Law, values: Values, dithered: Values | None, scored: Mapping[str, Scored]
    ) -> Dependence:
        if not (joint := _finite(self._joint_scores(part, values))):
            return Dependence()
        blur = sum(each.pinned for each in scored.values()) * LARGEST_SCORE**2
        if dithered is not None:  # dithering moves the scores about as far as the rounding did
            moved = _finite(self._joint_scores(part, dithered))
            blur += max(float(np.mean((moved[name] - joint[name]) ** 2)) for name in joint)
        if blur <= log_density.MOST_BLUR:
            given = self._given(scored)
            return dependence.among_independent(joint, self.law.error + 2 * blur, given)
        rounded = (each for each in scored.values() if each.dithered is not None)
        precision = max(rounded, key=lambda each: each.allowance).precision
        problem = (
            f"the draws are rounded to {precision}, which is too coarse to test how they depend "
            "on each other: store more digits, or centre the predictors"
        )
        return Dependence(problems=(problem,))

    # A derived posterior does the rest in its own way.

    def _whole(
        self, part: Law, draws: Mapping[str, Floats], scored: Mapping[str, Scored]
    ) -> Values | None:
        """The variables that the joint law is about, unless some are left out."""
        return align.stacked(dict(draws), part.shapes) if len(scored) == len(part.names) else None

    def _sample(self, part: Law, scalars: Iterable[str], rng: np.random.Generator) -> Values:
        return part.sample(BATCH, rng)

    @np.errstate(all="ignore")
    def _logp(self, part: Any, values: Values) -> Floats:
        return np.asarray(part.logpdf(values), float)

    @np.errstate(all="ignore")
    def _joint_scores(self, part: Law, values: Values) -> Columns:
        return part.joint_scores(values)

    def _given(self, scored: Mapping[str, Scored]) -> Columns:
        """The scores of the scalars on which the joint scores are conditional, if any."""
        return {}


def _finite(joint: Columns) -> Columns:
    """Each marginal can be possible where the whole is not, as for a covariance matrix."""
    return {
        name: np.where(np.isnan(score), LARGEST_SCORE, score).clip(-LARGEST_SCORE, LARGEST_SCORE)
        for name, score in joint.items()
    }


def _scalar(values: Values, name: str) -> Floats:
    return np.array(values[name] if name in values else pick(values, name), float)
