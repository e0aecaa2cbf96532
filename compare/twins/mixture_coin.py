"""The twin for a coin that is thought to be biased, one way or the other."""

from functools import partial

import numpy as np

from bayestwin import priors
from bayestwin.compare.twins import coin
from bayestwin.compare.twins.twin import Case, ClosedForm, InPyMC, Twin

# Peaks at 0.35 and 0.65, eleven of their own standard deviations apart.
PRIOR = priors.BetaMixture(weights=[0.55, 0.45], alphas=[105, 195], betas=[195, 105])


def _closed_form(case: Case[priors.BetaMixture]) -> ClosedForm:
    from bayestwin.analytic import mixture_coin

    flips = case.data.columns["y"]
    exact = mixture_coin.posterior(flips, prior=case.prior)
    return ClosedForm(
        exact, lambda: exact.predictive(coin.trials(case)), lambda: mixture_coin.mle(flips)
    )


def _in_pymc(case: Case[priors.BetaMixture]) -> InPyMC:
    from bayestwin.models import mixture_coin

    call = partial(mixture_coin.model, case.data.columns["y"], prior=case.prior)
    return InPyMC(call, lambda model: mixture_coin.predictive(model, coin.trials(case)))


def _simulate(generator: np.random.Generator) -> Case[priors.BetaMixture]:
    """Nearly even flips, which leave each mode a fifth of the mass or more."""
    heads = int(generator.integers(4, 7))
    return Case(TWIN, coin.counted(heads, 10 - heads), PRIOR)


TWIN: Twin[priors.BetaMixture] = Twin(
    name="mixture-coin",
    summary="The coin under a mixture of Betas, which gives two modes",
    statement=coin.TWIN.statement,
    columns=coin.TWIN.columns[:1],
    options=coin.TWIN.options,
    priors=(priors.BetaMixture,),
    default_prior=lambda data: PRIOR,
    uniform_prior=priors.BetaMixture([1], [1], [1]),
    closed_form=_closed_form,
    in_pymc=_in_pymc,
    predicted=coin.heads_to_come,
    example=lambda: Case(TWIN, coin.counted(6, 4), PRIOR),
    simulate=_simulate,
    labels=coin.success_label,
    data_from_options=coin.from_counts,
)
