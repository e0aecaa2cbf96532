"""A funnel: towards one end of a scale, other parameters narrow until the sampler cannot follow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.arrays import Booleans, Floats, Indices
from bayestwin.compare.draws.diagnosis.evidence import by_variable
from bayestwin.compare.draws.statistics.reach import Region
from bayestwin.compare.draws.summary import Summary
from bayestwin.layout import Layout
from bayestwin.model import Model
from bayestwin.report import Cause

type End = tuple[str, bool]  # a scalar, and whether it is the low end

OUTER = 0.2  # the share of the draws in which divergences may gather
CHANCE = 1e-3  # that scattered divergences gather so, at an end of any scalar
LEAST_GATHERED = 0.4
UNLIKELY = 0.01  # a region's `prob`
LARGE_MASS = 0.05  # which is suspect beside divergences, however slow the chains are
SLICE = 0.1  # the share of a sample that stands for the neck, and for the middle
NARROWING = 1.8  # from the middle to the neck, in conditional sd
MOST_ELEMENTS = 20  # of each variable, that are looked at
MOST_SUSPECTS = 6


@dataclass(frozen=True)
class Gathering:
    """A `share` of the divergences start among the lowest, or highest, draws of a scalar."""

    name: str
    below: bool
    edge: float
    share: float

    def words(self, layout: Layout) -> str:
        place = f"{layout.shown(self.name)} is {'below' if self.below else 'above'} {self.edge:.3g}"
        return f"{self.share:.0%} of the divergences start where {place}"


@dataclass(frozen=True)
class Funnel:
    """`variable` narrows towards an end of the scalar `name`.

    `centred` says whether its prior depends on that scalar, if the model can tell, and `bounded`
    whether it is positive, and sampled on another scale.
    """

    name: str
    below: bool
    variable: str
    centred: bool | None
    bounded: bool

    def cause(self, symptom: str, layout: Layout) -> Cause:
        variable, scale = self.variable, layout.shown(self.name)
        neck = f"{variable} narrows at {'small' if self.below else 'large'} {scale}"
        rewrite = f"{variable} non-centred, as its mean plus its scale times a standard variable"
        if self.bounded:  # a Beta or a Gamma has no location and scale to take out
            rewrite = f"the log or logit of {rewrite}, or integrate {variable} out"
        if self.centred:
            cure = f"Write {rewrite}; more draws will not help."
        elif self.centred is None and self.below:
            cure = f"If {scale} sets the scale of its prior, write {rewrite}."
        else:
            cure = (
                f"Rewrite the model so that the spread of {variable} does not depend on {scale} "
                "(centre it, if it is non-centred and has much data), or raise target_accept."
            )
        text = f"a funnel, in which {neck} until the sampler cannot follow: {symptom}."
        return Cause("funnel", (self.name, variable), text, cure)


def gatherings(sampled: Mapping[str, Summary], diverging: Booleans | None) -> list[Gathering]:
    """The ends of scalars at which divergences gather, the most marked first."""
    if diverging is None or diverging.shape != next(iter(sampled.values())).draws.shape:
        return []
    found = []
    for name, each in sampled.items():
        # A chain that is stuck diverges again and again from one point, which counts once.
        starts, visited = np.unique(each.draws[diverging]), np.unique(each.draws)
        for sign in (1, -1) if len(starts) and np.isfinite(visited).all() else ():
            edge = np.quantile(sign * visited, OUTER)
            count, share = (
                np.sum(sign * starts < edge),
                np.mean(sign * each.draws[diverging] < edge),
            )
            prob = special.bdtrc(count - 1, len(starts), OUTER)
            if prob < CHANCE / 2 / len(sampled) and share >= LEAST_GATHERED:
                found.append((prob, Gathering(name, sign == 1, sign * float(edge), float(share))))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def suspects(
    regions: Mapping[str, Region], gathered: list[Gathering], *, diverged: bool, is_short: bool
) -> list[End]:
    """The ends at which the sampler is in trouble.

    If a run `is_short` and otherwise sound, divergences at an end that it reached are no trouble.
    """
    ends = [
        (name, region.below)
        for name, region in sorted(regions.items(), key=lambda item: -item[1].mass)
        if region.prob < UNLIKELY or (diverged and region.mass > LARGE_MASS)
    ]
    troubled = [
        (each.name, each.below) for each in gathered if not is_short or each.name in regions
    ]
    return list(dict.fromkeys([*ends[:MOST_SUSPECTS], *troubled[:MOST_SUSPECTS]]))


def find(
    table: Floats, names: tuple[str, ...], ends: list[End], layout: Layout, model: Model | None
) -> Funnel | None:
    """A variable that narrows towards one of `ends`.

    A group's mean narrows with its members, so a variable whose prior has the scale is preferred,
    and then a long one. `table` has draws of `names`, shaped (draw, scalar).
    """
    variables = {v: at[:MOST_ELEMENTS] for v, at in by_variable(layout, names).items()}
    found = {}
    for name, below in ends:
        at = names.index(name)
        order = np.argsort(table[:, at] if below else -table[:, at])
        others = {v: places for v, places in variables.items() if v != layout.scalar(name)[0]}
        for variable, ratio in _narrowing(table[order], others).items():
            if ratio > NARROWING:
                centred = _is_in_prior(model, name, variable)
                rank = bool(centred), len(others[variable]) > 1, ratio
                bounded = _is_bounded(model, variable, table[:, others[variable]])
                found[Funnel(name, below, variable, centred, bounded)] = rank
    return max(found, key=found.__getitem__, default=None)


def _narrowing(table: Floats, variables: Mapping[str, Indices]) -> dict[str, float]:
    """How many times narrower each variable is, given the rest, in the first rows than midway."""
    columns = np.concatenate([*variables.values(), np.empty(0, int)])
    count, middle = int(SLICE * len(table)), len(table) // 2
    if not 0 < len(columns) < count / 2:
        return {}
    table = table[:, columns] / np.maximum(table[:, columns].std(axis=0), 1e-300)
    ridge = 1e-9 * np.eye(len(columns))  # the shares of a simplex fix each other
    neck, bulk = (
        np.diag(np.linalg.inv(np.cov(rows.T) + ridge))
        for rows in (table[:count], table[middle - count // 2 :][:count])
    )
    ratios = np.sqrt(neck / bulk)
    return {v: float(np.median(ratios[np.isin(columns, at)])) for v, at in variables.items()}


def _is_bounded(model: Model | None, variable: str, draws: Floats) -> bool:
    """Effects that sum to zero are transformed too, and have no logarithm."""
    if model is None or variable not in model.slices or draws.min() < 0:
        return False
    return bool(model.transformed[model.slices[variable]].any())


def _is_in_prior(model: Model | None, name: str, variable: str) -> bool | None:
    """Whether the prior of `variable` depends on the scalar `name`, if the model can tell."""
    if model is None or name not in model.coordinates:
        return None
    moved = model.start + 0.5 * (np.array(model.coordinates) == name)
    term = model.terms(np.array([model.start, moved])).get(variable)
    return None if term is None else bool(term[0] != term[1])
