"""Draws in ArviZ's netCDF layout."""

import os
import warnings
from pathlib import Path
from typing import Any

from bayestwin import limits
from bayestwin.atomic import replacing
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.sources import as_draws

_SIGNATURES = (b"\x89HDF", b"CDF\x01", b"CDF\x02")


def is_netcdf(path: Path) -> bool:
    # Looking into a pipe would use up its first bytes.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with path.open("rb") as stream:
        return stream.read(4) in _SIGNATURES


def read_netcdf(path: Path) -> Draws:
    import xarray  # slow to import, and tables have no need of it

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            xarray.open_datatree(path, engine="h5netcdf") as tree,
        ):
            group = tree.children.get("posterior", tree)
            _require_usable(group)
            # Only these groups are loaded: a log likelihood can be as large as draws × rows.
            return as_draws(tree)
    except InputError as error:
        raise InputError(f"{path}: ", *error.args) from None
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is not a readable ArviZ netCDF-4 file ({error}).") from None


def write_draws(
    path: str | os.PathLike[str], posterior: Draws, predictive: Draws | None = None
) -> None:
    """Save a run for ArviZ and for `read_draws`. The file appears whole or not at all."""
    tree = posterior.to_datatree()
    if predictive is not None:
        tree["posterior_predictive"] = predictive.to_datatree()["posterior"]
    with replacing(path) as draft:
        tree.to_netcdf(draft, engine="h5netcdf")


def _require_usable(group: Any) -> None:
    """Check the sizes that the file declares, before any array is loaded."""
    if not group.children and not {"chain", "draw"} <= set(group.sizes):
        raise InputError("There is no posterior with chain and draw dimensions.")
    limits.require_at_most(group.sizes.get("draw", 0), limits.MAX_DRAWS, "draws in a chain")
    size = sum(variable.size for variable in group.data_vars.values())
    limits.require_at_most(size, limits.MAX_DRAWN_VALUES, "drawn values")
