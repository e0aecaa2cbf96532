"""All the tests of a run whose model has no reference, by the score identities."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayestwin.analytic.derived.space import Unbounded
from bayestwin.compare.draws.align import Aligned
from bayestwin.compare.draws.diagnosis import health
from bayestwin.compare.draws.diagnosis.advice import MARGIN
from bayestwin.compare.draws.diagnosis.chains import Chains
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.compare.draws.report import Outcome
from bayestwin.compare.draws.statistics import gradients, identities
from bayestwin.compare.draws.statistics.gradients import Gradients
from bayestwin.compare.draws.statistics.identities import Identity, Margin
from bayestwin.compare.draws.statistics.marginal import SETTLED_ESS
from bayestwin.model import Model
from bayestwin.report import Finding, Resolution
from bayestwin.verdict import ALPHA

AMPLE_ESS = 1000  # to aim for, where a run is too slow to state a resolution
MOST_EXPLAINED = 12  # broken identities whose density is examined, and that are named
LIMITS = (
    "These tests cannot see a missing mode or a region that no chain reached, so they never give "
    '"agree". They work on the sampler\'s unconstrained scale.'
)
NEXT = (
    "To learn more, check a smaller version of the model, run chains from scattered starts, or "
    "test the sampler on simulated data with calibrate(model)."
)


def judge(
    run: Aligned,
    reference: NoReference,
    wanted: Sequence[str],
    unusable: Sequence[str],
    alpha: float,
    required: float,
) -> Outcome:
    """`run` has all the free scalars, and `unusable` says why it cannot be tested, if so."""
    discrete = {name for name in reference.names if reference.profile(name).discrete}
    tested = [name for name in wanted if name in reference.entries and name not in discrete]
    notes = []
    if discrete.intersection(wanted):
        notes.append("Discrete parameters have no gradient, and were not tested.")
    if not tested:
        nothing = "the score identities need a continuous parameter, and there is none"
        return Outcome(problems=[nothing], notes=notes, final=True)
    if unusable:
        return Outcome(problems=unusable, notes=notes)
    cells = {name: each for name, each in run.cells.items() if name not in discrete}
    # Integration by parts leaves a term at a wall or a seam, so those are moved out to infinity.
    model = Unbounded(reference.model)
    evaluated, found, problems = gradients.evaluate(model, reference.layout, run.columns, cells)
    if found or problems:
        return Outcome(found, problems, notes)

    sizes = {}
    for name in tested:
        sizes[name], problem = _health(run, name, min(alpha, ALPHA) / len(tested))
        if problem:
            problems.append(f"{reference.layout.shown(name)}: {problem}")
    # What has no identity of its own takes no part in the report's resolution.
    resolutions = dict.fromkeys(wanted, Resolution(0, 0)) | dict.fromkeys(tested, Resolution())
    # Every gradient depends on the other parameters, so the slowest sets the pace for all.
    if (ess := min(sizes.values())) >= SETTLED_ESS:
        found, reached, obstacles = _test(model, reference, evaluated, sizes, run, alpha)
        resolutions, problems = resolutions | reached, problems + obstacles
    coarsest, needed = max(each.coarsest for each in resolutions.values()), None
    if not found and not problems and coarsest > required:
        longer = (coarsest / required) ** 2 if coarsest < 1 else AMPLE_ESS / ess
        needed = int(float(f"{run.size[1] * max(longer, 1) * MARGIN:.2g}"))
        enough = f"About {needed:,} draws per chain would rule out errors of {required:g} sd"
        notes.append(f"{enough}, but no run can agree without a reference.")
    if not found:
        notes += [LIMITS, NEXT]
    final = not (found or problems or needed)
    return Outcome(found, problems, notes, resolutions, ess=ess, needed=needed, final=final)


def _health(run: Aligned, name: str, alpha: float) -> tuple[float, str | None]:
    """A scalar's ESS, and what is amiss with its chains."""
    sampled, cells, mixing = run.sampled[name], run.cells.get(name), run.mixing
    step = float(np.mean(cells.high - cells.low)) if cells else 0.0
    if problem := health.degenerate(sampled, discrete=False, particles=mixing.particles, step=step):
        return 0.0, problem
    ess = min(mixing.effective_sizes(sampled.draws, sampled.ranks))
    return ess, Chains(sampled.draws, sampled.ranks, sampled.sd, mixing).problem(alpha)


def _test(
    model: Model,
    reference: NoReference,
    run: Gradients,
    sizes: Mapping[str, float],
    aligned: Aligned,
    alpha: float,
) -> tuple[list[Finding], dict[str, Resolution], list[str]]:
    """The findings, resolutions and problems of the scalars whose ESS is in `sizes`."""
    shown, mixing = reference.layout.shown, aligned.mixing
    level = alpha / len(sizes) / identities.per_coordinate(run.points)
    moving = np.where(model.discrete, 0, run.points)
    broken, resolutions = list[tuple[str, Identity, Margin]](), {}
    entries = [reference.entries[name] for name in sizes]
    for name, own in zip(sizes, identities.of_run(moving, run.grads, entries), strict=True):
        margins = [
            identities.margin(each, mixing, level, sizes[name], run.blur.max()) for each in own
        ]
        broken += [(name, *pair) for pair in zip(own, margins, strict=True) if pair[1].broken]
        shift, spread = (min(each.least for each in margins[at::2]) for at in (0, 1))
        resolutions[name] = Resolution(
            shift, (1 - 2 * spread) ** -0.5 - 1 if spread < 0.5 else np.inf
        )
    # A fault of one marginal breaks the identities along its neighbours' own axes too.
    broken = [each for each in broken if each[1].direction is not None] or broken
    broken.sort(key=lambda each: -abs(each[2].gap) / max(each[2].most, 1e-300))
    found, problems = [], []
    for name, identity, margin in broken[:MOST_EXPLAINED]:
        direction = identity.direction
        if direction is None:
            direction = (np.arange(model.dim) == identity.coordinate).astype(float)
        if obstacle := gradients.obstacle(model, run, direction):
            useless = f"the density {obstacle}, so the score identities do not hold for it"
            problems.append(f"{shown(name)}: {useless}")
        else:
            both = aligned.sampled[name].ranks.ravel(), run.points[..., identity.coordinate].ravel()
            text = _in_words(identity, margin, rising=np.cov(*both)[0, 1] > 0)
            found.append(Finding((name,), identity.aspect, text, (shown(name),)))
    return found, resolutions, list(dict.fromkeys(problems))


def _in_words(identity: Identity, margin: Margin, *, rising: bool) -> str:
    """`rising` says that the scalar grows with its entry, as it does not below an upper bound."""
    given = "" if identity.direction is not None else ", given the other parameters"
    if identity.aspect == "location":
        side = "high" if (margin.gap < 0) == rising else "low"
        return f"location about {abs(margin.gap) / identity.series.std():.2f} sd too {side}{given}"
    ratio = np.sqrt(max(1 - margin.gap, 0))
    return f"spread about {abs(ratio - 1):.0%} too {'large' if ratio > 1 else 'small'}{given}"
