"""The log density that a sampler sees minus the exact one, with its rounding error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.model.alignment import Alignment
from bayestwin.compare.model.space import DEEPEST, LEAST_BULK, Space
from bayestwin.models.backends.pymc.magnitude import magnitudes
from bayestwin.models.backends.pymc.model import PyMCModel

BULK = 2048  # exact draws; a quarter as many points lie in the tails, and as many far away
MOST_JACOBIAN_ENTRIES = 2e6
MOST_OBSERVATIONS = 2e7  # over all of the bulk's points
AT_ONCE = 100_000  # observations × points
EPSILON = np.finfo(float).eps
NUDGE = 4  # in units of the last bit
MARGIN = 64  # a few measurements of rounding noise can fall well below its usual size


@dataclass(frozen=True, eq=False)
class Gaps:
    """One entry for each point.

    Attributes:
        points: in the sampler's coordinates; not finite where none was found.
        rows: the same points, as our scalars.
        theirs: the model's log density, as a density of those.
        values: `theirs` minus the exact one: −inf where only the model has no density, +inf where
            only the exact posterior has none, and NaN where nothing can be said.
        tolerances: a bound on the rounding error of each finite value.
    """

    points: Floats
    rows: Floats
    theirs: Floats
    values: Floats
    tolerances: Floats

    def worst(self, constant: float, usual: float, space: Space) -> tuple[float, float, Floats]:
        """The gap that strays most from `constant` for its tolerance, that tolerance, and its row.

        Where both densities are too small to have a say in any answer, they need not be equal.
        """
        ours = np.where(np.isposinf(self.values), -np.inf, self.theirs - self.values)
        height = np.fmax(self.theirs - constant, ours)
        tolerances = (
            np.fmax(self.tolerances, usual * np.fmax(space.floor + DEEPEST - height, 1)) + usual
        )
        strays = np.where(
            (height > space.floor) & (self.values > -np.inf), np.abs(self.values - constant), 0.0
        )
        at = np.argmax(strays / tolerances)
        return float(strays[at]), float(tolerances[at]), self.rows[at]


class Meter:
    """Reads both densities at the same points. On a costly model it takes fewer of them."""

    def __init__(self, density: PyMCModel, space: Space, alignment: Alignment) -> None:
        self.density, self.space, self._alignment = density, space, alignment
        [typical] = alignment.locate(space.bulk[:1])
        self._sizes = magnitudes(density, typical if np.isfinite(typical).all() else density.start)
        entries = len(alignment.chart.moving) * density.dim
        room = min(
            MOST_JACOBIAN_ENTRIES / max(entries, 1),
            MOST_OBSERVATIONS / max(self._sizes.observations, 1),
        )
        space.keep(max(int(room), LEAST_BULK))

    def at_rows(self, rows: Floats) -> Gaps:
        """At given values of our scalars, all of which the exact posterior allows."""
        gaps = self.at_points(self._alignment.locate(rows))
        if self._alignment.direct:
            gaps.values[~np.isfinite(gaps.points).all(axis=1)] = -np.inf
        return gaps

    def at_points(self, points: Floats) -> Gaps:
        """Rounding error is measured as the change in each density when the last bits move."""
        rows = np.full((len(points), len(self.space.names)), np.nan)
        theirs, values, noise = np.full((3, len(points)), np.nan)
        if (usable := np.isfinite(points).all(axis=1)).any():
            rows[usable] = self._alignment.chart.read(points[usable])
            theirs[usable], own_noise = self._model(points[usable])
            ours, exact_noise = self._exact(rows[usable])
            values[usable] = theirs[usable] - ours
            noise[usable] = own_noise + exact_noise + self._least_noise
        return Gaps(points, rows, theirs, values, MARGIN * noise)

    def far_points(self, bulk: Floats) -> Floats:
        """Where a model may have mass that the exact posterior knows nothing of."""
        generator, count = np.random.default_rng(0), max(len(bulk) // 16, LEAST_BULK)
        some = bulk[generator.integers(len(bulk), size=count)]
        size, every = self.density.dim, np.arange(count)
        one_reflected, swapped = some.copy(), some.copy()
        one_reflected[every, every % size] *= -1
        first, second = generator.integers(size, size=(2, count))
        swapped[every, first], swapped[every, second] = some[every, second], some[every, first]
        scatter = generator.normal(size=some.shape) * generator.choice([1, 3, 10], (count, 1))
        return np.vstack(
            [
                self._alignment.locate(self.space.beyond_bounds(), beyond_support=True),
                one_reflected,
                np.where((every % 2)[:, None] * generator.random(some.shape) < 0.5, -some, some),
                swapped,
                self.density.start + scatter,
                self.density.prior_points(count, np.random.default_rng(0)),
            ]
        )

    @cached_property
    def _least_noise(self) -> float:
        # A closed form that centres the data can misplace a parameter by the rounding error of an
        # observation, however small the parameter is. Nudging the parameter would not show that.
        spread = np.subtract(*np.quantile(self.space.bulk, [0.84, 0.16], axis=0)) / 2
        misplaced = np.fmin(EPSILON * self._sizes.largest / spread.min(), np.sqrt(EPSILON))
        # One rounding to float32 has a known size, and needs only a small margin.
        single = np.finfo(np.float32).eps * self._sizes.single * NUDGE / MARGIN
        return float(self.density.epsilon * (1 + self._sizes.terms) + single + misplaced)

    def _model(self, points: Floats) -> tuple[Floats, Floats]:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], points.shape)
        both = np.vstack([points, points * (1 + NUDGE * self.density.epsilon * signs)])
        parts = np.array_split(
            both, min(1 + len(both) * self._sizes.observations // AT_ONCE, len(both))
        )
        logps, nudged = np.concatenate([self.density.logp(part) for part in parts]).reshape(2, -1)
        stretch, error = self._alignment.chart.log_stretch(points)
        error += np.abs(nudged - logps)
        sizes = np.abs(logps) + np.abs(stretch)
        converted = np.where(np.isfinite(stretch + error), logps - stretch, np.nan)
        return np.where(logps > -np.inf, converted, -np.inf), self.density.epsilon * sizes + error

    def _exact(self, rows: Floats) -> tuple[Floats, Floats]:
        space = self.space
        signs = np.random.default_rng(0).choice([-1.0, 1.0], rows.shape)[:, space.mirror]
        nudged = (rows * (1 + side * NUDGE * self.density.epsilon * signs) for side in (1, -1))
        logps = np.array([space.usable_logpdf(each) for each in (rows, *nudged)])
        return logps[0], np.ptp(logps, axis=0) + EPSILON * np.abs(logps[0])
