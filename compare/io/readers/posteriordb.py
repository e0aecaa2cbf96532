"""posteriordb's reference draws: a JSON list of chains, each with a list for every scalar."""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from bayestwin import limits
from bayestwin.compare.io.readers.naming import Sought
from bayestwin.compare.io.readers.run import SavedRun
from bayestwin.compare.io.readers.tabular import apart_from_statistics
from bayestwin.compare.io.tables.cells import quoted
from bayestwin.errors import InputError

SUFFIXES = (".json", ".json.zip")
FORM = 'a list of chains, each with a list of draws for every scalar: [{"mu": [0.1, 0.4]}, ...]'


def read(path: Path, sought: Sought) -> SavedRun:
    try:
        content = json.loads(_unzipped(path) if zipfile.is_zipfile(path) else path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not readable JSON: {error}") from None
    chains = content if isinstance(content, list) else [content]
    if not chains or not all(isinstance(chain, dict) and chain for chain in chains):
        raise InputError(f"{path} must hold {FORM}.")
    columns = {}
    for name in dict.fromkeys(name for chain in chains for name in chain):
        try:
            columns[name] = np.array([chain[name] for chain in chains], float)
            fits = columns[name].ndim == 2 and columns[name].size > 0
        except (KeyError, TypeError, ValueError, OverflowError):
            fits = False
        if not fits or columns[name].shape != next(iter(columns.values())).shape:
            raise InputError(
                f"{path}: {quoted(name)} is not an equally long list of numbers in every chain. "
                f"The file must hold {FORM}."
            )
    return SavedRun(str(path), *apart_from_statistics(columns, sought))


def _unzipped(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        # A Mac adds a hidden file beside each one that it packs.
        files = [each for each in archive.infolist() if not each.filename.startswith("__MACOSX")]
        if len(files) != 1:
            raise ValueError(f"it holds {len(files)} files, not one.")
        limits.require_at_most(files[0].file_size, limits.MAX_UNPACKED_BYTES, "unzipped bytes")
        return archive.read(files[0])
