"""What a sampler hands to the verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from bayestwin.arrays import Floats


@dataclass(frozen=True, eq=False)
class Draws:
    """One run of a sampler.

    Attributes:
        values: arrays shaped `(chain, draw, ...)`, by variable.
        divergences: the count of divergent transitions, or None if the method has no such thing.
        particles: each chain is a resampled population, as from SMC, not a Markov chain.
        log_evidence: one estimate for each chain, from methods that give one.
        seconds: wall time of warm-up and sampling, without compilation.
    """

    values: Mapping[str, Floats]
    divergences: int | None = None
    particles: bool = False
    log_evidence: Floats | None = None
    seconds: float | None = None
