"""The normal model's twin."""

from typing import Any

import numpy as np

from bayestwin import priors, validate
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Option, Twin
from bayestwin.errors import InputError

type NoisePrior = (
    priors.Jeffreys
    | priors.Flat
    | priors.Normal
    | priors.NormalInverseGamma
    | priors.Noise
    | priors.Zellner
)

SIGMA = Option("sigma", "the noise's sd, if it is known", of_model=True)
NEW_SE = Option(
    "new-se", "the standard error of the new row that is predicted (default: the median)"
)
PRIORS = (
    priors.Jeffreys,
    priors.Flat,
    priors.Normal,
    priors.NormalInverseGamma,
    priors.Independently,
)
EXAMPLE_PRIOR = priors.NormalInverseGamma(mean=0, cov=100, shape=2, scale=2)


def error_bars(statement: str) -> ColumnOption:
    return ColumnOption("se", help="a column of known standard errors", statement=statement)


def known_noise(case: Case[NoisePrior]) -> Any:
    """The rows' error bars, or σ, or None."""
    if "se" in case.data.columns and "sigma" in case.options:
        raise InputError("Give either --sigma or a column of error bars, --se, not both.")
    if "se" not in case.data.columns and "new-se" in case.options:
        raise InputError("--new-se needs a column of error bars, --se.")
    return case.data.columns.get("se", case.options.get("sigma"))


def new_error_bar(case: Case[NoisePrior]) -> float | None:
    bars = case.data.columns.get("se")
    if bars is None:
        return None
    return validate.positive(
        case.options.get("new-se", np.median(bars) if len(bars) else 1), "--new-se"
    )


def with_error_bar(case: Case[NoisePrior]) -> str:
    bar = new_error_bar(case)
    return "" if bar is None else f", with standard error {bar:g}"


def _arguments(case: Case[NoisePrior]) -> dict[str, Any]:
    return {"y": case.data.columns["y"], "sigma": known_noise(case), "mu": case.options.get("mu")}


def _example() -> Case[NoisePrior]:
    y = np.random.RandomState(42).normal(5, 2, 1000)
    return Case(TWIN, Data({"y": y}, "simulated from N(5, sd 2)"), EXAMPLE_PRIOR)


def _simulate(generator: np.random.Generator) -> Case[NoisePrior]:
    y = generator.normal(generator.normal(5, 3), generator.uniform(1.5, 3), 30)
    return Case(TWIN, Data({"y": y}, "simulated"), EXAMPLE_PRIOR)


TWIN: Twin[NoisePrior] = Twin(
    name="normal",
    summary="The mean and the spread of measurements",
    statement="y ~ Normal(mu, variance sigma2)",
    columns=(ColumnOption("y"), error_bars("y ~ Normal(mu, sd se)")),
    options=(SIGMA, Option("mu", "the mean, if it is known", of_model=True), NEW_SE),
    priors=(*PRIORS, priors.Noise),
    default_prior=lambda data: priors.Jeffreys(),
    uniform_prior=priors.Flat(),
    family="normal",
    arguments=_arguments,
    query=lambda case: (new_error_bar(case),),
    predicted=lambda case: "one new observation" + with_error_bar(case),
    example=_example,
    simulate=_simulate,
)
