"""The coin's twin."""

from functools import partial
from typing import Any

import numpy as np

from bayestwin import limits, priors, validate
from bayestwin.compare.twins.twin import (
    Case,
    ClosedForm,
    ColumnOption,
    Data,
    InPyMC,
    Option,
    Options,
    Twin,
)
from bayestwin.errors import InputError

type _Prior = priors.Beta | priors.TruncatedNormal

TRIALS = Option("trials", "how many future trials the predictive counts over")
COUNTS = (
    Option("heads", "the number of heads, in place of a file; for coins, once for each"),
    Option("tails", "the number of tails, in place of a file"),
)


def out_of(statement: str) -> ColumnOption:
    return ColumnOption(
        "out-of", help="a column of trials, if --y counts successes", statement=statement
    )


def far_enough(heads: float, flips: float) -> float:
    """Draws of a count that hardly ever varies show nothing, so look ahead to the rarer side."""
    return float(np.clip(flips // (min(heads, flips - heads) + 1), 10, limits.MAX_TRIALS))


def counted(heads: int, tails: int) -> Data:
    return Data({"y": np.repeat([1.0, 0.0], [heads, tails])}, f"{heads:,} heads, {tails:,} tails")


def from_counts(options: Options) -> Data | None:
    if ("heads" in options) != ("tails" in options):
        raise InputError("Give --heads and --tails together.")
    if "heads" not in options:
        return None
    return counted(*(validate.whole(options[side], f"--{side}") for side in ("heads", "tails")))


def trials(case: Case[Any]) -> Any:
    columns = case.data.columns
    flips = columns["out-of"].sum() if "out-of" in columns else case.data.rows
    return case.options.get("trials", far_enough(columns["y"].sum(), flips))


def heads_to_come(case: Case[Any]) -> str:
    return f"heads in the next {trials(case):g} flips"


def success_label(data: Data) -> dict[str, str]:
    return {"theta": f"P({data.levels[1]})"} if data.levels else {}


def _closed_form(case: Case[_Prior]) -> ClosedForm:
    from bayestwin.analytic import coin

    flips, totals = case.data.columns["y"], case.data.columns.get("out-of")
    exact = coin.posterior(flips, prior=case.prior, trials=totals)
    return ClosedForm(
        exact, lambda: exact.predictive(trials(case)), lambda: coin.mle(flips, trials=totals)
    )


def _in_pymc(case: Case[_Prior]) -> InPyMC:
    from bayestwin.models import coin

    call = partial(
        coin.model, case.data.columns["y"], prior=case.prior, trials=case.data.columns.get("out-of")
    )
    return InPyMC(call, lambda model: coin.predictive(model, trials(case)))


def _simulate(generator: np.random.Generator) -> Case[_Prior]:
    heads = int(generator.binomial(40, generator.beta(2, 3)))
    return Case(TWIN, counted(heads, 40 - heads), priors.Beta(2, 3))


TWIN: Twin[_Prior] = Twin(
    name="coin",
    summary="The chance of heads, from flips or from counts of them",
    statement="flip ~ Bernoulli(theta)",
    columns=(ColumnOption("y", "flip"), out_of("y ~ Binomial(out-of, theta)")),
    options=(*COUNTS, TRIALS),
    priors=(priors.Beta, priors.TruncatedNormal),
    default_prior=lambda data: priors.Beta(1, 1),
    uniform_prior=priors.Beta(1, 1),
    closed_form=_closed_form,
    in_pymc=_in_pymc,
    predicted=heads_to_come,
    example=lambda: Case(TWIN, counted(14, 6), priors.Beta(2, 3)),
    simulate=_simulate,
    labels=success_label,
    data_from_options=from_counts,
)
