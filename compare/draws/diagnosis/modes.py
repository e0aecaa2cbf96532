"""Chains that stay in some of the reference's modes."""

import numpy as np
from scipy import ndimage

from bayestwin.arrays import Floats
from bayestwin.compare.draws.diagnosis.evidence import Evidence
from bayestwin.report import Cause

BINS = 100  # of equal mass, so a mode needs 2% or so to be seen
DEPTH = 5  # a valley's density is this many times below the peaks on both sides
CURE = (
    "Use a sampler that crosses between modes, such as SMC or tempering, or constrain the model to "
    "one if they are mirror images; longer chains will not cross."
)


def missed_mode(evidence: Evidence) -> Cause | None:
    """It stands if the exact draws look like the run, once each mode has the run's share."""
    cuts = {}
    for at, (name, sampled) in enumerate(evidence.sampled.items()):
        discrete = evidence.reference.profile(name).discrete
        for cut in _valleys(evidence.exact[:, at], discrete=discrete):
            if np.count_nonzero(np.diff(sampled.draws > cut, axis=1)) <= len(sampled.draws):
                cuts[at, cut] = (
                    np.mean(evidence.run[:, at] > cut),
                    np.mean(evidence.exact[:, at] > cut),
                )
    if not cuts:
        return None
    both = np.vstack([evidence.run, evidence.exact])
    sides = np.column_stack([both[:, at] > cut for at, cut in cuts])
    own, exact = np.split(np.unique(sides, axis=0, return_inverse=True)[1], [len(evidence.run)])
    weights = np.bincount(own, minlength=len(both))[exact] / np.bincount(exact)[exact]
    if not weights.any() or evidence.gaps(weights=(np.ones(len(own)), weights)).off().any():
        return None
    (at, cut), (seen, due) = max(cuts.items(), key=lambda item: abs(item[1][0] - item[1][1]))
    name = evidence.names[at]
    side, seen, due = ("above", seen, due) if seen < due else ("below", 1 - seen, 1 - due)
    place = f"{evidence.layout.shown(name)} {side} {cut:.3g}"
    if seen == 0:
        text = (
            f"the chains miss a mode: no draw has {place}, where {due:.0%} of the posterior lies."
        )
    else:
        text = (
            f"the chains do not cross between modes, so their starts decide the shares: {seen:.0%} "
            f"of the draws have {place}, and {due:.0%} of the posterior."
        )
    return Cause("missed mode", (name,), text, CURE)


def _valleys(exact: Floats, *, discrete: bool) -> list[float]:
    """The middle of the widest gap between draws, in each stretch of low density."""
    ordered = np.sort(exact + np.linspace(-0.5, 0.5, len(exact)) if discrete else exact)
    places = np.linspace(0, len(ordered) - 1, BINS + 1).astype(int)
    widths = np.diff(ordered[places])
    peaks = np.maximum(np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1])
    cuts = []
    for (bins,) in ndimage.find_objects(ndimage.label(widths > DEPTH * peaks)[0]):
        stretch = ordered[places[bins.start] : places[bins.stop] + 1]
        widest = np.diff(stretch).argmax()
        cuts.append(float(stretch[widest : widest + 2].mean()))
    return cuts
