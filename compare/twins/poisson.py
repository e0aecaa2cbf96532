"""The twin for counts."""

from functools import partial

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins.twin import (
    Case,
    ClosedForm,
    ColumnOption,
    Data,
    InPyMC,
    Option,
    Twin,
)

type _Prior = priors.Gamma | priors.Flat

PRIOR = priors.Gamma(shape=1.5, rate=2)


def _new_exposure(case: Case[_Prior]) -> float:
    exposures = case.data.columns.get("exposure", ())
    return float(case.options.get("new-exposure", np.median(exposures) if len(exposures) else 1))


def _predicted(case: Case[_Prior]) -> str:
    stated = "exposure" in case.data.columns or "new-exposure" in case.options
    return "one new count" + f", over an exposure of {_new_exposure(case):g}" * stated


def _closed_form(case: Case[_Prior]) -> ClosedForm:
    from bayestwin.analytic import poisson

    y, exposure = case.data.columns["y"], case.data.columns.get("exposure", 1.0)
    exact = poisson.posterior(y, prior=case.prior, exposure=exposure)
    return ClosedForm(
        exact,
        lambda: exact.predictive(_new_exposure(case)),
        lambda: poisson.mle(y, exposure=exposure),
    )


def _in_pymc(case: Case[_Prior]) -> InPyMC:
    from bayestwin.models import poisson

    y, exposure = case.data.columns["y"], case.data.columns.get("exposure")
    call = partial(poisson.model, y, prior=case.prior, exposure=exposure)
    return InPyMC(call, lambda model: poisson.predictive(model, _new_exposure(case)))


def _example() -> Case[_Prior]:
    """Few events, so that the posterior is skewed and lies near 0."""
    return Case(TWIN, Data({"y": np.array([0.0, 2, 0, 0, 1, 0])}, "six made-up counts"), PRIOR)


def _simulate(generator: np.random.Generator) -> Case[_Prior]:
    y = generator.poisson(generator.gamma(PRIOR.shape, 1 / PRIOR.rate), 6)
    return Case(TWIN, Data({"y": y.astype(float)}, "simulated"), PRIOR)


TWIN: Twin[_Prior] = Twin(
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
    closed_form=_closed_form,
    in_pymc=_in_pymc,
    predicted=_predicted,
    example=_example,
    simulate=_simulate,
)
