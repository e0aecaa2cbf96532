"""ArviZ's summary of one quantity's draws."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from bayestwin.arrays import Floats
from bayestwin.compare.judge.profile import INTERVAL


@dataclass(frozen=True)
class Summary:
    """NaN marks what cannot be estimated, such as R-hat for one chain."""

    mean: float = np.nan
    sd: float = np.nan
    low: float = np.nan
    high: float = np.nan
    mcse_mean: float = np.nan
    mcse_sd: float = np.nan
    ess_bulk: float = np.nan
    ess_tail: float = np.nan
    r_hat: float = np.nan


def summarise(draws: Floats) -> Summary:
    if not np.isfinite(draws).all():
        return Summary()
    mean, sd = float(draws.mean()), float(draws.std(ddof=1)) if draws.size > 1 else 0.0
    low, high = np.quantile(draws, INTERVAL).tolist()
    if not 0 < sd < np.inf or np.ptp(draws) == 0 or draws.shape[1] < 8:
        return Summary(mean, sd, low, high)
    standard = (draws - mean) / sd  # ArviZ takes very small numbers for constants
    with np.errstate(divide="ignore", invalid="ignore"):
        return Summary(
            mean=mean,
            sd=sd,
            low=low,
            high=high,
            mcse_mean=sd * float(array_stats.mcse(standard, method="mean")),
            mcse_sd=sd * float(array_stats.mcse(standard, method="sd")),
            ess_bulk=float(array_stats.ess(standard, method="bulk")),
            ess_tail=float(array_stats.ess(standard, method="tail", prob=(0.05, 0.95))),
            r_hat=float(array_stats.rhat(standard)) if len(draws) > 1 else np.nan,
        )
