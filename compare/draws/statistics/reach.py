"""Whether the chains reach both ends of a scalar's distribution.

A sampler that cannot enter the neck of a funnel slows down at its mouth, so its ESS is tiny and
acquits it in every test of a mean. This test asks instead how often chains that mix as these do
elsewhere should have gone beyond their furthest draw.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.analytic.law import Marginal
from bayestwin.arrays import Floats
from bayestwin.compare.draws.references.base import Scored
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.draws.summary import normal_ranks

LEAST_MASS = 0.01  # any less is left to the tests of the tails
LEAST_ESS = 50  # a smaller one is too uncertain to be an exponent
MOUTH = 0.25  # the share of the reached mass, next to the edge, that the ESS leaves out
STEPS = 20  # in the integral of a random walk's resistance


@dataclass(frozen=True)
class Region:
    """All that lies below, or above, a scalar's furthest draw, which is at `edge`.

    Attributes:
        mass: its share of the reference.
        prob: the chance that correct chains leave as much unvisited at this end.
    """

    below: bool
    edge: float
    mass: float
    prob: float

    @property
    def place(self) -> str:
        return f"{'below' if self.below else 'above'} {self.edge:.3g}"

    def __str__(self) -> str:
        return f"{self.place}, where {self.mass:.0%} of the posterior lies"


@np.errstate(over="ignore", invalid="ignore")
def unreached(draws: Floats, scored: Scored, marginal: Marginal, mixing: Mixing) -> list[Region]:
    """The ends, if any, at which real mass has no draw. The least likely comes first."""
    regions = []
    for sign in (1, -1):
        least = float(np.min(sign * scored.scores))
        if (surely := float(special.ndtr(least - 2 * scored.allowance))) >= LEAST_MASS:
            values, pit = sign * draws, special.ndtr(sign * scored.scores)
            edge, mass = sign * float(values.min()), float(pit.min())
            width = abs(edge - float(marginal.ppf(mass / 2 if sign == 1 else 1 - mass / 2)))
            visits = min(
                -np.log1p(-min(surely, 0.99)) * _ess_elsewhere(values, pit, mixing),
                _visits_of_a_walk(values, pit, width),
            )
            regions.append(Region(sign == 1, edge, mass, float(np.exp(-visits))))
    return sorted(regions, key=lambda region: (region.prob, -region.mass))


def _ess_elsewhere(values: Floats, pit: Floats, mixing: Mixing) -> float:
    """The ESS of the chains, watched only while they are away from the low edge.

    It is 0 where it cannot be relied on. Draws cannot be dropped from a population or an ensemble.
    """
    kept = values[pit > pit.min() + MOUTH * (1 - pit.min())]
    length = len(kept) // mixing.chains
    if mixing.particles or mixing.walkers or length < LEAST_ESS:
        return 0.0
    chains = kept[: length * mixing.chains].reshape(mixing.chains, length)
    ess = mixing.ess(normal_ranks(chains, tied=False))
    return ess if ess >= LEAST_ESS else 0.0


def _visits_of_a_walk(values: Floats, pit: Floats, width: float) -> float:
    """A cautious count of the visits that a random walk with these steps would pay to the low end.

    In two cases that is far fewer than its ESS suggests. Where the density f is low, as in a heavy
    tail, steps of variance s² arrive at a rate of s² / (2 ∫ dx / f) (Kramers). Where it is high, as
    at a pole, they seldom land in the small `width` that holds the mass.
    """
    places = np.linspace(0, values.size // 2, STEPS + 1).astype(int)
    widths, masses = (np.diff(np.sort(each, axis=None)[places]) for each in (values, pit))
    resistance = np.sum(widths**2 / np.maximum(masses, 1e-300))
    steps = np.diff(values, axis=1)[values[:, :-1] <= np.median(values)]
    moves = np.abs(steps[steps != 0])
    if not (resistance > 0 and moves.size):
        return 0.0
    arrivals = values.size * np.mean(steps**2) / (2 * resistance)
    return float(min(arrivals, moves.size * width / moves.mean()) / 2)
