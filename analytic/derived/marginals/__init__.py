"""Give every scalar a marginal, by the most accurate route that it allows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayestwin import limits
from bayestwin.analytic.derived.marginals import histograms, pilot
from bayestwin.analytic.derived.marginals.laws import ContinuousMarginal, Tabulated
from bayestwin.analytic.derived.marginals.mixtures import Mixer
from bayestwin.analytic.derived.marginals.moments import Sums
from bayestwin.analytic.derived.marginals.pilot import CONSTANT, Pilot, Route, Scalars
from bayestwin.analytic.derived.rule import ProposedRule, Rule
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

type Laws = dict[str, Tabulated]

TOO_COARSE = "it could not be integrated accurately"
ROUGHER = 3  # times the error of the parameters: a Deterministic like that is sampled by itself


@dataclass(frozen=True, eq=False)
class Marginals:
    """Those of the free variables, and of the smaller Deterministics, under one rule."""

    rule: Rule
    _further: Laws = field(default_factory=dict, init=False)

    @cached_property
    def outer_error(self) -> float:
        """That of the outer entries themselves, which costs no evaluation of the density."""
        rule, first = self.rule, len(self.rule.problem.discrete)
        if not (values := rule.points[:, first:]).shape[1]:
            return rule.least_error
        low, centre, high = np.quantile(rule.typical(1000)[:, first:], [0.16, 0.5, 0.84], axis=0)
        sums = Sums(rule, values.shape[1])

        def share(rows: slice) -> Floats:
            return sums.of_points((values[rows] - centre) / ((high - low) / 2), *rule.facts(rows))

        sums.total += sum(rule.problem.budget.shared(share, rule.pieces))
        return max(
            rule.least_error, float(np.nan_to_num(sums.moments().cdf_error.max(), nan=np.inf))
        )

    @cached_property
    def rule_error(self) -> float:
        """The error that a finer rule should lower, which a very rough Deterministic's is not."""
        problem, laws = self.rule.problem, self._from_nodes
        errors = np.array([law.error for law in laws.values()])
        free = [problem.model.layout.scalar(name)[0] in problem.model.free for name in laws]
        most = max(ROUGHER * errors[np.array(free, bool)].max(initial=0), self.rule.aim)
        return float(errors[errors <= most].max(initial=self.outer_error))

    @cached_property
    def error(self) -> float:
        """The largest, of the free variables and of the Deterministics that are kept."""
        model, laws = self.rule.problem.model, self._completed
        kept = (
            law.error
            for name, law in laws.items()
            if name in self.laws or model.layout.scalar(name)[0] in model.free
        )
        return max(self.rule.least_error, *kept, 0.0)

    @cached_property
    def laws(self) -> Laws:
        return {name: law for name, law in self._completed.items() if name not in self.left_out}

    @property
    def unusable(self) -> dict[str, str]:
        """The scalars that vary and yet can have no marginal, each with the reason."""
        return {name: why for name, why in self._pilot.unfit_by_name.items() if why != CONSTANT}

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The scalars and the whole variables that have no marginal here, each with the reason."""
        shapes, kept = self.rule.problem.model.layout.shapes, self._pilot.scalars.variables
        large = (name for name, shape in shapes.items() if name not in kept and 0 not in shape)
        left_out = self._left_out(self._pilot, self._completed)
        return left_out | dict.fromkeys(large, "it has too many elements")

    @property
    def outer_only(self) -> list[str]:
        """The scalars that depend on no inner entry."""
        return self._pilot[self._pilot.route == Route.OUTER].scalars.names

    @cached_property
    def sample(self) -> Floats:
        """Rough whole vectors, which show the scales."""
        return pilot.rough_sample(self.rule)

    def law(self, name: str) -> Tabulated:
        """One scalar's, worked out now if its variable was too large, or NoAnswerError."""
        model, why = self.rule.problem.model, self.left_out.get(name)
        if why is None and name not in self.laws and name not in self._further:
            rng, scalars = (
                np.random.default_rng(0),
                Scalars.of(model, model.layout.scalar(name)[:1]),
            )
            scalars = replace(scalars, columns=np.array([scalars.names.index(name)]))
            with np.errstate(all="ignore"):
                one = pilot.run(scalars, self.rule, self.sample, rng)
                laws = self._complete(one, _from_nodes(one, self.rule), rng)
            if (why := self._left_out(one, laws).get(name)) is None:
                self._further[name] = laws[name]
        if why is not None:
            raise NoAnswerError(f"{model.layout.shown(name)} has no marginal, since {why}.")
        return self.laws.get(name) or self._further[name]

    @cached_property
    def _pilot(self) -> Pilot:
        """Of the free variables and the smallest Deterministics. One for each row adds little."""
        problem = self.rule.problem
        model = problem.model
        sizes = {name: math.prod(shape) for name, shape in model.layout.shapes.items()}
        own, kept = sum(sizes[name] for name in model.free), set(model.free)
        room = min(max(problem.settings.deterministics, 2 * own), limits.MAX_QUANTITIES - own)
        for name in sorted(sizes.keys() - kept, key=lambda name: (sizes[name], name)):
            if (room := room - sizes[name]) >= 0:
                kept.add(name)
        variables = tuple(name for name in sizes if sizes[name] and name in kept)
        return pilot.run(Scalars.of(model, variables), self.rule, self.sample, problem.rng)

    @cached_property
    def _from_nodes(self) -> Laws:
        return _from_nodes(self._pilot, self.rule)

    @cached_property
    def _completed(self) -> Laws:
        return self._complete(self._pilot, self._from_nodes, self.rule.problem.rng)

    def _complete(self, seen: Pilot, laws: Laws, rng: np.random.Generator) -> Laws:
        """Sample those that the nodes gave no law, or one far coarser than the rule itself."""
        problem, names, laws = self.rule.problem, seen.scalars.names, dict(laws)
        most = max(self.rule.aim, ROUGHER * self.outer_error)
        errors = np.array([laws[name].error if name in laws else np.nan for name in names])
        # A curve that turns back has no inverse, whatever the rule.
        rough = (errors > most) & (self.rule.needs_smoothness | (seen.route == Route.CURVE))
        wanting = rough | np.isnan(errors)
        if len(rest := seen[wanting & (seen.unfit == "")]) and isinstance(self.rule, ProposedRule):
            problem.budget.begin("sampling the Deterministics")
            sampled = histograms.sampled(rest, self.rule, rng)
            for name, law in zip(rest.scalars.names, sampled, strict=True):
                if name not in laws or law.error < laws[name].error:
                    laws[name] = _reconciled(law, laws.get(name))
        return {name: laws[name] for name in names if name in laws}

    def _left_out(self, seen: Pilot, laws: Laws) -> dict[str, str]:
        most = min(max(self.rule.problem.settings.most_error, self.rule_error), self.rule.limit)
        coarse = (name for name, law in laws.items() if not law.error <= most)
        return seen.unfit_by_name | dict.fromkeys(coarse, TOO_COARSE)


def _reconciled(law: Tabulated, deeper: Tabulated | None) -> Tabulated:
    """Nodes go further out than a sample, so a moment that they do not bear out is withheld."""
    if deeper is None:
        return law
    own, other = np.array(law.moments), np.array(deeper.moments)
    borne_out = ~(np.abs(own - other) > (law.error + deeper.error) * other[1]) & np.isfinite(other)
    mean, sd = np.where(borne_out, own, np.where(np.isinf(other), other, np.nan))
    return replace(law, moments=(float(mean), float(sd)))


def _from_nodes(seen: Pilot, rule: Rule) -> Laws:
    """Those that the rule's own nodes can give."""
    seen = seen[seen.unfit == ""]
    laws: Laws = {}
    if len(outer := seen[seen.route == Route.OUTER]):
        laws |= zip(outer.scalars.names, _of_outer(outer, rule), strict=True)
    parts = (seen[seen.route == route] for route in (Route.AFFINE, Route.CURVE))
    if mixers := [Mixer(part, rule) for part in parts if len(part)]:
        room = max(mixer.room for mixer in mixers)
        for shares in rule.problem.over(
            rule.points, lambda rows, law: [mixer.gathered(rows, law) for mixer in mixers], room
        ):
            for mixer, share in zip(mixers, shares, strict=True):
                mixer.add(share)
    for mixer in mixers:
        laws |= zip(mixer.pilot.scalars.names, mixer.marginals(), strict=True)
    return laws


def _of_outer(seen: Pilot, rule: Rule) -> Iterator[Tabulated]:
    laws = histograms.at_nodes(seen, rule)
    if (tabulator := rule.tabulator(len(seen))) is None:
        yield from laws
        return
    parts = (seen.scalars(rule.problem.whole(rule.points[rows])) for rows in rule.pieces)
    columns = np.concatenate([*parts]).T
    for law, values in zip(laws, columns, strict=True):
        if isinstance(law, ContinuousMarginal):
            error, tabulate = tabulator(np.nan_to_num(law.link.standardised(values)), law.error)
            law = replace(law, error=error, tabulate=tabulate)
        yield law
