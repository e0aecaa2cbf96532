"""emcee's walkers, from its sampler, its backend or its HDF5 file. All are (step, walker, x)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayestwin import limits
from bayestwin.arrays import Floats, scalar_names
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.errors import InputError, Remedy

POSITION = "x"


def read_file(path: Path, sought: Sought) -> SavedRun | None:
    """The run in an HDF5 file, or None if emcee did not write it."""
    import h5py

    try:
        with h5py.File(path) as file:
            groups = {name: each for name, each in file.items() if "nwalkers" in each.attrs}
            if not groups:
                return None
            if len(groups) > 1:
                raise InputError(
                    f"{path} holds several runs of emcee: {', '.join(groups)}. In Python, give "
                    "read_draws the one to judge, as emcee.backends.HDFBackend(path, name=...)."
                )
            (group,) = groups.values()
            # Room is made for the whole run at its start, so a stopped one ends in zeros.
            steps, chain = int(group.attrs["iteration"]), group["chain"]
            size = steps * int(np.prod(chain.shape[1:]))
            limits.require_at_most(size, limits.MAX_DRAWN_VALUES, "drawn values")
            return of_chain(str(path), chain[:steps], None, sought)
    except (OSError, KeyError) as error:
        raise InputError(f"{path} is not a readable ArviZ or emcee file ({error}).") from None


def of_chain(
    source: str, chain: Floats, names: Mapping[str, Any] | None, sought: Sought
) -> SavedRun:
    """`names` are the sampler's `parameter_names`: for each, its place or places in a position."""
    if not len(chain):
        raise InputError(f"{source} has no steps: run the sampler first.")
    walkers = np.swapaxes(chain, 0, 1)
    if names:
        return SavedRun(source, {n: walkers[..., at] for n, at in names.items()}, walkers=True)
    shapes, size = sought.layout.shapes, walkers.shape[2]
    scalars = [name for item in shapes.items() for name in scalar_names(*item)]
    if sought.names or not shapes or POSITION in shapes:
        return SavedRun(source, {POSITION: walkers}, walkers=True)
    if len(shapes) == 1 and len(scalars) == size:
        ((name, shape),) = shapes.items()
        note = f"emcee saves no names, so each walker's position was taken for {name}."
        columns = {name: walkers.reshape(*walkers.shape[:2], *shape)}
        return SavedRun(source, columns, walkers=True, notes=(note,))
    in_order = {name: f"{POSITION}[{place}]" for place, name in enumerate(scalars[: min(size, 6)])}
    raise InputError(
        f"emcee saves no names, so say what each of the {size} coordinates of {source} is. They "
        f"are called {POSITION}[0] and so on. If they are in our order and on our scale, give ",
        Remedy("names", in_order),
        f"{' and so on' * (size > 6)}. A function of one will do too, such as exp({POSITION}[0]).",
    )
