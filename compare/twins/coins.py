"""The twin for several coins compared."""

from typing import Any

import numpy as np

from bayestwin import limits, priors, validate
from bayestwin.arrays import Floats, Values
from bayestwin.compare.twins import coin
from bayestwin.compare.twins.twin import (
    Case,
    ColumnOption,
    Consequence,
    Data,
    Option,
    Options,
    Twin,
)
from bayestwin.errors import InputError

PRIOR = priors.Beta(2, 3)
COUNTS = tuple(Option(each.name, each.help, "numbers") for each in coin.COUNTS)


def _counted(heads: Any, trials: Any, source: str) -> Data:
    """The coins are A, B, ..., Z, AA, AB and so on."""
    limits.require_at_most(len(heads), limits.MAX_COINS, "coins")
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    labels = [first + last for first in ("", *letters) for last in letters][: len(heads)]
    columns = {"y": heads, "out-of": trials, "group": range(len(heads))}
    return Data({k: np.array(v, float) for k, v in columns.items()}, source, groups=tuple(labels))


def _whole(given: Any, option: str) -> list[int]:
    return [validate.whole(each, f"--{option}", most=limits.MAX_COUNTED_TRIALS) for each in given]


def _from_counts(options: Options) -> Data | None:
    heads, tails = (_whole(options.get(side, ()), side) for side in ("heads", "tails"))
    if len(heads) != len(tails):
        raise InputError("Give --heads and --tails once for each coin.")
    if not heads:
        return None
    trials = np.add(heads, tails)
    source = "; ".join(f"{h:,} heads in {n:,}" for h, n in zip(heads, trials, strict=True))
    return _counted(heads, trials, source)


class _Groups:
    """Coded labels in an order of their own, as in a pandas Categorical, without pandas."""

    def __init__(self, data: Data) -> None:
        self.codes, self.categories = data.columns["group"], data.groups


def _trials(case: Case[priors.Beta]) -> Any:
    """Far enough ahead for every coin to show its rarer side."""
    heads, totals = validate.successes(case.data.columns["y"], case.data.columns.get("out-of"))
    own = (case.data.columns["group"] == place for place in range(len(case.data.groups)))
    ahead = max((coin.far_enough(heads[at].sum(), totals[at].sum()) for at in own), default=10)
    return case.options.get("trials", ahead)


def _consequences(case: Case[priors.Beta]) -> list[Consequence]:
    """The chance that each coin is the best, and each coin against the first."""
    exact: Any = case.exact()
    first, titles = exact.coins[0], [exact.layout.shown(name) for name in exact.names]

    def theta(values: Values) -> Floats:
        return np.asarray(values["theta"], dtype=float)

    def best(at: int) -> Consequence:
        title, chance = f"P({titles[at]} is the largest)", exact.chance_best[exact.coins[at]]
        return Consequence(title, chance, lambda values: theta(values).argmax(axis=-1) == at)

    def against_the_first(at: int) -> list[Consequence]:
        def gap(values: Values) -> Floats:
            return theta(values)[..., at] - theta(values)[..., 0]

        law = exact.difference(exact.coins[at], first)
        ahead = Consequence(f"P({titles[at]} > {titles[0]})", law.sf(0), lambda v: gap(v) > 0)
        return [Consequence(f"{titles[at]} - {titles[0]}", law, gap), ahead][: len(titles) - 1]

    places = range(len(titles))
    return [*map(best, places), *(each for at in places[1:] for each in against_the_first(at))]


def _simulate(generator: np.random.Generator) -> Case[priors.Beta]:
    trials = [20, 30, 40]
    heads = generator.binomial(trials, generator.beta(PRIOR.alpha, PRIOR.beta, 3))
    return Case(TWIN, _counted(heads, trials, "simulated"), PRIOR)


TWIN: Twin[priors.Beta] = Twin(
    name="coins",
    summary="Two or more coins compared, as in an A/B test",
    statement="flip ~ Bernoulli(theta[group])",
    columns=(
        ColumnOption("y", "flip"),
        ColumnOption("group", "category", help="the column that says which coin a row is of"),
        coin.out_of("y ~ Binomial(out-of, theta[group])"),
    ),
    options=(*COUNTS, coin.TRIALS),
    priors=(priors.Beta,),
    default_prior=lambda data: priors.Beta(1, 1),
    uniform_prior=priors.Beta(1, 1),
    family="coins",
    arguments=lambda case: coin.arguments(case) | {"group": _Groups(case.data)},
    query=lambda case: (_trials(case),),
    predicted=lambda case: f"each coin's heads in its next {_trials(case):g} flips",
    example=lambda: Case(
        TWIN, _counted([20, 34], [200, 210], "made up: 20 in 200, 34 in 210"), priors.Beta(1, 1)
    ),
    simulate=_simulate,
    data_from_options=_from_counts,
    consequences=_consequences,
)
