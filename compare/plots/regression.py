"""Plots of a regression: its data in their bands, and lines from its posterior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from bayestwin import validate
from bayestwin.arrays import Floats, Seed
from bayestwin.compare.draws.profile import INTERVAL
from bayestwin.compare.plots import style
from bayestwin.compare.plots.subject import Names, exact_reference, subject
from bayestwin.errors import InputError

POINTS = 60  # at which the bands are found
EXACT_DRAWS = 20_000
MOST_GROUPS = 16
SHORT_NAME, LONGEST_NAME = 14, 26  # of a group, in a legend of three columns and of two
# For the lines of groups: Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#d55e00", "#009e73", "#0072b2", "#cc79a7", "#e69f00", "#000000")
MARKERS = "os^DvP"
MEAN, NEW, SAMPLED = "mean, 95%", "new data, 95%", "sampled mean, 95%"
OPACITY = {MEAN: 0.4, NEW: 0.12}
DASHES: dict[str, Any] = {"color": style.CHAINS[1], "ls": "--", "lw": 1}

type Groups = dict[str, NDArray[np.intp]]  # each group's rows


@dataclass(frozen=True, eq=False)
class _Fit:
    """A regression's data, with exact draws of its coefficients and noise, and any sampled ones."""

    design: Floats
    response: Floats
    beta: Floats
    noise: Floats
    sampled: Floats | None

    def middle(self, rows: Floats) -> Floats:
        return np.asarray(rows @ np.median(self.beta, axis=0))

    def bands(self, rows: Floats) -> dict[str, Floats]:
        """The two ends of each kind of interval, at these rows of a design."""
        means = rows @ self.beta.T
        values = {MEAN: means, NEW: means + self.noise}
        if self.sampled is not None:
            values[SAMPLED] = rows @ self.sampled
        return {name: np.quantile(each, INTERVAL, axis=1) for name, each in values.items()}

    @property
    def stride(self) -> int:
        return -(-len(self.response) // style.MOST_DOTS)

    def scatter(self, ax: Axes, x: Floats, y: Floats, **look: Any) -> None:
        size, every = np.clip(800 / len(self.response), 4, 16), slice(None, None, self.stride)
        look.setdefault("color", style.NEUTRAL)
        ax.scatter(x[every], y[every], size, alpha=0.7, lw=0, rasterized=True, **look)


def plot_fit(
    draws: Any,
    exact: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    x: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sigma: float | None = None,
    label: str = "y",
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """The data of a regression, in the exact 95% bands of the mean and of a new observation.

    The data is drawn against `x`, with a line for each of the `groups`. Groups with no `x` get
    an interval each. Given neither, it is drawn against the only predictor, or else the fitted
    mean. Blue dashes are the band of the mean by `draws`, which may be None.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        X: the predictors: a column for each coefficient, or for each but the intercept.
        y: the observed values.
        x: the column that the predictors were made from. A pandas Series names the axis.
        groups: each row's category. Together, `x` and `groups` must determine the predictors.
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
    fit, notes = _fit(draws, reference, X, y, sigma, names)
    if any(each is not None and np.shape(each) != fit.response.shape for each in (x, groups)):
        raise InputError("x= and groups= need one value for each row of y.")
    varying = np.flatnonzero(np.ptp(fit.design, axis=0))
    if x is None and groups is None and len(varying) == 1:
        x = pd.Series(fit.design[:, varying[0]], name=reference.labels.get(f"beta[{varying[0]}]"))
    ax, label = style.axes(ax), style.one_line(label, style.LONGEST_NAME)
    if x is None and groups is None and len(varying):
        _against_the_mean(ax, fit)
        return style.finish(ax, "fitted mean", label, notes, columns=2)

    labels = pd.Series("all rows", range(len(fit.design))) if groups is None else pd.Series(groups)
    members, count = _largest(labels, MOST_GROUPS if x is None else len(COLOURS))
    if count > len(members):
        notes.append(f"the {len(members)} largest of {count:,} groups")
    if x is None:
        _intervals(ax, fit, members)
        return style.finish(ax, label, _name(labels, ""), notes, columns=2)
    _lines(ax, fit, validate.vector(x, "x"), members)
    narrow = count > 1 and max(map(len, members)) <= SHORT_NAME
    return style.finish(ax, _name(x, "x"), label, notes, columns=3 if narrow else 2)


def _fit(
    draws: Any, reference: Any, X: ArrayLike, y: ArrayLike, sigma: float | None, names: Names
) -> tuple[_Fit, list[str]]:
    """With the notes for its plot."""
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
    sd = sigma or (own["sigma"] if "sigma" in own else np.sqrt(own["sigma2"]))
    sampled, notes = None, []
    if draws is not None:
        each = [subject(draws, reference, f"beta[{place}]", names) for place in range(size)]
        sampled = np.array([one.draws.ravel() for one in each])
        notes += next((one.notes for one in each if one.notes), [])
    fit = _Fit(design, response, own["beta"], sd * generator.standard_normal(EXACT_DRAWS), sampled)
    if fit.stride > 1:
        notes.append(f"one row in {fit.stride:,} is shown")
    return fit, notes


def _name(column: Any, default: str) -> str:
    return style.one_line(str(getattr(column, "name", None) or default), style.LONGEST_NAME)


def _largest(labels: pd.Series, most: int) -> tuple[Groups, int]:
    """The largest groups in their own order, under short names, and how many there are in all."""
    every = labels.groupby(labels, observed=True).indices
    largest = sorted(every, key=lambda name: -len(every[name]))[:most]
    kept = {str(name): np.asarray(rows) for name, rows in every.items() if name in largest}
    return {style.one_line(name, LONGEST_NAME, kept): rows for name, rows in kept.items()}, len(
        every
    )


def _lines(ax: Axes, fit: _Fit, x: Floats, groups: Groups) -> None:
    several = len(groups) > 1
    for (name, own), colour, marker in zip(groups.items(), COLOURS, MARKERS, strict=False):
        known, first = np.unique(x[own], return_index=True)
        places = np.linspace(known[0], known[-1], POINTS)
        rows = np.column_stack(
            [np.interp(places, known, each) for each in fit.design[own[first]].T]
        )
        colour = colour if several else style.EXACT
        for kind, ends in fit.bands(rows).items():
            if kind == SAMPLED:
                ax.plot(places, ends.T, **DASHES)
            else:
                ax.fill_between(places, *ends, color=colour, alpha=OPACITY[kind], lw=0)
        ax.plot(places, fit.middle(rows), color=colour, lw=1)
        if several:
            fit.scatter(ax, x[own], fit.response[own], color=colour, marker=marker)
            # The space keeps a name that starts with an underscore in the legend.
            ax.plot([], [], color=colour, marker=marker, ms=4, lw=1, label=f" {name}")
        else:
            fit.scatter(ax, x[own], fit.response[own], label="data")
    for kind, alpha in OPACITY.items():
        colour = style.NEUTRAL if several else style.EXACT
        ax.fill_between([], [], color=colour, alpha=alpha, lw=0, label=kind)
    if fit.sampled is not None:
        ax.plot([], [], label=SAMPLED, **DASHES)


def _intervals(ax: Axes, fit: _Fit, groups: Groups) -> None:
    """One group under another, where a long name has room."""
    places = -np.arange(len(groups))
    rows = fit.design[[own[0] for own in groups.values()]]
    for kind, (low, high) in fit.bands(rows).items():
        if kind == SAMPLED:
            both = np.tile(places, 2)
            ax.vlines(np.r_[low, high], both - 0.35, both + 0.35, label=kind, **DASHES)
        else:
            ax.barh(
                places, high - low, 0.7, low, color=style.EXACT, alpha=OPACITY[kind], label=kind
            )
    ax.vlines(fit.middle(rows), places - 0.35, places + 0.35, color=style.EXACT, lw=1)
    own = np.concatenate(list(groups.values()))
    heights = np.repeat(places, [len(each) for each in groups.values()])
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(own))
    fit.scatter(ax, fit.response[own], heights + jitter, label="data", zorder=3)
    ax.use_sticky_edges = False
    ax.set_yticks(places, list(groups), fontsize="small")
    for text in ax.get_yticklabels():
        style.as_text(text)


def _against_the_mean(ax: Axes, fit: _Fit) -> None:
    x = fit.middle(fit.design)
    chosen = np.argsort(x)[np.linspace(0, len(x) - 1, POINTS).astype(int)]
    for kind, ends in fit.bands(fit.design[chosen]).items():
        if kind == SAMPLED:
            # Rows of like fitted mean may lie far apart, so their intervals make no smooth line.
            ax.plot(
                np.tile(x[chosen], 2), ends.ravel(), "_", color=DASHES["color"], ms=4, label=kind
            )
        else:
            ax.fill_between(
                x[chosen], *ends, color=style.EXACT, alpha=OPACITY[kind], lw=0, label=kind
            )
    ax.plot(x[chosen], x[chosen], color=style.EXACT, lw=1)
    fit.scatter(ax, x, fit.response, label="data")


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
    predictor = style.one_line(reference.labels.get("beta[1]", "x"), style.LONGEST_NAME)
    return style.finish(ax, predictor, "y", intercept.notes or slope.notes, columns=4)
