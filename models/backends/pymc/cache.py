"""Numba's cache on disk, which a full disk or a killed process can leave damaged."""

import os
from collections.abc import Callable
from pathlib import Path
from pickle import STOP

from pytensor import config

from bayestwin.errors import InputError


def compiling[T](work: Callable[[], T]) -> T:
    """Do `work`, which compiles. If it fails beside damaged cache files, drop them and repeat."""
    try:
        return work()
    except Exception:  # Numba wraps what unpickling raises in errors of several kinds
        folder = Path(config.base_compiledir, "numba")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            damaged = [path for path in folder.glob("*.nb[ic]") if not _is_whole(path)]
            for path in damaged:
                path.unlink(missing_ok=True)
            if not os.access(folder, os.W_OK):
                raise PermissionError
        except OSError:
            raise InputError(
                f"The compile cache in {folder} cannot be written. Make it writable, or choose "
                "another folder with PYTENSOR_FLAGS=base_compiledir=FOLDER."
            ) from None
        if not damaged:
            raise
    return work()


def _is_whole(path: Path) -> bool:
    """Each file ends with a pickle."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        return file.read() == STOP
