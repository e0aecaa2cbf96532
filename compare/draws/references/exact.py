"""An exact law as a reference. Through its CDFs, correct draws become standard normal scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayestwin.analytic.law import LARGEST_SCORE, Law, Marginal
from bayestwin.arrays import Floats, Shapes, pick
from bayestwin.compare.draws import align
from bayestwin.compare.draws.align import Columns
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references import scoring
from bayestwin.compare.draws.references.base import Dependence, Scored
from bayestwin.compare.draws.references.distributions import Distributions
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics import dependence
from bayestwin.compare.draws.summary import generator_for, normal_ranks
from bayestwin.layout import Layout

SIMULATED, BATCHES = 20_000, 10
MOST_BLUR = 0.02  # the variance that rounding may add to a conditional score


@dataclass(frozen=True, eq=False)
class ExactReference:
    """`words` are labels beyond the law's own."""

    law: Law
    words: Mapping[str, str] = field(default_factory=dict)
    title: str = "exact"
    _described: dict[str, tuple[Marginal, Profile]] = field(default_factory=dict, init=False)
    _simulations: dict[tuple[str, ...], Columns] = field(default_factory=dict, init=False)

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

    def profile(self, name: str) -> Profile:
        return self._describe(name)[1]

    def score(self, name: str, draws: Floats, cells: Cells | None = None) -> Scored:
        return scoring.against(name, *self._describe(name), draws, cells)

    def dependence(self, draws: Mapping[str, Floats], scored: Mapping[str, Scored]) -> Dependence:
        found = Dependence()
        for part in self._parts:
            if len(names := tuple(name for name in part.names if name in draws)) > 1:
                found += self._within(part, {name: draws[name] for name in names}, scored)
        if not any(set(draws) <= set(part.names) for part in self._parts):
            between = " between separate distributions" if found.count else ""
            note = f"Dependence{between} was not tested: the reference does not give it."
            found += Dependence(notes=(note,))
        return found

    def correlations(self, names: tuple[str, ...]) -> Floats:
        known, place = np.full((len(names),) * 2, np.nan), {n: at for at, n in enumerate(names)}
        for part in self._parts:
            if own := tuple(name for name in part.names if name in place):
                at = [place[name] for name in own]
                scores = [normal_ranks(row, tied=True) for row in _drawn(part, own)]
                known[np.ix_(at, at)] = np.corrcoef(scores)
        return known

    def on_others(self, variables: Sequence[str]) -> tuple[list[str], list[str]]:
        return [], []

    @cached_property
    def _parts(self) -> list[Law]:
        """The laws within which dependence is known."""
        return self.law.joint_parts() if isinstance(self.law, Distributions) else [self.law]

    def _describe(self, name: str) -> tuple[Marginal, Profile]:
        if name not in self._described:
            marginal = self.law.marginal(name)
            self._described[name] = marginal, Profile.of(marginal, self.law.error)
        return self._described[name]

    def _within(self, part: Law, draws: Columns, scored: Mapping[str, Scored]) -> Dependence:
        joint = self._joint_scores(part, draws)
        rounded = {name: each for name in draws if (each := scored[name].dithered) is not None}
        blur = sum(scored[name].pinned for name in rounded) * LARGEST_SCORE**2
        if joint and rounded:
            # Dithering moves the conditional scores about as far as the rounding did.
            moved = self._joint_scores(part, draws | rounded)
            blur += max(float(np.mean((moved[name] - joint[name]) ** 2)) for name in joint)
        if not joint:
            return self._by_simulation(part, tuple(draws), scored)
        if blur <= MOST_BLUR:
            given = self._given(part, draws, scored)
            found = dependence.among_independent(joint, self.law.error + 2 * blur, given)
            return found + self._by_simulation(part, tuple(given), scored)
        precision = max((scored[name] for name in rounded), key=lambda s: s.allowance).precision
        problem = (
            f"the draws are rounded to {precision}, which is too coarse to test how they depend "
            "on each other: store more digits, or centre the predictors"
        )
        return replace(self._by_simulation(part, tuple(draws), scored), problems=(problem,))

    def _joint_scores(self, part: Law, draws: Columns) -> Columns:
        if len(draws) < len(part.names):
            return {}
        with np.errstate(all="ignore"):
            return finite_scores(part.joint_scores(align.stacked(draws, part.shapes)))

    def _given(self, part: Law, draws: Columns, scored: Mapping[str, Scored]) -> Columns:
        """The scores of the scalars on which the joint scores are conditional, if any."""
        return {}

    def _by_simulation(
        self, part: Law, names: tuple[str, ...], scored: Mapping[str, Scored]
    ) -> Dependence:
        """With no conditional CDFs to use, exact draws stand in for them."""
        if len(names) < 2:
            return Dependence()
        known = dependence.PairTable.of(self._simulated(part, names), SIMULATED)
        return dependence.against(known, scored)

    def _simulated(self, part: Law, names: tuple[str, ...]) -> Columns:
        if names not in self._simulations:
            self._simulations[names] = {
                name: self.score(name, row[None]).scores
                for name, row in zip(names, _drawn(part, names), strict=True)
            }
        return self._simulations[names]


def finite_scores(joint: Columns) -> Columns:
    """Each marginal can be possible where the whole is not, as for a covariance matrix."""
    return {
        name: np.where(np.isnan(score), LARGEST_SCORE, score).clip(-LARGEST_SCORE, LARGEST_SCORE)
        for name, score in joint.items()
    }


def _drawn(law: Law, names: tuple[str, ...]) -> Floats:
    """Exact draws, a row for each name. In batches, since a law may have far more variables."""
    generator = generator_for(repr(names).encode())
    batches = (law.sample(SIMULATED // BATCHES, generator) for _ in range(BATCHES))
    return np.hstack([[_scalar(values, name) for name in names] for values in batches])


def _scalar(values: Mapping[str, Floats], name: str) -> Floats:
    return np.array(values[name] if name in values else pick(values, name), float)
