"""The likeliest cause of uneven ranks. The model is looked at before the sampler is blamed."""

import math
from collections.abc import Sequence

from bayestwin.compare.calibration import agreement
from bayestwin.compare.calibration.experiment import Experiment
from bayestwin.compare.calibration.quantities import Rankable
from bayestwin.compare.calibration.report import RankedQuantity
from bayestwin.report import Cause, Finding

type Row = tuple[Rankable, RankedQuantity]

NOISE = 3  # standard errors of a log width


def likeliest(
    experiment: Experiment, rows: Sequence[Row], findings: Sequence[Finding]
) -> Cause | None:
    aspects = {(each.subject[0], each.aspect) for each in findings}
    failed = [
        (subject, row) for subject, row in rows if any(subject.title == n for n, _ in aspects)
    ]
    observed, free = agreement.misfits(experiment)
    if name := observed or (free if experiment.simulator is None else None):
        return Cause(
            "random",
            (name,),
            f"the distribution of {name} has a `random` that does not follow its `logp`.",
            "Make the two agree: check their parameters, and that each element gets its own draw.",
        )
    if free:
        return Cause(
            "prior",
            (free,),
            f"the model's prior of {free} is not what the simulator draws it from.",
            "Compare the two, and look for an sd given as a variance, or a rate as a scale.",
        )
    if data := [subject.variable for subject, _ in failed if subject.kind == "data"]:
        return Cause(
            "likelihood",
            (data[0],),
            f"the model's likelihood of {data[0]} is not what the simulator draws it from.",
            "Compare the two, and look for a wrong scale, link or index, or a term left out.",
        )
    tilted = [(subject, row) for subject, row in failed if (subject.title, "location") in aspects]
    return _of_sampler(rows, failed, tilted)


def _of_sampler(rows: Sequence[Row], failed: Sequence[Row], tilted: Sequence[Row]) -> Cause | None:
    """`tilted` are the rows whose ranks lie to one side."""
    if any(subject.kind == "parameter" for subject, _ in tilted):
        return None
    widths = [row.width for subject, row in rows if subject.kind == "parameter"]
    slack = NOISE / math.sqrt(2 * len(rows[0][1].pit))
    # A posterior given less is still calibrated. A wrong one seldom is.
    is_calibrated = all(subject.kind != "parameter" for subject, _ in failed)
    for subject, row in tilted:
        name, fits_worse = subject.variable, row.pit.mean() > 0.5
        if fits_worse and is_calibrated and subject.kind == "likelihood":
            return Cause(
                "data left out",
                (name,),
                f"the sampler leaves out some or all of {name}, for the parameters are calibrated "
                "and yet fit those data worse than the truth does.",
                "Check that it reads every row, and else that it keeps each draw whole.",
            )
        if fits_worse and is_calibrated:
            return Cause(
                "term left out",
                (name,),
                f"an update in the sampler leaves out the prior of {name}.",
                f"Give that term to the update of each variable that {name} depends on.",
            )
        is_halved = abs(math.log(min(widths) ** 2 * 2)) < 2 * slack and max(widths) < 1 + slack
        if not fits_worse and subject.kind == "likelihood" and is_halved and not is_calibrated:
            return Cause(
                "counted twice",
                (name,),
                f"the sampler counts {name} twice, for the posteriors have half the variance that "
                "they should, and the model is sound.",
                "Look for data that enter twice, or a sum of squares that has lost its ½.",
            )
    return None
