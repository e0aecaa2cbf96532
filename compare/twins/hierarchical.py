"""The hierarchical twins: one posterior, and its two usual forms in PyMC."""

from functools import partial

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins.normal import NEW_SE
from bayestwin.compare.twins.twin import Case, ClosedForm, ColumnOption, Data, InPyMC, Twin

type _Prior = priors.NormalHalfCauchy

# Coaching effects in eight schools, and their standard errors, from Rubin (1981).
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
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


def _closed_form(case: Case[_Prior]) -> ClosedForm:
    from bayestwin.analytic import hierarchical

    y, se = case.data.columns["y"], case.data.columns["se"]
    exact = hierarchical.posterior(y, se, prior=case.prior)
    return ClosedForm(exact, lambda: exact.predictive(_new_se(case)), None)


def _in_pymc(case: Case[_Prior]) -> InPyMC:
    from bayestwin.models import hierarchical

    y, se = case.data.columns["y"], case.data.columns["se"]
    call = partial(hierarchical.model, y, se, prior=case.prior, centred=case.twin is CENTRED)
    return InPyMC(call, lambda model: hierarchical.predictive(model, _new_se(case)))


def _example(twin: Twin[_Prior]) -> Case[_Prior]:
    return Case(twin, Data({"y": EFFECTS, "se": ERRORS}, "eight schools (Rubin 1981)"), PRIOR)


def _simulate(twin: Twin[_Prior], generator: np.random.Generator) -> Case[_Prior]:
    """Groups that differ by less than their errors, so that small τ stays plausible."""
    y = generator.normal(generator.normal(generator.normal(0, 5), 3, len(ERRORS)), ERRORS)
    return Case(twin, Data({"y": y, "se": ERRORS}, "simulated"), PRIOR)


def _twin(name: str, summary: str) -> Twin[_Prior]:
    twin: Twin[_Prior] = Twin(
        name=name,
        summary=summary,
        statement="y ~ Normal(theta, sd se), theta ~ Normal(mu, sd tau)",
        columns=(ColumnOption("y"), ColumnOption("se")),
        options=(NEW_SE,),
        priors=(priors.NormalHalfCauchy,),
        default_prior=_default_prior,
        uniform_prior=None,
        closed_form=_closed_form,
        in_pymc=_in_pymc,
        predicted=lambda case: (
            f"a new group's observed effect, with standard error {_new_se(case):g}"
        ),
        example=lambda: _example(twin),
        simulate=lambda generator: _simulate(twin, generator),
    )
    return twin


NON_CENTRED = _twin("hierarchical", "Groups' effects with known standard errors")
CENTRED = _twin("hierarchical-centred", "The same in centred form, which has a funnel")
