"""The ready targets, described without building any, and targets made from a user's own model."""

from functools import cache
from typing import TYPE_CHECKING, Any

from bayestwin.compare.targets.target import Target
from bayestwin.errors import InputError
from bayestwin.model import Model
from bayestwin.models.backends import as_model

if TYPE_CHECKING:
    from bayestwin.analytic.law import Posterior
    from bayestwin.compare.targets.problems import TargetProblem


def _ready(name: str, dim: int, problem: str, strains: str) -> Target:
    """`problem` names a function in `problems`, which imports PyMC."""

    @cache
    def built() -> "TargetProblem":
        from bayestwin.compare.targets import problems

        found: TargetProblem = getattr(problems, problem)()
        return found

    def solve(density: Model) -> "Posterior":
        return closed_form() if (closed_form := built().closed_form) else _derived(density)

    return Target(name, dim, strains, lambda: as_model(built().model), solve)


ALL = (
    _ready("coin", 1, "flips", "nothing: one parameter, close to normal"),
    _ready("normal", 2, "measurements", "nothing much: a mean and a variance"),
    _ready("regression", 4, "plain_regression", "nothing much: three coefficients and a variance"),
    _ready("boundary", 1, "no_heads", "a probability piled against 0, so a long tail in its logit"),
    _ready("skewed", 1, "rare_counts", "skew: a slow tail on one side, and a wall on the other"),
    _ready("far-start", 1, "long_waits", "a peak some 80 sds from the starting point"),
    _ready("heavy-tails", 2, "four_measurements", "heavy tails: a Student t with 3 dof"),
    _ready("simplex", 4, "die", "a simplex of five probabilities, one of them near 0"),
    _ready("covariance", 5, "covariance_matrix", "a covariance matrix, by its Cholesky factor"),
    _ready("scales", 4, "mixed_units", "scales that differ by a factor of 10,000"),
    _ready("correlated", 2, "uncentred_predictor", "a normal with a correlation of −0.99"),
    _ready("logistic", 2, "logistic_regression", "a skewed slope, from data that nearly separate"),
    _ready("banana", 2, "sum_with_a_square", "a curved ridge"),
    _ready("eight-schools", 10, "non_centred_schools", "a hierarchy, in its non-centred form"),
    _ready("funnel", 10, "centred_schools", "a funnel: the same hierarchy, centred"),
    _ready("two-modes", 1, "two_peaks", "two modes of unequal weight, 5 of their sds apart"),
    _ready("hundred", 100, "many_predictors", "100 dimensions"),
)


def find(name: str) -> Target:
    """The ready target called `name`.

    Example:
        >>> find("banana").strains
        'a curved ridge'
    """
    for target in ALL:
        if target.name == str(name).lower():
            return target
    names = ", ".join(target.name for target in ALL)
    raise InputError(f"There is no target called {name!r}. Choose from {names}.")


def from_model(model: Any, name: str = "the model", *, strains: str = "") -> Target:
    """Make a target of any model that `derive` solves.

    Args:
        model: its free variables must be continuous.
        name, strains: what a report calls it, and what is hard about it.

    Returns:
        The target. Its truth is as good as `target.exact.error` says.

    Raises:
        NoAnswerError: if the posterior cannot be derived.

    Example:
        >>> import pymc as pm
        >>> with pm.Model() as model:
        ...     y = pm.StudentT("y", 4, mu=pm.Normal("mu", 0, 5), observed=[0.2, 1.9, 0.7])
        >>> from_model(model).coordinates
        ('mu',)
    """
    density = as_model(model)
    if density.discrete.any():
        raise InputError("A target has a gradient, so its free variables must all be continuous.")
    exact = _derived(density)
    return Target(name, density.dim, strains, lambda: density, lambda density: exact)


def _derived(density: Model) -> "Posterior":
    from bayestwin.compare.derivation import derive

    return derive(density)
