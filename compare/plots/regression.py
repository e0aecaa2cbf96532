"""Plots of a regression: its data in their bands, and lines from its posterior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayestwin import validate
from bayestwin.arrays import Floats, Seed
from bayestwin.compare.draws.profile import INTERVAL
from bayestwin.compare.plots import style
from bayestwin.compare.plots.subject import Names, exact_reference, subject
from bayestwin.errors import InputError

POINTS = 60  # at which the bands are found
EXACT_DRAWS = 20_000


def plot_fit(
    draws: Any,
    exact: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: float | None = None,
    label: str = "y",
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """The data of a regression, in the exact 95% bands of the mean and of a new observation.

    With one predictor the data is drawn against it, and with more against the fitted mean.
    Blue dashes are the band of the mean by `draws`, which may be None.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        X: the predictors: a column for each coefficient, or for each but the intercept.
        y: the observed values.
        sigma: the noise's sd, if it is known.
        label: the response's name.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import regression
        >>> x, y = [1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3]
        >>> exact = regression.posterior(x, y, prior=priors.Flat(), sigma=0.5)
        >>> ax = plot_fit(None, exact, [[1, each] for each in x], y, sigma=0.5)
    """
    reference = exact_reference(exact)
    response, (size,) = validate.vector(y, "y"), reference.shapes.get("beta", (0,))
    design = np.column_stack([np.asarray(X, dtype=float)])
    if design.shape[1] == size - 1:
        design = np.column_stack([np.ones(len(design)), design])
    if not len(response) or design.shape != (len(response), size):
        raise InputError("A fit needs a regression, with the X and the y that it was fitted to.")
    generator = np.random.default_rng(0)
    own = reference.law.sample(EXACT_DRAWS, generator)
    if sigma is None and not {"sigma", "sigma2"} & own.keys():
        raise InputError("This regression knows its noise: give that as sigma=.")
    noise = sigma or (own["sigma"] if "sigma" in own else np.sqrt(own["sigma2"]))
    centre = np.median(own["beta"], axis=0)

    varying = np.flatnonzero(np.ptp(design, axis=0))
    if len(varying) == 1:
        x, word = design[:, varying[0]], reference.labels.get(f"beta[{varying[0]}]", "x")
        rows = np.linspace(design[x.argmin()], design[x.argmax()], POINTS)
        places = rows[:, varying[0]]
    else:
        x, word = design @ centre, "fitted mean"
        chosen = np.argsort(x)[np.linspace(0, len(x) - 1, POINTS).astype(int)]
        rows, places = design[chosen], x[chosen]

    ax, means = style.axes(ax), rows @ own["beta"].T
    new = means + noise * generator.standard_normal(EXACT_DRAWS)
    for values, alpha, name in ((means, 0.4, "mean, 95%"), (new, 0.12, "new data, 95%")):
        ax.fill_between(places, *_band(values), color=style.EXACT, alpha=alpha, lw=0, label=name)
    ax.plot(places, rows @ centre, color=style.EXACT, lw=1)
    stride = -(-len(x) // style.MOST_DOTS)
    look: dict[str, Any] = {"color": style.NEUTRAL, "alpha": 0.7, "lw": 0, "rasterized": True}
    ax.scatter(x[::stride], response[::stride], np.clip(800 / len(x), 4, 16), label="data", **look)
    notes = [f"one row in {stride:,} is shown"] if stride > 1 else []
    if draws is not None:
        each = [subject(draws, reference, f"beta[{place}]", names) for place in range(size)]
        sampled = rows @ np.array([one.draws.ravel() for one in each])
        # Rows of like fitted mean may lie far apart, so their intervals would make no smooth line.
        form: dict[str, Any] = (
            {"ls": "--", "lw": 1.2} if len(varying) == 1 else {"ls": "", "marker": "_", "ms": 4}
        )
        lines = ax.plot(places, _band(sampled).T, color=style.CHAINS[-1], **form)
        lines[0].set_label("sampled mean, 95%")
        notes += next((one.notes for one in each if one.notes), [])
    return style.finish(ax, style.one_line(word), style.one_line(label, 24), notes, columns=2)


def plot_lines(
    draws: Any,
    exact: Any,
    span: tuple[float, float],
    *,
    count: int = 20,
    truth: tuple[float, float] | None = None,
    seed: Seed = 0,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """`count` exact lines and their mean over x in `span`, with as many from `draws`, if given.

    Scatter the data on the axes returned.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        span: the lowest and the highest x to draw.
        count: how many lines of each kind.
        truth: the intercept and the slope that made the data.
        seed: chooses the exact draws.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import regression
        >>> x, y = [1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3]
        >>> exact = regression.posterior(x, y, prior=priors.Flat(), sigma=0.5)
        >>> ax = plot_lines(exact.sample((4, 500), seed=1), exact, (0, 6))
    """
    reference = exact_reference(exact)
    if reference.shapes.get("beta") != (2,):
        raise InputError("Lines need a regression with an intercept and one predictor.")
    count, x = validate.whole(count, "count", least=1), validate.vector(span, "span")
    intercept, slope = (subject(draws, reference, name, names) for name in ("beta[0]", "beta[1]"))
    ax = style.axes(ax)

    def draw(coefficients: Floats, label: str, **look: Any) -> None:
        heights = coefficients[:, 0] + np.outer(x, coefficients[:, 1])
        ax.plot(x, heights, **look)[0].set_label(label)

    own = reference.law.sample(count, seed)["beta"]
    draw(own, "exact", color=style.EXACT, lw=0.8, alpha=0.4)
    if intercept.draws.size:
        sampled = np.column_stack([intercept.draws.ravel(), slope.draws.ravel()])
        spaced = np.linspace(0, len(sampled) - 1, count).astype(int)
        draw(sampled[spaced], "sampled", color=style.SAMPLED, lw=0.9, ls=(0, (4, 2)))
    # These marginals are symmetric, so the median is the mean, and exists under any tail.
    middle = np.array([[each.marginal.ppf(0.5) for each in (intercept, slope)]])
    draw(middle, "exact mean", color=style.EXACT, lw=2.5)
    if truth is not None:
        draw(validate.vector(truth, "truth")[None], "true", color="black", ls=":", lw=2)
    predictor = style.one_line(reference.labels.get("beta[1]", "x"))
    return style.finish(ax, predictor, "y", intercept.notes or slope.notes, columns=4)


def _band(values: Floats) -> Floats:
    return np.asarray(np.quantile(values, INTERVAL, axis=1))
