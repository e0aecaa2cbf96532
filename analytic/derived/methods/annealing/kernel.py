"""A frozen way to move within one mode, and its tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayestwin.analytic.derived.methods.annealing import fitting, hmc
from bayestwin.analytic.derived.methods.annealing.chains import Chains, Window
from bayestwin.analytic.derived.methods.annealing.transport import (
    Density,
    Points,
    Transport,
    before,
    pulled_back,
)
from bayestwin.arrays import Booleans, Floats

LENGTH = 16  # transitions between two fits of the map
MOST_FITS = 10
PROGRESS = 0.9  # a fit that leaves more than this share of the divergence is the last
COSTLY = 12  # gradients for one fresh point
MOST_THINNING = 16
NEGLIGIBLE = 14.0  # nats, for a mode's mass
MOST_WIDER = 3.0  # the log of the most that another mode may be wider, in each entry
MOST_CHAINS = 0.8  # the share that shows what is usual
NUDGE = 1e-5
PATIENCE = 24  # windows of single chains without news
RETURN_LENGTH, MOST_RETURNS = 8, 16  # windows in which a stray chain may come back


@dataclass(frozen=True, eq=False)
class Kernel:
    """It works in the z of its `transport`.

    Attributes:
        density: of x.
        step, count: of one Hamiltonian transition.
        thinning: transitions after which a chain has about forgotten where it was.
        log_mass: a rough one.
        ratios: the range of `hmc.log_ratio` that most of its chains kept to.
        reach: the largest entry of z that most of them met. One may have left for another mode.
    """

    density: Density
    dim: int
    transport: Transport
    step: float
    count: int
    thinning: int
    log_mass: float
    ratios: tuple[float, float]
    reach: float

    @property
    def of_z(self) -> Density:
        return pulled_back(self.density, self.transport)

    def claim(self, x: Floats) -> Floats:
        """The log density at x of the map's own law, with this mode's mass."""
        z = self.transport.inverse(x)
        logs = self.log_mass - np.sum(z**2, axis=1) / 2 - self.transport.forward(z)[1]
        return np.asarray(np.fmax(logs, -np.inf))

    def holds(self, z: Points) -> Booleans:
        """Whether each point is like those that its own chains met."""
        ratio, near = hmc.log_ratio(z), np.abs(z.x).max(axis=1) <= self.reach
        return np.asarray(near & (ratio >= self.ratios[0]) & (ratio <= self.ratios[1]))

    def strays(self, chains: Chains, rng: np.random.Generator) -> tuple[Chains, int]:
        """The chains that this kernel does not bring home, with a heavy one first; and how many it
        does. There are none if all the rest have come to rest far below this mode.
        """
        away = ~self.holds(before(self.transport, chains.points))
        chains, homes = (
            replace(chains[away], steps=np.full(away.sum(), self.step)),
            int(np.sum(~away)),
        )
        least = self.log_mass - self.dim * (np.log(2 * np.pi) + 1) / 2 - NEGLIGIBLE - self.dim**0.5
        hopeless = least - 30 - self.dim / 10  # a chain so low is not waited for
        heights, idle = np.full(len(chains), -np.inf), 0
        for _ in range(MOST_RETURNS):
            if not len(chains):
                break
            window = chains.run(self.density, self.transport, RETURN_LENGTH, rng)
            away = ~window.by_chain(self.holds(window.z))[-2:].all(axis=0)
            earlier, heights = heights[away], window.by_chain(window.z.logp).mean(axis=0)[away]
            chains, homes = window.ends[away], homes + int(np.sum(~away))
            # Chains in a mode of their own move freely there, and neither rise nor leave.
            rising = heights > earlier + 1 + self.dim**0.5 / 4
            news = np.sum(~away) + np.sum(rising & (heights > hopeless))
            idle = 0 if news > away.sum() / 10 else idle + int(away.sum())
            if idle >= PATIENCE or (np.all(heights < hopeless) and idle):
                break
        ends, order = before(self.transport, chains.points), np.argsort(-heights)
        # Volumes are costly. Those after the first heavy chain can wait for the next mode.
        for place, at in enumerate(order[heights[order] > least - MOST_WIDER * self.dim]):
            if not heights[at] + self._log_volume(ends[at : at + 1]) < least:
                return chains[order[place:]], homes
        return chains[order[:0]], homes

    def _log_volume(self, point: Points) -> float:
        """By Laplace's approximation, where that of N(0, I) is 0. A mode may be low and wide."""
        moved = point.x + NUDGE * np.eye(point.x.shape[1])
        columns = np.nan_to_num((point.grad - self.of_z(moved)[1]) / NUDGE, posinf=0, neginf=0)
        return -float(np.linalg.slogdet(columns + columns.T)[1] - len(columns) * np.log(2)) / 2


def tuned(
    density: Density,
    transport: Transport,
    chains: Chains,
    known: Sequence[Kernel],
    rng: np.random.Generator,
) -> Kernel:
    """Refit the map for as long as it then does better on fresh points.

    If the chains arrive in the mode of a `known` kernel, the result is that one.
    """
    least, recent = np.inf, list[Points]()
    for turn in range(MOST_FITS + 1):
        window = chains.run(density, transport, LENGTH, rng, finer=hmc.FINER[:1] if turn else ())
        chains, left = window.ends, fitting.divergence(window.z)
        for each in known:
            if each.holds(before(each.transport, chains.points)).mean() > 0.5:
                return each
        # Chains that reach further find a greater divergence, so a costly kernel gets more tries.
        costly = hmc.path(float(np.median(chains.steps)))[1] * _thinning(window) > COSTLY
        if turn == MOST_FITS or (turn > (5 if costly else 1) and not left < PROGRESS * least):
            break
        least = min(least, left) if turn else np.inf
        sample = window.x[len(chains) * (0 if turn else LENGTH // 4) :]
        recent = [*recent[-3 if turn > 2 and costly else -1 :], sample[sample.finite]]
        transport = fitting.fitted(density, Points.joined(recent), transport, rng)
    return _frozen(density, transport, window)


def _frozen(density: Density, transport: Transport, window: Window) -> Kernel:
    ratios, sizes = window.by_chain(hmc.log_ratio(window.z)), window.by_chain(np.abs(window.z.x))
    step, count = hmc.path(float(np.median(window.ends.steps)))
    extremes = -ratios.min(axis=0), ratios.max(axis=0), sizes.max(axis=(0, 2))
    below, above, reach = np.quantile(extremes, MOST_CHAINS, axis=1, method="higher").tolist()
    return Kernel(
        density,
        dim=sizes.shape[-1],
        transport=transport,
        step=step,
        count=count,
        thinning=_thinning(window),
        log_mass=float(np.median(ratios)),
        ratios=(-below, above),
        reach=reach,
    )


def _thinning(window: Window) -> int:
    """From the slowest entry's mean squared jump, which is twice the variance if all is new."""
    z = window.by_chain(window.z.x)
    jumps = np.mean(np.diff(z, axis=0) ** 2, axis=(0, 1)) / z.var(axis=(0, 1))
    return int(np.clip(np.nan_to_num(np.rint(1.5 / jumps.min()), nan=1), 1, MOST_THINNING))
