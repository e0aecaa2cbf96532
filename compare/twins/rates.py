"""The twins for a rate of events: from counts of them, and from the waits between them."""

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Option, Twin

type _Prior = priors.Gamma | priors.Flat

COUNTS_PRIOR = priors.Gamma(shape=1.5, rate=2)
WAITS_PRIOR = priors.Gamma(shape=2, rate=5)


def _new_exposure(case: Case[_Prior]) -> float:
    exposures = case.data.columns.get("exposure", ())
    return float(case.options.get("new-exposure", np.median(exposures) if len(exposures) else 1))


def _predicted(case: Case[_Prior]) -> str:
    if "exposure" in case.data.columns or "new-exposure" in case.options:
        return f"one new count, over an exposure of {_new_exposure(case):g}"
    return "one new count"


def _example_counts() -> Case[_Prior]:
    """Few events, so that the posterior is skewed and lies near 0."""
    return Case(
        POISSON, Data({"y": np.array([0.0, 2, 0, 0, 1, 0])}, "six made-up counts"), COUNTS_PRIOR
    )


def _simulate_counts(generator: np.random.Generator) -> Case[_Prior]:
    y = generator.poisson(generator.gamma(COUNTS_PRIOR.shape, 1 / COUNTS_PRIOR.rate), 6)
    return Case(POISSON, Data({"y": y.astype(float)}, "simulated"), COUNTS_PRIOR)


def _example_waits() -> Case[_Prior]:
    y = np.array([2.3, 0.4, 7.9, 3.1, 0.8])
    return Case(EXPONENTIAL, Data({"y": y}, "five made-up waiting times"), WAITS_PRIOR)


def _simulate_waits(generator: np.random.Generator) -> Case[_Prior]:
    y = generator.exponential(WAITS_PRIOR.rate / generator.gamma(WAITS_PRIOR.shape), 5)
    return Case(EXPONENTIAL, Data({"y": y}, "simulated"), WAITS_PRIOR)


POISSON: Twin[_Prior] = Twin(
    name="poisson",
    summary="A rate of events, from counts",
    statement="y ~ Poisson(rate)",
    columns=(
        ColumnOption("y"),
        ColumnOption(
            "exposure",
            help="a column of the time, area or population that each count is over",
            statement="y ~ Poisson(rate × exposure)",
        ),
    ),
    options=(Option("new-exposure", "that of the count that is predicted (default: the median)"),),
    priors=(priors.Gamma, priors.Flat),
    default_prior=lambda data: priors.Flat(),
    uniform_prior=priors.Flat(),
    family="poisson",
    arguments=lambda case: {
        "y": case.data.columns["y"],
        "exposure": case.data.columns.get("exposure"),
    },
    query=lambda case: (_new_exposure(case),),
    predicted=_predicted,
    example=_example_counts,
    simulate=_simulate_counts,
)
EXPONENTIAL: Twin[_Prior] = Twin(
    name="exponential",
    summary="A rate of events, from waiting times",
    statement="y ~ Exponential(rate)",
    columns=(ColumnOption("y"),),
    priors=(priors.Gamma, priors.Flat),
    default_prior=lambda data: priors.Flat(),
    uniform_prior=priors.Flat(),
    family="exponential",
    arguments=lambda case: {"y": case.data.columns["y"]},
    predicted=lambda case: "one new waiting time",
    example=_example_waits,
    simulate=_simulate_waits,
)
