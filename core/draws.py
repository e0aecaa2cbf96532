"""What a sampler hands to the verdict."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin.arrays import Booleans, Floats
from bayestwin.layout import Coords, Dims, Layout

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True, eq=False)
class Draws:
    """One run of a sampler.

    Attributes:
        values: arrays shaped `(chain, draw, ...)`, by variable.
        divergences: the count of divergent transitions, or None if the method has no such thing.
        particles: each chain is a resampled population, as from SMC, not a Markov chain.
        log_evidence: one estimate for each chain, from methods that give one.
        seconds: wall time of warm-up and sampling, without compilation.
        dims: the names of each variable's axes after (chain, draw), as in ArviZ.
        coords: the labels along each of those axes.
        notes: sentences for the report on how the draws were read, such as warm-up left out.
        digits: the significant digits to which the values were stored, if the reader knows.
            Otherwise rounding, to decimals or to float32, is told from the values themselves.
        walkers: the chains are an ensemble's walkers, as in emcee, and so depend on each other.
        interface: the library through which the model was stated, such as "bambi", if it says so.
        data: the observations and the other data that the model was given, if the run says.
        predicted: it came with posterior predictive draws. Adding those overwrites `data`.
        logp: the log density that the sampler recorded at each draw, if it did.
        diverging: marks the draws, by (chain, draw), whose transition diverged, if any are known.
    """

    values: Mapping[str, Floats]
    divergences: int | None = None
    particles: bool = False
    log_evidence: Floats | None = None
    seconds: float | None = None
    dims: Dims = field(default_factory=dict)
    coords: Coords = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    digits: int | None = None
    walkers: bool = False
    interface: str | None = None
    data: Mapping[str, Floats] = field(default_factory=dict)
    predicted: bool = False
    logp: Floats | None = None
    diverging: Booleans | None = None

    @property
    def layout(self) -> Layout:
        shapes = {name: np.shape(value)[2:] for name, value in self.values.items()}
        return Layout(shapes, self.dims, self.coords)

    def to_datatree(self, group: str = "posterior") -> "xarray.DataTree":
        """The run as ArviZ and PyMC take it, with the values in `group`. Nothing is lost.

        >>> Draws({"mu": np.zeros((4, 100))}).to_datatree()["posterior"]["mu"].dims
        ('chain', 'draw')
        """
        import xarray  # slow to import, and plain arrays have no need of it

        variables, coords = {}, {}
        for name, axes in self.layout.axes.items():
            dims = ["chain", "draw"]
            for at, axis in enumerate(axes):
                # xarray takes no dimension twice, as a covariance matrix would have it.
                dims.append(axis.dim if axis.dim and axis.dim not in dims else f"{name}_dim_{at}")
                if (labels := self.coords.get(axis.dim or "")) is not None:
                    nested = any(isinstance(label, tuple) for label in labels)  # as of a MultiIndex
                    coords[dims[-1]] = np.fromiter(labels, object) if nested else list(labels)
            variables[name] = (dims, self.values[name])
        dataset = xarray.Dataset(variables, coords, self._attributes())
        plain = {dim: np.arange(size) for dim, size in dataset.sizes.items() if dim not in coords}
        groups = {group: dataset.assign_coords(plain)}
        if statistics := self._statistics((dataset.sizes["chain"], dataset.sizes["draw"])):
            groups["sample_stats"] = xarray.Dataset(
                {name: (("chain", "draw"), each) for name, each in statistics.items()},
                {dim: plain[dim] for dim in ("chain", "draw")},
            )
        if self.data:
            groups["constant_data"] = xarray.Dataset(
                {
                    name: ([f"{name}_dim_{at}" for at in range(np.ndim(each))], each)
                    for name, each in self.data.items()
                }
            )
        return xarray.DataTree.from_dict(groups)

    def _attributes(self) -> dict[str, Any]:
        """A run may have only the count of divergences, and made-up flags would mislead."""
        known = {
            "particles": int(self.particles),
            "walkers": int(self.walkers),
            "predicted": int(self.predicted) or None,
            "divergences": self.divergences,
            "sampling_time": self.seconds,
            "reading_notes": json.dumps(self.notes) if self.notes else None,
            "significant_digits": self.digits,
            "modeling_interface": self.interface,
        }
        return {key: value for key, value in known.items() if value is not None}

    def _statistics(self, size: tuple[int, int]) -> dict[str, Any]:
        statistics: dict[str, Any] = {}
        if self.diverging is not None and self.diverging.shape == size:
            statistics["diverging"] = self.diverging
        elif self.divergences == 0:
            statistics["diverging"] = np.zeros(size, bool)
        if self.logp is not None and self.logp.shape == size:
            statistics["lp"] = self.logp
        if self.log_evidence is not None:
            stages = np.full(size, np.nan)  # as in SMC, where only the last stage has the evidence
            stages[:, -1] = self.log_evidence
            statistics["log_marginal_likelihood"] = stages
        return statistics
