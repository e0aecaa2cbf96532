"""What a kernel did to exact draws, in plain words. The tests have decided; this only describes."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayestwin.arrays import Floats
from bayestwin.compare.draws.diagnosis.findings import CLEARLY
from bayestwin.compare.kernel.tally import Tally
from bayestwin.report import Finding

type Rejected = Mapping[str, np.typing.NDArray[np.bool_]]


def changes(tally: Tally) -> tuple[Floats, Floats]:
    """Each coordinate's shift in sds, and the ratio of its spread to the right one."""
    moved, fresh = np.diagonal(tally.covariances, axis1=1, axis2=2).clip(1e-12)
    shift = tally.each.total[0] / tally.count / tally.slopes[0]
    return shift, (moved / fresh) ** (0.5 / tally.slopes[1])


def describe(tally: Tally, rejected: Rejected, names: Sequence[str]) -> list[Finding]:
    found = []
    if tally.impossible:
        text = f"{tally.impossible:,} of {tally.count:,} points came out not finite"
        found.append(Finding(("x",), "support", text))
    noise = np.sqrt(2 / tally.count)
    for at, (name, shift, ratio) in enumerate(zip(names, *changes(tally), strict=True)):
        failed = {a for a in ("location", "spread", "shape", "tails") if rejected[a][:, at].any()}
        texts = {}
        if failed and tally.each.t[0, at] > CLEARLY:
            side = "high" if shift > 0 else "low"
            texts["location"] = f"location {abs(shift):.2g} sd too {side}"
        if failed and (abs(ratio - 1) > CLEARLY * noise or ("spread" in failed and not texts)):
            side = "large" if ratio > 1 else "small"
            texts["spread"] = f"spread {100 * abs(ratio - 1):.3g}% too {side}"
        if failed and not texts:
            texts = (
                {"tails": "tails are wrong"} if failed == {"tails"} else {"shape": "shape is wrong"}
            )
        found += [Finding((name,), *each) for each in texts.items()]
    if "dependence" in rejected and rejected["dependence"].any():
        found += _of_dependence(tally, names, alone=not found)
    if not found and rejected["density"].any():
        drift = tally.density.total[0, 0] if tally.density.t[0, 0] > CLEARLY else 0
        how = "spread wrongly" if not drift else "too high" if drift > 0 else "too low"
        found.append(Finding(("the log density",), "shape", f"its values are {how}"))
    return found


def _of_dependence(tally: Tally, names: Sequence[str], *, alone: bool) -> list[Finding]:
    """Wrong marginals spoil the products too, so they leave only a clear fault worth naming."""
    sds = np.sqrt(np.diagonal(tally.covariances, axis1=1, axis2=2).clip(1e-12))
    seen, known = tally.covariances / sds[:, :, None] / sds[:, None, :]
    gaps = np.triu(np.abs(np.arctanh(seen * 0.9999) - np.arctanh(known * 0.9999)), 1)
    i, j = divmod(int(np.argmax(gaps)), len(names))
    if gaps[i, j] * np.sqrt(tally.count / 2) > CLEARLY + 1:
        text = f"dependence is wrong: correlation {seen[i, j]:.3f}, should be {known[i, j]:.3f}"
        return [Finding((names[i], names[j]), "dependence", text)]
    if not alone:
        return []
    pair = np.unravel_index(np.argmax(tally.products.t), tally.products.t.shape)
    subject = tuple(dict.fromkeys(names[int(at) % len(names)] for at in pair))
    text = "dependence is wrong" if len(subject) > 1 else "dependence on the others is wrong"
    return [Finding(subject, "dependence", f"{text}, though no marginal is seen to be")]
