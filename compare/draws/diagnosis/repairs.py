"""Draws that are right, and were handed over wrongly: on another scale, or in another order."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from bayestwin.arrays import Floats, Indices
from bayestwin.compare.draws.diagnosis.evidence import Evidence, some
from bayestwin.names import Matching
from bayestwin.report import Cause

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)  # by which scalars are paired off
CLEARER = 3  # among many like scalars some order always fits better, so it must be this much so


class Scale(NamedTuple):
    """What the draws are, and the way back as a function and as text for `names`."""

    words: str
    function: Callable[[Floats], Floats]
    text: str


LOGIT = Scale("logits", special.expit, "expit({})")
SCALES = (
    LOGIT,
    Scale("logarithms", np.exp, "exp({})"),
    Scale("squares, as variances are of sds", np.sqrt, "sqrt({})"),
    Scale("square roots, as sds are of variances", np.square, "{}^2"),
    Scale("reciprocals, as precisions are of variances or rates of scales", np.reciprocal, "1/{}"),
    Scale("precisions, where sds are due", lambda x: x**-0.5, "1/sqrt({})"),
    Scale("sds, where precisions are due", lambda x: x**-2.0, "1/{}^2"),
    Scale("exponentials, where logarithms are due", np.log, "log({})"),
    Scale("probabilities, where logits are due", special.logit, "logit({})"),
)


def another_scale(evidence: Evidence, matching: Matching) -> Cause | None:
    """Each variable that is off must have a scale of its own on which it is not."""
    run, off, found = evidence.run.copy(), evidence.before.off(), dict[str, Scale]()
    for variable, at in evidence.variables.items():
        if off[at].any():
            if (scale := _scale_of(evidence, at)) is None:
                return None
            found[variable], run[:, at] = scale, scale.function(run[:, at])
    if not found or not evidence.gaps(run).explains(evidence.before):
        return None
    first = next(iter(found.values()))
    alike = [variable for variable, scale in found.items() if scale == first]
    mended = some([scale.text.format(variable) for variable, scale in found.items()])
    text = f"the draws of {some(alike)} are {first.words}: the marginals match after {mended}."
    stand_ins = {v: matching.stand_ins[evidence.names[evidence.variables[v][0]]] for v in found}
    cure = "Convert them, or correct what `names` says of them."
    if all(each.function is None for each in stand_ins.values()):
        theirs = {v: each.inputs[0][0].partition("[")[0] for v, each in stand_ins.items()}
        pairs = ", ".join(f'"{v}": "{found[v].text.format(theirs[v])}"' for v in found)
        cure = f"Convert them, or say so with names={{{pairs}}} (--name on the command line)."
    return Cause("scale", tuple(found), text, cure)


def _scale_of(evidence: Evidence, at: Indices) -> Scale | None:
    # A small positive number has much the same logit as logarithm, so the support decides.
    is_share = evidence.reference.marginal(evidence.names[at[0]]).support()[1] <= 1
    low, high = evidence.exact[:, at].min(axis=0), evidence.exact[:, at].max(axis=0)
    for scale in SCALES:
        middle = scale.function(np.median(evidence.run[:, at], axis=0))
        if (is_share or scale != LOGIT) and np.all((low <= middle) & (middle <= high)):
            run = evidence.run.copy()
            run[:, at] = scale.function(run[:, at])
            if not evidence.gaps(run).off()[at].any():
                return scale
    return None


def another_order(evidence: Evidence) -> Cause | None:
    """A mistake that has a name, or else any pairing of the scalars that are off."""
    off = evidence.before.off()
    wrong = [variable for variable, at in evidence.variables.items() if off[at].any()]
    if not wrong:
        return None
    if transposed := _transposed(evidence, wrong):
        return transposed
    at = np.concatenate([evidence.variables[variable] for variable in wrong])
    ours, theirs = (
        np.quantile(t[:, at], QUANTILES, axis=0) for t in (evidence.exact, evidence.run)
    )
    costs = sum(np.subtract.outer(*pair) ** 2 for pair in zip(ours, theirs, strict=True))
    costs = np.log1p(costs / np.maximum(np.ptp(ours, axis=0), 1e-100)[:, None] ** 2)
    if not np.isfinite(costs).all():
        return None
    order = np.arange(len(evidence.names))
    order[at] = at[optimize.linear_sum_assignment(costs)[1]]
    after = evidence.gaps(evidence.run[:, order])
    if (
        not after.explains(evidence.before)
        or CLEARER * after.sizes.max() > evidence.before.sizes.max()
    ):
        return None
    worst = int(evidence.before.sizes.max(axis=0).argmax())
    right, held = (evidence.layout.shown(evidence.names[each]) for each in (worst, order[worst]))
    return Cause(
        "order",
        tuple(wrong),
        f"the draws of {some(wrong)} are right but in another order: what is given as {held} is "
        f"{right}, for one.",
        "Check the order of the labels, columns or indices, or give the draws their coordinates.",
    )


def _transposed(evidence: Evidence, wrong: list[str]) -> Cause | None:
    order, codes = np.arange(len(evidence.names)), []
    for variable in wrong:
        at, shape = evidence.variables[variable], evidence.layout.shapes[variable]
        if len(shape) < 2 or len(at) < np.prod(shape):
            return None
        for moved, code in _transposes(at, shape):
            order[at] = moved
            if not evidence.gaps(evidence.run[:, order]).off()[at].any():
                codes.append(variable + code)
                break
        else:
            return None
    if not evidence.gaps(evidence.run[:, order]).explains(evidence.before):
        return None
    return Cause(
        "transpose",
        tuple(wrong),
        f"rows and columns are mixed up in {some(wrong)}: the marginals match after a transpose.",
        f"Replace each draw with {some(codes)}; Stan, R and Julia store arrays by columns.",
    )


def _transposes(at: Indices, shape: tuple[int, ...]) -> Iterator[tuple[Indices, str]]:
    """An array that was written by columns and read by rows, and the reverse."""
    yield at.reshape(shape[::-1]).T.ravel(), f".reshape{shape[::-1]}.T"
    yield at.reshape(shape).T.ravel(), f".T.reshape{shape}"
