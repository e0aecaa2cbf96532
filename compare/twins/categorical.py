"""The die's twin."""

from typing import Any

import numpy as np

from bayestwin import limits, priors, validate
from bayestwin.compare.twins.coin import TRIALS
from bayestwin.compare.twins.twin import Case, ColumnOption, Data, Option, Twin

PRIOR = priors.Dirichlet([2, 3, 2, 1.5])
CATEGORIES = Option("categories", "how many categories there are, unseen ones too", of_model=True)


def _categories(case: Case[priors.Dirichlet]) -> Any:
    """Their labels, or their number if they have none."""
    levels = case.data.levels
    seen = max(len(levels), int(case.data.columns["y"].max(initial=1)) + 1)
    count = validate.whole(
        case.options.get("categories", seen), "categories", most=limits.MAX_PREDICTORS
    )
    if not levels or count < len(levels):
        return count
    return [*levels, *(f"unseen {place + 1}" for place in range(count - len(levels)))]


def _trials(case: Case[priors.Dirichlet]) -> Any:
    return case.options.get("trials", 20)


def _example() -> Case[priors.Dirichlet]:
    y = np.repeat(np.arange(4.0), [13, 5, 2, 0])
    return Case(TWIN, Data({"y": y}, "made-up counts of 13, 5, 2 and 0"), PRIOR, {"categories": 4})


def _simulate(generator: np.random.Generator) -> Case[priors.Dirichlet]:
    y = generator.choice(np.arange(4.0), 20, p=generator.dirichlet(PRIOR.concentration))
    return Case(TWIN, Data({"y": y}, "simulated"), PRIOR, {"categories": 4})


TWIN: Twin[priors.Dirichlet] = Twin(
    name="categorical",
    summary="The chance of each of several categories",
    statement="y ~ Categorical(theta)",
    columns=(ColumnOption("y", "category"),),
    options=(CATEGORIES, TRIALS),
    priors=(priors.Dirichlet,),
    default_prior=lambda data: priors.Dirichlet(1),
    uniform_prior=priors.Dirichlet(1),
    family="categorical",
    arguments=lambda case: {"y": case.data.columns["y"], "categories": _categories(case)},
    query=lambda case: (_trials(case),),
    predicted=lambda case: f"each category's count in the next {_trials(case):g} observations",
    example=_example,
    simulate=_simulate,
)
