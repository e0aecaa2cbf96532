"""The coin's twins: under one Beta, and under a mixture for a coin biased one way or the other."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayestwin import limits, priors, validate
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Option, Options, Twin
from bayestwin.errors import InputError

type _Prior = priors.Beta | priors.TruncatedNormal | priors.BetaMixture

TRIALS = Option("trials", "how many future trials the predictive counts over")
COUNTS = (
    Option("heads", "the number of heads, in place of a file; for coins, once for each"),
    Option("tails", "the number of tails, in place of a file"),
)
# Peaks at 0.35 and 0.65, eleven of their own standard deviations apart.
TWO_PEAKS = priors.BetaMixture(weights=[0.55, 0.45], alphas=[105, 195], betas=[195, 105])


def out_of(statement: str) -> ColumnOption:
    return ColumnOption(
        "out-of", help="a column of trials, if --y counts successes", statement=statement
    )


def far_enough(heads: float, flips: float) -> float:
    """Draws of a count that hardly ever varies show nothing, so look ahead to the rarer side."""
    return float(np.clip(flips // (min(heads, flips - heads) + 1), 10, limits.MAX_TRIALS))


def _counted(heads: int, tails: int) -> Data:
    return Data({"y": np.repeat([1.0, 0.0], [heads, tails])}, f"{heads:,} heads, {tails:,} tails")


def _from_counts(options: Options) -> Data | None:
    if ("heads" in options) != ("tails" in options):
        raise InputError("Give --heads and --tails together.")
    if "heads" not in options:
        return None
    return _counted(*(validate.whole(options[side], f"--{side}") for side in ("heads", "tails")))


def _trials(case: Case[Any]) -> Any:
    columns = case.data.columns
    flips = columns["out-of"].sum() if "out-of" in columns else case.data.rows
    return case.options.get("trials", far_enough(columns["y"].sum(), flips))


def arguments(case: Case[Any]) -> dict[str, Any]:
    return {"flips": case.data.columns["y"], "trials": case.data.columns.get("out-of")}


def _simulate(generator: np.random.Generator) -> Case[_Prior]:
    heads = int(generator.binomial(40, generator.beta(2, 3)))
    return Case(TWIN, _counted(heads, 40 - heads), priors.Beta(2, 3))


def _simulate_two_modes(generator: np.random.Generator) -> Case[_Prior]:
    """Nearly even flips, which leave each mode a fifth of the mass or more."""
    heads = int(generator.integers(4, 7))
    return Case(MIXTURE, _counted(heads, 10 - heads), TWO_PEAKS)


TWIN: Twin[_Prior] = Twin(
    name="coin",
    summary="The chance of heads, from flips or from counts of them",
    statement="flip ~ Bernoulli(theta)",
    columns=(ColumnOption("y", "flip"), out_of("y ~ Binomial(out-of, theta)")),
    options=(*COUNTS, TRIALS),
    priors=(priors.Beta, priors.TruncatedNormal),
    default_prior=lambda data: priors.Beta(1, 1),
    uniform_prior=priors.Beta(1, 1),
    family="coin",
    arguments=arguments,
    query=lambda case: (_trials(case),),
    predicted=lambda case: f"heads in the next {_trials(case):g} flips",
    example=lambda: Case(TWIN, _counted(14, 6), priors.Beta(2, 3)),
    simulate=_simulate,
    labels=lambda data: {"theta": f"P({data.levels[1]})"} if data.levels else {},
    data_from_options=_from_counts,
)
MIXTURE: Twin[_Prior] = replace(
    TWIN,
    name="mixture-coin",
    summary="The coin under a mixture of Betas, which gives two modes",
    columns=TWIN.columns[:1],
    priors=(priors.BetaMixture,),
    default_prior=lambda data: TWO_PEAKS,
    uniform_prior=priors.BetaMixture([1], [1], [1]),
    family="mixture_coin",
    example=lambda: Case(MIXTURE, _counted(6, 4), TWO_PEAKS),
    simulate=_simulate_two_modes,
)
