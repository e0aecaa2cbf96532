"""The twin for waiting times."""

from functools import partial

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins.twin import (
    Case,
    ClosedForm,
    ColumnOption,
    Data,
    InPyMC,
    Twin,
)

type _Prior = priors.Gamma | priors.Flat

PRIOR = priors.Gamma(shape=2, rate=5)


def _closed_form(case: Case[_Prior]) -> ClosedForm:
    from bayestwin.analytic import exponential

    exact = exponential.posterior(case.data.columns["y"], prior=case.prior)
    return ClosedForm(exact, exact.predictive, lambda: exponential.mle(case.data.columns["y"]))


def _in_pymc(case: Case[_Prior]) -> InPyMC:
    from bayestwin.models import exponential

    call = partial(exponential.model, case.data.columns["y"], prior=case.prior)
    return InPyMC(call, exponential.predictive)


def _example() -> Case[_Prior]:
    y = np.array([2.3, 0.4, 7.9, 3.1, 0.8])
    return Case(TWIN, Data({"y": y}, "five made-up waiting times"), PRIOR)


def _simulate(generator: np.random.Generator) -> Case[_Prior]:
    y = generator.exponential(PRIOR.rate / generator.gamma(PRIOR.shape), 5)
    return Case(TWIN, Data({"y": y}, "simulated"), PRIOR)


TWIN: Twin[_Prior] = Twin(
    name="exponential",
    summary="A rate of events, from waiting times",
    statement="y ~ Exponential(rate)",
    columns=(ColumnOption("y"),),
    priors=(priors.Gamma, priors.Flat),
    default_prior=lambda data: priors.Flat(),
    uniform_prior=priors.Flat(),
    closed_form=_closed_form,
    in_pymc=_in_pymc,
    predicted=lambda case: "one new waiting time",
    example=_example,
    simulate=_simulate,
)
