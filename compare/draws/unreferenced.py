"""A report on draws of a model that has no reference, from the score identities."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayestwin.arrays import scalar_names
from bayestwin.compare.draws import align, health, identities, rounding, smoothness
from bayestwin.compare.draws.advice import MARGIN
from bayestwin.compare.draws.chains import Chains
from bayestwin.compare.draws.derived import AS_WRITTEN
from bayestwin.compare.draws.gradients import Flattened, Gradients, evaluate
from bayestwin.compare.draws.identities import Identity, Margin
from bayestwin.compare.draws.mixing import Mixing
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.quantity import SETTLED_ESS
from bayestwin.compare.draws.report import Parameter, Report
from bayestwin.compare.draws.summary import Summary
from bayestwin.draws import Draws
from bayestwin.layout import Layout
from bayestwin.names import NameMap, Subset
from bayestwin.report import Finding, Resolution
from bayestwin.verdict import ALPHA, Verdict

UNKNOWN = Profile(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan)
MOST_EXPLAINED = 12  # broken identities whose density is examined, and that are named
LIMITS = (
    "These tests cannot see a missing mode or a region that no chain reached, so they never give "
    '"agree". They work on the sampler\'s unconstrained scale.'
)
NEXT = (
    "To learn more, check a smaller version of the model, run chains from scattered starts, or "
    "test the sampler on simulated data with calibrate(model)."
)


def check(
    run: Draws,
    model: Flattened,
    layout: Layout,
    reason: str,
    *,
    alpha: float,
    resolution: float,
    names: NameMap | None,
    only: Subset,
    exclude: Subset,
) -> Report:
    """`layout` is that of the model's free variables, and `reason` why it has no reference."""
    scalars = tuple(name for item in layout.shapes.items() for name in scalar_names(*item))
    wanted, _ = align.chosen(layout, scalars, run, only, exclude)
    columns, matching = align.columns(run, layout, scalars, names)
    align.require_one_size(columns)
    sampled = {name: Summary(np.ascontiguousarray(x, float)) for name, x in columns.items()}
    chains, length = columns[scalars[0]].shape
    mixing = Mixing(chains, run.particles, run.walkers)
    # A transform may drop an element, as of a simplex, and then the first ones lend their names.
    places = {
        name: at
        for variable, place in model.slices.items()
        for name, at in zip(
            scalar_names(variable, layout.shapes[variable]), range(model.dim)[place], strict=False
        )
    }
    natural = {name: name in places and bool(model.discrete[places[name]]) for name in scalars}
    cells = rounding.cells(matching, run.values, run.digits, natural)
    cells = {name: each for name, each in cells.items() if not natural[name]}
    tested = {name: places[name] for name in wanted if name in places and not natural[name]}

    non_finite = health.non_finite({layout.shown(n): each.draws for n, each in sampled.items()})
    problems = [*non_finite, *health.too_short(chains, length)]
    found, resolutions, sizes = list[Finding](), dict[str, Resolution](), dict[str, float]()
    if not tested:
        problems.append("the score identities need a continuous parameter, and there is none")
    if not problems:
        floats = {name: each.draws for name, each in sampled.items()}
        evaluated, found, problems = evaluate(model, layout, floats, cells)
    if not problems and not found:
        level = min(alpha, ALPHA) / len(tested)
        for name in tested:
            each, cell = sampled[name], cells.get(name)
            step = float(np.mean(cell.high - cell.low)) if cell else 0.0
            problem = health.degenerate(each, discrete=False, particles=run.particles, step=step)
            sizes[name] = 0.0 if problem else min(mixing.effective_sizes(each.draws, each.ranks))
            problem = problem or Chains(each.draws, each.ranks, each.sd, mixing).problem(level)
            problems += [f"{layout.shown(name)}: {problem}"] if problem else []
        # Every gradient depends on the other parameters, so the slowest sets the pace for all.
        if min(sizes.values()) >= SETTLED_ESS:
            found, resolutions, more = _test(model, layout, evaluated, tested, sizes, mixing, alpha)
            problems += more

    rows = tuple(_row(name, layout, sampled[name], found, resolutions, tested) for name in wanted)
    coarsest = max(row.resolution.coarsest for row in rows)
    needed = None
    if not found and not problems and coarsest > resolution:
        longer = (coarsest / resolution) ** 2 if coarsest < 1 else 1000 / min(sizes.values())
        needed = int(float(f"{length * max(longer, 1) * MARGIN:.2g}"))
    why = f"There is no reference, so the score identities of the model were tested. {reason}"
    notes = [AS_WRITTEN, why, *([] if found else [LIMITS, NEXT]), *run.notes, *matching.notes]
    if any(natural[name] for name in wanted):
        notes.append("Discrete parameters have no gradient, and were not tested.")
    impossible = any(finding.aspect == "support" for finding in found)
    if run.divergences:
        notes.insert(0, f"The sampler reported {run.divergences:,} divergences.")
    return Report(
        verdict=Verdict.DISAGREE if found else Verdict.INCONCLUSIVE,
        alpha=alpha,
        parameters=rows,
        findings=tuple(found),
        problems=tuple(problems),
        required=resolution,
        draws_needed=needed,
        ess=min(sizes.values(), default=np.nan),
        divergences=run.divergences,
        notes=tuple(notes),
        against="model",
        final=bool(impossible or non_finite or not (found or problems or needed)),
    )


def _test(
    model: Flattened,
    layout: Layout,
    run: Gradients,
    tested: Mapping[str, int],
    sizes: Mapping[str, float],
    mixing: Mixing,
    alpha: float,
) -> tuple[list[Finding], dict[str, Resolution], list[str]]:
    level = alpha / len(tested) / identities.per_coordinate(run.points)
    moving = np.where(model.discrete, 0, run.points)
    broken, resolutions = list[tuple[str, Identity, Margin]](), {}
    each_coordinate = identities.of_run(moving, run.slopes, list(tested.values()))
    for name, own in zip(tested, each_coordinate, strict=True):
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
    points, slopes = (each.reshape(-1, model.dim) for each in (run.points, run.slopes))
    for name, identity, margin in broken[:MOST_EXPLAINED]:
        direction = identity.direction
        if direction is None:
            direction = (np.arange(model.dim) == identity.coordinate).astype(float)
        if obstacle := smoothness.obstacle(model, points, slopes, direction):
            useless = f"the density {obstacle}, so the score identities do not hold for it"
            problems.append(f"{layout.shown(name)}: {useless}")
        else:
            text = _in_words(identity, margin)
            found.append(Finding((name,), identity.aspect, text, (layout.shown(name),)))
    return found, resolutions, list(dict.fromkeys(problems))


def _in_words(identity: Identity, margin: Margin) -> str:
    given = "" if identity.direction is not None else ", given the other parameters"
    if identity.aspect == "location":
        side = "high" if margin.gap < 0 else "low"
        return f"location about {abs(margin.gap) / identity.series.std():.2f} sd too {side}{given}"
    ratio = np.sqrt(max(1 - margin.gap, 0))
    return f"spread about {abs(ratio - 1):.0%} too {'large' if ratio > 1 else 'small'}{given}"


def _row(
    name: str,
    layout: Layout,
    sampled: Summary,
    found: Sequence[Finding],
    resolutions: Mapping[str, Resolution],
    tested: Mapping[str, int],
) -> Parameter:
    aspects = tuple(finding.aspect for finding in found if name in finding.subject)
    verdict = Verdict.DISAGREE if aspects else Verdict.INCONCLUSIVE
    # What has no identity of its own takes no part in the report's resolution.
    resolution = resolutions.get(name, Resolution() if name in tested else Resolution(0, 0))
    label, title = layout.label(name), layout.shown(name)
    return Parameter(name, label, title, UNKNOWN, sampled, verdict, resolution, aspects)
