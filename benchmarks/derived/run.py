"""`derive` on textbook models: its error against a very long NUTS run, and its memory.

Run it as `python -m benchmarks.derived.run`. Each job has a fresh process, which starts with the
libraries imported and their compile caches warm.
"""

import argparse
import pickle
import resource
from pathlib import Path

import numpy as np

from bayestwin.compare import derive
from bayestwin.errors import NoAnswerError
from benchmarks.derived import late, textbook
from benchmarks.derived.witness import apart, long_run, warm
from benchmarks.runner import print_header, print_row


def derived(build: textbook.Builder) -> dict | str:
    model = build()
    try:
        exact = derive(model)
    except NoAnswerError as refusal:
        return str(refusal)
    moments = {
        name: (exact.marginal(name).mean(), exact.marginal(name).std()) for name in exact.names
    }
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"moments": moments, "error": exact.error, "megabytes": megabytes}


def baseline(build: textbook.Builder, seconds: float, folder: Path | None) -> dict:
    path = folder and folder / f"{build.__name__}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    found = apart(long_run, build, seconds)
    if path:
        path.write_bytes(pickle.dumps(found))
    return found


def gaps(moments: dict, scalars: dict) -> list[str]:
    """Over all means and sds: the rms gap and rms standard error in sds, and the largest ratio."""
    ours = np.array(list(moments.values()))
    theirs = np.array([scalars[name] for name in moments])
    known = np.isfinite(ours).all(axis=1)
    gap, error = ((each / ours[:, 1:])[known] for each in (ours - theirs[:, :2], theirs[:, 2:]))
    rms = [f"{np.sqrt(np.mean(each**2)):.4f}" for each in (gap, error)]
    return [*rms, f"{np.abs(gap / error).max():.1f} of {gap.size:,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all the models")
    parser.add_argument("--seconds", type=float, default=20, help="about, for each long run")
    parser.add_argument("--keep", type=Path, help="a folder in which PyMC's results are kept")
    parser.add_argument("--pymc-only", action="store_true", help="just fill that folder")
    options = parser.parse_args()
    print_header(
        *("Model", "Kind", "Parameters", "Stated error", "NUTS draws", "Gap", "NUTS's own error"),
        *("Largest gap, in those errors", "MB"),
    )
    for kind, build in (
        (k, b) for each in (textbook, late) for k, bs in each.MODELS.items() for b in bs
    ):
        if options.names and build.__name__ not in options.names:
            continue
        theirs = baseline(build, options.seconds, options.keep)
        if options.pymc_only:
            continue
        size = apart(warm, build)
        head = [build.__name__.replace("_", " "), str(kind), f"{size:,}"]
        if isinstance(ours := apart(derived, build), str):
            print_row([*head, f"refused: {ours}"])
            continue
        middle = [
            f"{ours['error']:.0e}" if ours["error"] < 1e-4 else f"{ours['error']:.4f}",
            f"{theirs['draws']:,}",
            *gaps(ours["moments"], theirs["scalars"]),
        ]
        print_row([*head, *middle, f"{ours['megabytes']:.0f}"])


if __name__ == "__main__":
    main()
