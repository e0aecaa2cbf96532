"""Plots of exact answers and of draws. Each takes `ax=`, and returns the axes that it drew on.

`draws`, `exact` and `names` are as for `check`. `name` is one scalar, such as `beta[1]`, and may
be left out when there is only one.
"""

from bayestwin.compare.plots.chains import plot_autocorrelation, plot_ecdf, plot_error, plot_trace
from bayestwin.compare.plots.densities import plot_density, plot_predictive, plot_update
from bayestwin.compare.plots.joint import plot_joint
from bayestwin.compare.plots.regression import plot_fit, plot_lines
from bayestwin.compare.plots.style import EXACT, NEUTRAL, SAMPLED

__all__ = [
    "EXACT",
    "NEUTRAL",
    "SAMPLED",
    "plot_autocorrelation",
    "plot_density",
    "plot_ecdf",
    "plot_error",
    "plot_fit",
    "plot_joint",
    "plot_lines",
    "plot_predictive",
    "plot_trace",
    "plot_update",
]
