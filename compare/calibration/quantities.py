"""What is ranked: the parameters, each term of the joint density, and a simulator's data.

A block that a sampler draws from its prior ranks uniformly. Only the terms that it should have
heeded, a likelihood or the prior of another block, can show that (Modrák and others, 2023).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Booleans, Floats, Values, scalar_names
from bayestwin.compare.calibration.ranks import pit_among
from bayestwin.errors import InputError, Remedy
from bayestwin.layout import Layout, listed
from bayestwin.models.backends.pymc.generative import Arrays, GenerativeModel
from bayestwin.names import select

MOST_LIKELIHOODS = 8  # any more are summed
REPLICATES = 7  # of the data, among which a simulator's are ranked


@dataclass(frozen=True)
class Rankable:
    """One ranked quantity. `name` is by position, as `a[0]`, and `title` by label.

    `variable` is the model's name for a term, or for the data that are ranked.
    """

    name: str
    title: str
    kind: Literal["parameter", "likelihood", "prior", "data"]
    variable: str = ""


class Quantities:
    """The functions of parameters and data whose ranks are tested.

    Attributes:
        subjects: the parameters, then the likelihoods, then the priors, then the data.
        discrete: marks those, but for the data, that may rightly stay at one value.
        constants: the titles of scalars that the model fixes, such as a correlation's diagonal.
    """

    def __init__(
        self,
        generative: GenerativeModel,
        only: Sequence[str] | None,
        examples: Sequence[Arrays],
        *,
        tests_data: bool,
    ) -> None:
        self._generative, density = generative, generative.density
        layout = density.layout
        names = _scalars(layout, list(density.free), only)
        owners = [layout.scalar(name)[0] for name in names]
        self._variables = list(dict.fromkeys(owners))
        self._derived = [v for v in self._variables if v not in density.free]
        factors = [name for name in density.terms(density.start) if name not in density.free]
        likelihoods = {name: [name] for name in factors}
        if len(factors) > MOST_LIKELIHOODS:
            likelihoods = {"observations": factors}
        # Each ranked term, as the model's own terms that it is the sum of.
        self._terms = [*likelihoods.values(), *([name] for name in density.free)]

        every = (name for v in self._variables for name in scalar_names(v, layout.shapes[v]))
        row_of = {name: row for row, name in enumerate(every)}
        self._rows = np.array([row_of[name] for name in names])
        whole = np.array([not density.variables[v].dtype.startswith("f") for v in owners])
        drawn, nearby = self._varying(examples)
        # A uniform prior's term is a constant, which has no rank.
        priors = [*compress(density.free, (drawn | nearby)[-len(density.free) :])]
        self._terms = [*likelihoods.values(), *([name] for name in priors)]
        drawn, nearby = drawn[: len(names)], nearby[: len(names)]
        if fixed := [*compress(names, nearby & ~drawn & ~np.isin(owners, self._derived))]:
            raise InputError(
                f"{listed(map(layout.shown, fixed))} came out the same in every simulation. True "
                "values must be drawn from the prior."
            )
        varies = whole | drawn | nearby
        if not varies.any():
            raise InputError("None of the chosen quantities varies.")
        self._rows, self.parameters = self._rows[varies], int(varies.sum())
        self.discrete = np.append(whole[varies], [True] * len(self._terms))
        self.constants = [layout.shown(name) for name in compress(names, ~varies)]
        self.subjects = (
            *(Rankable(name, layout.shown(name), "parameter") for name in compress(names, varies)),
            *_rankables("log likelihood of", likelihoods, "likelihood"),
            *_rankables("log prior of", priors, "prior"),
            *_rankables("simulated", likelihoods if tests_data else [], "data"),
        )

    def of_kind(self, kind: str) -> Booleans:
        return np.array([subject.kind == kind for subject in self.subjects])

    def of(self, values: Values) -> Floats:
        """From free variables shaped `(draw, ...)` to `(quantity, draw)`, with the current data."""
        density = self._generative.density
        points = density.unconstrain(values)
        known = {**values, **(density.constrain(points, self._derived) if self._derived else {})}
        blocks = [np.reshape(known[name], (len(points), -1)).T for name in self._variables]
        terms = density.terms(points)
        sums = (sum(terms[name] for name in names) for names in self._terms)
        table = np.vstack([np.vstack(blocks)[self._rows], *sums])
        # Any one function of truth and draws alike keeps ranks uniform, so NaN may have a place.
        return np.where(np.isnan(table), -np.inf, table)

    def of_truth(self, truth: Arrays) -> Floats:
        return self.of({name: truth[name][None] for name in self._generative.density.slices})

    def pit_of_data(self, truth: Arrays, rng: np.random.Generator) -> Floats:
        """Where the likelihood of the data lies among that of the model's own, at the truth.

        A model whose likelihood has lost a parameter returns that parameter's prior, which every
        other rank takes for a calibrated answer. This leaves other data in the model.
        """
        if self.subjects[-1].kind != "data":
            return np.empty(0)
        rows = np.flatnonzero(self.of_kind("likelihood"))
        own, others = self.of_truth(truth)[rows], []
        for _ in range(REPLICATES):
            self._generative.observe(self._generative.replicate(truth, rng))
            others.append(self.of_truth(truth)[rows])
        return pit_among(own[:, 0], np.hstack(others), self.discrete[rows], rng)

    def _varying(self, examples: Sequence[Arrays]) -> tuple[Booleans, Booleans]:
        """Which rows differ between the examples, and which between points near the start."""
        density, columns = self._generative.density, []
        for truth in examples:
            self._generative.observe(truth)
            columns.append(self.of_truth(truth))
        steps = np.random.default_rng(0).uniform(-1, 1, (4, density.dim)) * ~density.discrete
        tables = np.hstack(columns), self.of(density.constrain(density.start + steps))
        with np.errstate(invalid="ignore"):
            drawn, nearby = (~np.isclose(t, t[:, :1], rtol=1e-13, atol=0).all(1) for t in tables)
        return drawn, nearby


def _scalars(layout: Layout, free: list[str], only: Sequence[str] | None) -> tuple[str, ...]:
    """The free variables' scalars, or those that `only` picks from them and the Deterministics."""
    offered = free if only is None else list(layout.shapes)
    count = sum(math.prod(layout.shapes[name]) for name in offered)
    if only is not None or count <= limits.MAX_QUANTITIES:
        named = [v for v in offered if only is None or any(n.startswith(v) for n in only)]
        scalars = [name for v in named or offered for name in scalar_names(v, layout.shapes[v])]
        chosen = select(layout, tuple(scalars), only)
        if (count := len(chosen)) <= limits.MAX_QUANTITIES:
            return chosen
    raise InputError(
        f"{count:,} quantities to rank is more than the limit of {limits.MAX_QUANTITIES:,}. "
        "Choose some with ",
        Remedy("only"),
        ".",
    )


def _rankables(words: str, names: Iterable[str], kind: Any) -> list[Rankable]:
    return [Rankable(f"{words} {name}", f"{words} {name}", kind, name) for name in names]
