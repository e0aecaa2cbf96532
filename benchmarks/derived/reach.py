"""`derive(model, error=0.03)` on the models that NUTS finds hard.

Run it as `python -m benchmarks.derived.reach`. Each model has a fresh process. With `--seeds 1` it
is timed. Otherwise the truth of one seed's answer is the mean of a long run of NUTS and of the
other seeds' answers, weighted by their precisions. That cannot show a bias that all seeds share, so
the last columns hold their mean against each long run alone.
"""

import argparse
import pickle
import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np

from bayestwin import Verdict, check, derive
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends import as_model
from benchmarks.derived import hard
from benchmarks.derived.witness import apart, default_run, long_run, timed, warm
from benchmarks.runner import print_header, print_row

ERROR = 0.03  # of the first seed, which is timed
JUDGING = 0.04  # of the others: what `check` asks for, given 4,000 draws
BOUND = 3.7  # standard errors in a stated error, at least
COST = "Kind", "Parameters", "Stated error", "Seconds", "CPU seconds", "MB", "NUTS's ESS", "Gain"
HONESTY = (
    "Solved",
    "Within 0.04",
    "Covered",
    "False alarms",
    "Gap to a long run",
    "In the other form",
)


def kept(work, folder: Path | None, name: str):
    if folder is None:
        return work()
    if not (path := folder / f"{name}.pickle").exists():
        path.write_bytes(pickle.dumps(work()))
    return pickle.loads(path.read_bytes())


def witnesses(build, seconds: float) -> dict:
    exchangeable = hard.EXCHANGEABLE.get(build, ())
    runs = [apart(long_run, partial(build, form), seconds, exchangeable) for form in (False, True)]
    return {"runs": runs}


def answers(build, seeds: int) -> tuple[int, list[dict]]:
    """Each answer judges draws of the one before, so "disagree" is a false alarm."""
    model, *compiling = timed(lambda: _compiled(build))
    found, draws = [], None
    for seed in range(seeds):
        try:
            exact, wall, cpu = timed(
                partial(derive, model, error=JUDGING if seed else ERROR, seed=seed)
            )
        except NoAnswerError as refusal:
            print(f"{build.__name__}, seed {seed}: {refusal}", file=sys.stderr)
            continue
        laws = {name: exact.marginal(name) for name in exact.names}
        found.append(
            {
                "scalars": {name: (*law.moments, law.error) for name, law in laws.items()},
                "error": exact.error,
                "wall": wall + compiling[0],
                "seconds": cpu + compiling[1],
                "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
                "alarm": draws and check(draws, exact, alpha=0.01).verdict is Verdict.DISAGREE,
            }
        )
        draws = exact.sample((4, 1000), seed) if seed + 1 < seeds else None
        del exact, laws
    return model.dim, found


def _compiled(build):
    model = as_model(build())
    model.logp_and_grad(model.start)
    return model


def _beside(found: list[dict], run: dict):
    """Moments and their variances, in sds: ours by (seed, scalar, moment), and those of the run."""
    names = [n for n in run["scalars"] if all(n in each["scalars"] for each in found)]
    ours = np.array([[each["scalars"][name] for name in names] for each in found])
    theirs = np.array([run["scalars"][name] for name in names])
    sds = np.mean(ours[..., 1:2], axis=0)  # NaN where any seed withheld it
    variances = (ours[..., 2:] / BOUND) ** 2
    return ours[..., :2] / sds, variances, theirs[:, :2] / sds, (theirs[:, 2:] / sds) ** 2


def largest_gap(found: list[dict], run: dict) -> str:
    ours, variances, theirs, their_variances = _beside(found, run)
    gaps = (ours.mean(axis=0) - theirs) / np.sqrt(variances.mean(0) / len(ours) + their_variances)
    return f"{np.nanmax(np.abs(gaps)):.1f} ({run['divergences']:,})"


def covered(found: list[dict], run: dict) -> int:
    ours, variances, theirs, their_variances = _beside(found, run)
    weight = 1 / variances.mean(axis=0)
    total = weight * (ours.sum(axis=0) - ours) + theirs / their_variances
    truths = total / (weight * (len(ours) - 1) + 1 / their_variances)
    return int(np.sum(np.nanmax(np.abs(ours - truths), axis=(1, 2)) <= [e["error"] for e in found]))


def cost(found: list[dict], nuts: dict) -> tuple[list[str], float]:
    """The cells of the first seed, and its gain in effective draws for each processor second."""
    error, wall, cpu, megabytes = map(found[0].get, ("error", "wall", "seconds", "megabytes"))
    gain = (BOUND / error) ** 2 / cpu / (nuts["ess"] / nuts["time"][1])
    return [f"{error:.3f}", *(f"{x:,.0f}" for x in (wall, cpu, megabytes, nuts["ess"], gain))], gain


def honesty(found: list[dict], nuts: dict) -> list[str]:
    cleanest = min(nuts["runs"], key=lambda run: run["divergences"])
    in_aim = sum(each["error"] <= JUDGING for each in found)
    counts = len(found), in_aim, covered(found, cleanest), sum(bool(e["alarm"]) for e in found)
    return [*map(str, counts), *(largest_gap(found, run) for run in nuts["runs"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all the models")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=12, help="about, for each long run")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which results are kept, to resume from"
    )
    options, gains = parser.parse_args(), []
    print_header("Model", *(COST if options.seeds == 1 else HONESTY))
    for kind, build in ((kind, each) for kind, builds in hard.MODELS.items() for each in builds):
        if options.names and build.__name__ not in options.names:
            continue
        name, title = build.__name__, build.__name__.replace("_", " ")
        apart(warm, build)
        keep = options.keep if options.seeds > 1 else None  # a time needs its baseline beside it
        dim, found = kept(
            partial(apart, answers, build, options.seeds), keep, f"{name}-{options.seeds}"
        )
        if not found:
            print_row([title, "refused"])
        elif options.seeds > 1:
            nuts = kept(partial(witnesses, build, options.seconds), keep, name)
            print_row([title, *honesty(found, nuts)])
        else:
            cells, gain = cost(found, apart(default_run, build))
            print_row([title, str(kind), f"{dim:,}", *cells])
            gains.append(gain)
    if gains:
        print(f"\nThe median gain in effective draws for each second is {np.median(gains):.0f}.")


if __name__ == "__main__":
    main()
