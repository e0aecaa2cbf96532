"""The hierarchical twins: one posterior, and its two usual forms in PyMC."""

from dataclasses import replace

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins.normal import NEW_SE
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Twin

type _Prior = priors.NormalHalfCauchy

# Coaching effects in eight schools, and their standard errors, from Rubin (1981).
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
SCHOOLS = Data({"y": EFFECTS, "se": ERRORS}, "eight schools (Rubin 1981)")
PRIOR = priors.NormalHalfCauchy(mean=0, sd=5, scale=5)


def _default_prior(data: Data) -> priors.NormalHalfCauchy:
    """Wide, in the data's own units."""
    if not data.rows:
        return PRIOR
    y, se = data.columns["y"], data.columns["se"]
    width = max(np.std(y), np.median(se))
    return priors.NormalHalfCauchy(mean=np.median(y), sd=10 * width, scale=width)


def _new_se(case: Case[_Prior]) -> float:
    typical = np.median(case.data.columns["se"] if case.data.rows else ERRORS)
    return float(case.options.get("new-se", typical))


def _simulate(twin: Twin[_Prior], generator: np.random.Generator) -> Case[_Prior]:
    """Groups that differ by less than their errors, so that small τ stays plausible."""
    y = generator.normal(generator.normal(generator.normal(0, 5), 3, len(ERRORS)), ERRORS)
    return Case(twin, Data({"y": y, "se": ERRORS}, "simulated"), PRIOR)


NON_CENTRED: Twin[_Prior] = Twin(
    name="hierarchical",
    summary="Groups' effects with known standard errors",
    statement="y ~ Normal(theta, sd se), theta ~ Normal(mu, sd tau)",
    columns=(ColumnOption("y"), ColumnOption("se")),
    options=(NEW_SE,),
    priors=(priors.NormalHalfCauchy,),
    default_prior=_default_prior,
    uniform_prior=None,
    family="hierarchical",
    arguments=lambda case: {"y": case.data.columns["y"], "se": case.data.columns["se"]},
    query=lambda case: (_new_se(case),),
    pymc_form={"centred": False},
    predicted=lambda case: f"a new group's observed effect, with standard error {_new_se(case):g}",
    example=lambda: Case(NON_CENTRED, SCHOOLS, PRIOR),
    simulate=lambda generator: _simulate(NON_CENTRED, generator),
)
CENTRED: Twin[_Prior] = replace(
    NON_CENTRED,
    name="hierarchical-centred",
    summary="The same in centred form, which has a funnel",
    pymc_form={"centred": True},
    example=lambda: Case(CENTRED, SCHOOLS, PRIOR),
    simulate=lambda generator: _simulate(CENTRED, generator),
)
