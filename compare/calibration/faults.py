"""What uneven ranks mean, in plain words. The tests have decided by now; this only describes."""

import math

import numpy as np

from bayestwin.analytic.law import normal_scores
from bayestwin.arrays import Floats
from bayestwin.compare.calibration.quantities import Rankable
from bayestwin.compare.calibration.uniformity import BINS, histogram
from bayestwin.compare.draws.diagnosis.findings import CLEARLY
from bayestwin.compare.draws.profile import IQR_IN_SDS
from bayestwin.report import Finding


def bias_and_width(pit: Floats, error: Floats) -> tuple[float, float]:
    """The posteriors' usual error in their own sds, and their sd as a share of the right one."""
    if len(pit) < 2:
        return math.nan, math.nan
    scores, known = normal_scores(pit), error[np.isfinite(error)]
    bias, scatter = -scores.mean(), scores.std()
    # Ranks stop at the last draw, so they cannot tell how large a large fault is.
    if (abs(bias) > 0.5 or scatter > 1.3) and len(known) > 0.9 * len(pit):
        low, bias, high = np.quantile(known, [0.25, 0.5, 0.75])
        scatter = (high - low) / IQR_IN_SDS
    return float(bias), float(1 / max(scatter, 1e-9))


def describe(subject: Rankable, pit: Floats, error: Floats, failed: set[str]) -> list[Finding]:
    if subject.kind == "parameter":
        return of_parameter(subject.title, pit, error, failed)
    if subject.kind == "data":
        text = "these data do not follow the model's likelihood, even at the true parameters"
        return [Finding((subject.title,), "shape", text)]
    if "location" not in failed:
        return [Finding((subject.title,), "shape", _shape(pit))]
    how = "worse" if pit.mean() > 0.5 else "better"
    return [Finding((subject.title,), "location", f"the draws fit {how} than the truth")]


def of_parameter(name: str, pit: Floats, error: Floats, failed: set[str]) -> list[Finding]:
    (bias, width), noise = bias_and_width(pit, error), 1 / math.sqrt(len(pit))
    texts = {}
    # Too narrow a posterior scatters the ranks, which can trip the test of location too.
    misfit = abs(math.log(width)) > (1 if failed == {"spread"} else CLEARLY) * noise
    if abs(bias) * width > (2 if "location" in failed and not misfit else CLEARLY + 1) * noise:
        side = "high" if bias > 0 else "low"
        texts["location"] = f"biased: the posterior lies about {abs(bias):.2f} sd too {side}"
    if misfit:
        side = "wide" if width > 1 else "narrow"
        texts["spread"] = f"too {side}: its sd is about {width:.2g} times what its errors call for"
    return [Finding((name,), *each) for each in (texts or {"shape": _shape(pit)}).items()]


def _shape(pit: Floats) -> str:
    shares = histogram(pit) / len(pit)
    worst = int(np.argmax(np.abs(shares - 1 / BINS)))
    place = f"between the posterior's {worst / BINS:.0%} and {(worst + 1) / BINS:.0%} points"
    return f"wrong shape: the truth lies {place} in {shares[worst]:.0%} of fits, not {1 / BINS:.0%}"
