"""From the gaps between two log densities to a verdict and its cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.model import diagnosis, terms
from bayestwin.compare.model.alignment import Pair
from bayestwin.compare.model.effect import Effect
from bayestwin.compare.model.gaps import COARSEST, SHALLOW, Gaps
from bayestwin.compare.model.report import ModelReport, inconclusive
from bayestwin.report import Finding
from bayestwin.verdict import RESOLUTION, Verdict

NEGLIGIBLE = 30.0  # nats below the bulk
MOST_EXAMINED = 6  # stray points that are searched for rounding error, the highest first
PLAINLY = 0.1  # if this share of the bulk strays, no search is needed
LEAST_OFFSET = 1e-7  # the constants of a density are rounded too, and no nudge shows by how much
SOLVER_ERROR = COARSEST / 10  # the sd of a gap, in nats, that is put down to a solver's tolerance
SOLVER_GROWTH = 0.1  # and how far that gap may stray, for each nat of depth


@dataclass(frozen=True, eq=False)
class Judge:
    """The verdict on a pair, from its gaps.

    Attributes:
        data: the differences in the data, which are looked for only if the densities differ.
        effect: how much a difference in the bulk matters.
    """

    pair: Pair[Any]
    found: Gaps
    data: Callable[[], Sequence[Finding]]
    effect: Callable[[], Effect]

    def report(self) -> ModelReport:
        """If it agrees, its `offset` is the constant gap, and its message is only a reservation."""
        found, count = self.found, int(np.sum(~np.isnan(self.found.values)))
        if not found.in_bulk.any():
            if not found.one_sided.any():
                return inconclusive("The two could not both be evaluated in the bulk.")
            return disagreement(diagnosis.supports(self.pair, found), points=count)
        excess = np.nan_to_num(found.strays / found.tolerances)
        worst, excused = self._real_difference(excess)
        at = worst if worst is not None and excess[worst] > 1 else excess[: found.bulk].argmax()
        sizes = {"variation": float(found.strays[at]), "tolerance": float(found.tolerances[at])}
        known: dict[str, Any] = sizes | {"points": count, "notes": self.pair.notes}
        if worst is not None:
            return self._difference(worst, known)
        if doubt := self._doubt():
            return inconclusive(doubt, **known)
        if excused:
            known["notes"] += (
                f"At {excused:,} outlying points one of the two loses its digits to rounding, as "
                "log(1 − p) does near p = 1, so those were not compared.",
            )
        return self._agreement("", found.usual, known)

    def _agreement(self, reservation: str, error: float, known: dict[str, Any]) -> ModelReport:
        constant = self.found.constant
        offset = constant if abs(constant) > 2 * error + LEAST_OFFSET else 0.0
        return ModelReport(Verdict.AGREE, reservation, offset=offset, **known)

    def _real_difference(self, excess: Floats) -> tuple[int | None, int]:
        """A point at which the two really differ, or else how many seemed to, through rounding."""
        found = self.found
        if np.mean(excess[found.in_bulk] > 1) > PLAINLY:
            return int(excess[: found.bulk].argmax()), 0
        if found.declared.any():
            return int(np.where(found.declared, found.depth, np.nan).argsort()[0]), 0
        [suspects] = np.nonzero((excess > 1) | found.one_sided)
        # A bulk point's depth is only the luck of the draw.
        order = np.argsort(np.where(suspects < found.bulk, 0, found.depth[suspects]), kind="stable")
        suspects, sizes = suspects[order], np.abs(found.values - found.constant)
        # Where it would move the posterior, a gap counts even if rounding made it.
        if (matters := (found.depth[suspects] < SHALLOW) & (sizes[suspects] > COARSEST)).any():
            return int(suspects[matters][0]), 0
        for at in suspects[:MOST_EXAMINED].tolist():
            sides = ((self.pair.new, found.new), (self.pair.old, found.old))
            if not any(side.loses_digits(densities[[at]], sizes[at]) for side, densities in sides):
                return at, 0
        return None, len(suspects)

    def _difference(self, worst: int, known: dict[str, Any]) -> ModelReport:
        pair, found = self.pair, self.found
        cause, data = self._cause(worst), self.data()
        findings = [*cause.findings, *data] if not found.declared[worst] else [*data]
        if (report := self._solver_error(cause, bool(data), known)) is not None:
            return report
        if found.declared.any() or found.one_sided[worst]:
            findings[:0] = diagnosis.supports(pair, found)
        if found.in_bulk[worst]:
            findings[:0] = diagnosis.wrong_jacobians(pair)
            findings += diagnosis.directions(pair, found, cause.parameters)
        elif np.isfinite(found.values[worst]):
            findings.append(diagnosis.elsewhere(pair, found, worst))
        effect = self._effect(worst)
        known |= {"parameters": cause.parameters, "effect": effect.text}
        return disagreement(findings, shift=effect.shift, spread=effect.spread, **known)

    def _cause(self, worst: int) -> terms.Cause:
        """From the first two rows if their gaps differ, since a snapshot has their trades."""
        found, rows = self.found, self.found.old.rows
        first, *others = np.flatnonzero(found.in_bulk).tolist()
        for other in (*others[:1], worst, int(np.argmin(found.strays + ~found.in_bulk))):
            change = abs(found.values[other] - found.values[first])
            if change > 4 * found.tolerances[first]:
                return terms.cause(self.pair, rows[first], rows[other], found.usual)
        return terms.Cause()

    def _effect(self, worst: int) -> Effect:
        found = self.found
        beyond = (found.strays > found.tolerances) | found.one_sided
        if worst >= found.bulk and not beyond[: found.bulk].any():
            if (depth := found.depth[beyond].min()) < NEGLIGIBLE:
                return Effect(
                    "They differ outside the bulk, by an amount that cannot be estimated."
                )
            return Effect(
                f"They were seen to differ only {depth:,.0f} nats or more below the bulk, which "
                "may not matter with these data."
            )
        if np.any(found.one_sided & (found.values > 0) & (found.depth < NEGLIGIBLE)):
            return Effect("The model has mass where the reference has none.")
        return self.effect()

    def _solver_error(
        self, cause: terms.Cause, other_data: bool, known: dict[str, Any]
    ) -> ModelReport | None:
        """The outcome, if the gap is small and lies where a solver's tolerance would put it.

        That is in a likelihood, which ties the solver's parameters to the noise. A gap in a prior,
        or in just one of several variables, is real however small.
        """
        pair, found = self.pair, self.found
        if not (pair.new.has_solver or pair.old.has_solver) or other_data or found.declared.any():
            return None
        size = float(np.std(found.values[found.in_bulk]))
        if size > RESOLUTION:
            return None
        if np.any(found.strays[found.in_bulk] > found.tolerances[found.in_bulk]):
            aspects = {each.aspect for each in cause.findings}
            alone = len(cause.parameters) < min(2, len(pair.shared.variables))
            if aspects & {"prior", "jacobian"} or (alone and not aspects):
                return None
        if size > SOLVER_ERROR:
            return inconclusive(
                f"The gap varies by {size:.2g} across the bulk. That may be a real difference, or "
                "the error of a solver: tighten its tolerances in both, and compare them again.",
                **known,
            )
        strays = np.abs(found.values - found.constant)
        if np.any((found.depth < NEGLIGIBLE) & (strays > SOLVER_GROWTH * (1 + found.depth))):
            return None
        reservation = f", to within a solver's tolerance, which moves no mean by over {size:.1g} sd"
        return replace(self._agreement(reservation, 10 * size, known), variation=None)

    def _doubt(self) -> str:
        """Why finding no difference does not show that there is none, if it does not."""
        found = self.found
        if found.usual > COARSEST:
            single = self.pair.new.model.epsilon > np.finfo(float).eps
            cure = (
                "Build the model in float64, not float32."
                if single
                else "Centre and scale the data, and see that the posterior is proper."
            )
            return (
                f"Rounding alone can move the log densities by {found.usual:.2g}, which could hide "
                f"a real difference. {cure}"
            )
        # A search can fail at the very edge of a support, where a narrower one changes nothing.
        telling = (found.depth < NEGLIGIBLE) & (found.rounding < COARSEST)
        unreached = telling & np.isnan(found.values) & ~(found.new.located & found.old.located)
        unreached &= np.isfinite(found.new.logp) | np.isfinite(found.old.logp)
        if missed := int(unreached[: found.near].sum()):
            return (
                f"One model's free variables could not be made to reach {missed:,} of "
                f"{found.near:,} points, so its support may be narrower than the other's."
            )
        either = np.isfinite(found.new.logp) | np.isfinite(found.old.logp)
        if (compared := found.in_bulk.sum()) < max(either[: found.bulk].sum() / 2, 4):
            return f"The two could both be evaluated at only {compared} points of the bulk."
        return ""


def disagreement(findings: Sequence[Finding], **known: Any) -> ModelReport:
    message = " ".join(map(str, findings))
    named = (name for each in findings if each.aspect != "deterministic" for name in each.subject)
    known |= {"findings": tuple(findings), "terms": tuple(dict.fromkeys(named))}
    return ModelReport(Verdict.DISAGREE, message, **known)
