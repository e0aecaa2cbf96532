"""All the tests of one scalar quantity."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayestwin.arrays import Floats
from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.diagnosis.chains import Chains
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.references.base import Novel, Reference, Scored
from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.draws.rounding import Cells
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.draws.statistics.reach import Region, unreached
from bayestwin.compare.draws.statistics.resolution import Sensitivity, resolution, slopes
from bayestwin.compare.draws.summary import Summary
from bayestwin.report import Resolution
from bayestwin.verdict import Verdict

# How alpha is spent. The shares sum to 1, so by the union bound the whole report keeps to alpha.
SHARES = {
    "location": 0.30,
    "spread": 0.30,
    "shape": 0.08,
    "tails": 0.05,
    "reach": 0.02,
    "outliers": 0.01,
    "dependence": 0.24,
}
# Below this ESS a chain may still be on its way in, and a far draw is no proof of a fault.
SETTLED_ESS = 100
WARM_UP = 0.1  # the first part of a chain
EXCURSION = 4  # autocorrelation times within which two far draws count as one visit


@dataclass(frozen=True, eq=False)
class Quantity:
    """What the tests of one scalar came to.

    Attributes:
        failed: the aspects that were rejected.
        regions: the ends of the reference that no draw reached, by chance or not.
    """

    name: str
    shown: str
    sampled: Summary
    scored: Scored
    profile: Profile
    mixing: Mixing
    location: Sensitivity
    spread: Sensitivity
    failed: frozenset[str] = frozenset()
    problems: tuple[str, ...] = ()
    outliers: int = 0
    regions: tuple[Region, ...] = ()
    is_against_snapshot: bool = False

    @property
    def draws(self) -> Floats:
        return self.sampled.draws

    @property
    def ess(self) -> float:
        return min(self.location.ess, self.spread.ess)

    @cached_property
    def resolution(self) -> Resolution:
        return Resolution() if self.problems else self.resolution_if(longer=1)

    def resolution_if(self, *, longer: float) -> Resolution:
        if self.profile.constant:
            return Resolution(0.0, 0.0)
        return resolution(self.location, self.spread, self.mixing, longer)


def examine(
    name: str,
    sampled: Summary,
    cells: Cells | None,
    reference: Reference,
    mixing: Mixing,
    alpha: float,
    health_alpha: float,
) -> Quantity:
    """`alpha` and `health_alpha`, for the tests of single chains, are this quantity's parts."""
    draws, profile = sampled.draws, reference.profile(name)
    scored = reference.score(name, draws, cells)
    sizes = mixing.effective_sizes(draws, scored.scores)
    location, spread = (
        Sensitivity(probe, ess, alpha * SHARES[probe.aspect], slope)
        for probe, ess, slope in zip(
            scored.probes, sizes, slopes(sampled, scored, profile), strict=False
        )
    )
    problem, frozen = None, scored.too_coarse and sampled.sd == 0
    if frozen:  # one round value, such as a starting point, looks just like rounding
        problem = f"every draw is {sampled.mean:g}: the chains are stuck, or rounded to one value"
    elif not profile.constant:
        repeats = profile.discrete or scored.too_coarse
        step = float(np.mean(cells.high - cells.low)) if cells else 0.0
        problem = health.degenerate(
            sampled, discrete=repeats, particles=mixing.particles, step=step
        )
    failed, outliers, regions = set[str](), 0, list[Region]()
    if isinstance(reference, ExactReference) and not (profile.round_by_nature or scored.too_coarse):
        regions = unreached(draws, scored, reference.marginal(name), mixing)
    if problem is None:
        outcomes = _outcomes(scored, sizes, mixing, alpha)
        failed = {aspect for aspect, verdict in outcomes if verdict is Verdict.DISAGREE}
        if regions and regions[0].prob < alpha * SHARES["reach"] / 2:
            failed.add("reach")
        far = _outliers(scored, min(sizes), alpha * SHARES["outliers"])
        outliers, late = int(far.sum()), far[:, int(WARM_UP * far.shape[1]) :].any()
        if not profile.constant:
            problem = Chains(draws, sampled.ranks, profile.unit, mixing).problem(health_alpha)
        if not failed and late and min(sizes) >= SETTLED_ESS:
            failed = {"outliers"}
        elif not failed and not problem and outliers:
            chain = int(far.sum(axis=1).argmax())
            problem = f"some draws of chain {chain} lie far out, as if warm-up had not ended"
        elif not failed and not problem and any(v is Verdict.INCONCLUSIVE for _, v in outcomes):
            problem = "its shape looks wrong, but mixes too slowly to be sure"
    problems = [problem] if problem else []
    if scored.too_coarse and not frozen:
        coarse = f"the draws are rounded to {scored.precision}, which is too coarse to judge them"
        problems.insert(0, f"{coarse}: store more digits, or rescale or centre the quantity")
    shown = reference.layout.shown(name)
    return Quantity(
        name=name,
        shown=shown,
        sampled=sampled,
        # These three are large, and done with.
        scored=replace(scored, probes=(), tail_prob=None, novel=None, ess=min(sizes)),
        profile=profile,
        mixing=mixing,
        location=location,
        spread=spread,
        failed=frozenset(failed | ({"support"} if scored.impossible else set())),
        problems=tuple(f"{shown}: {each}" for each in problems),
        outliers=outliers,
        regions=tuple(regions),
        is_against_snapshot=not isinstance(reference, ExactReference),
    )


def _outcomes(
    scored: Scored, sizes: list[float], mixing: Mixing, alpha: float
) -> set[tuple[str, Verdict]]:
    aspects = [probe.aspect for probe in scored.probes]
    levels = [alpha * SHARES[aspect] / aspects.count(aspect) for aspect in aspects]
    # A rare event's own ESS is too hopeful in just the runs that missed it.
    ceilings = [*sizes, *[min(sizes)] * (len(aspects) - 2)]
    return set(zip(aspects, map(mixing.test, scored.probes, levels, ceilings), strict=True))


def _outliers(scored: Scored, ess: float, level: float) -> NDArray[np.bool_]:
    """By the union bound over draws, which holds whatever their autocorrelation."""
    far = np.zeros(scored.scores.shape, dtype=bool)
    if scored.novel is not None:
        level /= 2
        far |= scored.novel.where & (_novelty_prob(scored.novel, ess) < level)
    if scored.tail_prob is not None:
        far |= scored.tail_prob * scored.tail_prob.size < level
    return far


def _novelty_prob(novel: Novel, ess: float) -> float:
    """The chance that the furthest k visits of two like runs all fall in this one."""
    size, length = novel.where.size, novel.where.shape[1]
    starts = np.arange(0, length, int(np.ceil(EXCURSION * size / ess)))
    blocks = np.logical_or.reduceat(novel.where, starts, axis=1).astype(int)
    visits = int(np.sum(np.diff(blocks, axis=1, prepend=0) == 1))
    # Two tails share the visits, in any of k + 1 ways. An ESS may flatter a tail, so it is halved.
    return float((visits + 1) * (size / (size + novel.ess / 2)) ** visits)
