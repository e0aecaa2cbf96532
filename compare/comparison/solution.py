"""One case solved in closed form alone. Nothing here imports PyMC or ArviZ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayestwin.analytic.law import Estimate, Law
from bayestwin.arrays import Values, pick
from bayestwin.compare.draws.profile import INTERVAL, Profile
from bayestwin.compare.twins import Case
from bayestwin.errors import NoAnswerError


@dataclass(frozen=True, eq=False)
class Solution:
    """In place of an MLE or a MAP that does not exist stands the reason why.

    `aliases` holds the parameters' other forms, such as σ for σ².
    """

    case: Case[Any]
    labels: Mapping[str, str]
    titles: Mapping[str, str]
    parameters: Mapping[str, Profile]
    aliases: Mapping[str, Profile]
    predictive: Mapping[str, Profile]
    mle: Estimate | str
    mode: Mapping[str, float] | str
    log_evidence: float | None


def solve(case: Case[Any]) -> Solution:
    exact, predictive = case.exact(), case.predictive()
    labels = {**exact.labels, **predictive.labels, **case.twin.labels(case.data)}

    def mode() -> Mapping[str, float]:
        peak = exact.mode()
        return {name: float(pick(peak, name)) for name in exact.names}

    return Solution(
        case=case,
        labels=labels,
        titles={
            name: law.layout.title(name, labels.get(name))
            for law in (exact, predictive)
            for name in law.names
        },
        parameters=_profiles(exact),
        aliases={name: Profile.of(exact.marginal(name)) for name in exact.aliases},
        predictive=_profiles(predictive),
        mle=_or_reason(case.mle),
        mode=_or_reason(mode),
        log_evidence=exact.log_evidence,
    )


class Figures(NamedTuple):
    """A mean with its 95% interval, or a chance alone."""

    mean: float
    low: float | None = None
    high: float | None = None


def consequences(case: Case[Any], draws: Values | None = None) -> dict[str, list[Figures]]:
    """By title, the exact figures of each of the case's consequences, then those of `draws`."""
    found = {}
    for each in case.consequences:
        chance = isinstance(each.exact, float)
        law: Any = each.exact
        found[each.title] = [Figures(law) if chance else Figures(law.mean(), *law.ppf(INTERVAL))]
        if draws is not None:
            values = each.of(draws)
            ends = () if chance else np.quantile(values, INTERVAL)
            found[each.title].append(Figures(values.mean(), *ends))
    return found


def log_bayes_factors(cases: Sequence[Case[Any]]) -> list[float | None]:
    """Each against the first. Improper priors have none, except Zellner's among themselves."""
    exacts = [case.exact() for case in cases]
    logs = [getattr(each, "log_bayes_factor", None) for each in exacts]
    if logs[0] is None:
        logs = [each.log_evidence for each in exacts]
    return [None if logs[0] is None or each is None else each - logs[0] for each in logs]


def _profiles(law: Law) -> dict[str, Profile]:
    return {name: Profile.of(law.marginal(name)) for name in law.names}


def _or_reason[T](answer: Callable[[], T]) -> T | str:
    try:
        return answer()
    except NoAnswerError as reason:
        return str(reason)
