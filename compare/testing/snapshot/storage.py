"""The snapshot file. A change to its fields, or to the meaning of one, needs a new VERSION."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bayestwin.arrays import Shapes
from bayestwin.atomic import replacing
from bayestwin.compare.draws.statistics.dependence import Pair
from bayestwin.compare.testing.snapshot.stored import Measured, Moment, Quantile, StoredQuantity
from bayestwin.errors import InputError

FORMAT = "bayestwin-snapshot"
VERSION = 2


@dataclass(frozen=True)
class Contents:
    """`excluded` has the variables left out on purpose, or is None if any other may be."""

    chains: int
    draws: int
    variables: Shapes
    quantities: Mapping[str, StoredQuantity]
    pairs: tuple[Pair, ...]
    dims: Mapping[str, tuple[str | None, ...]]
    coords: Mapping[str, tuple[str, ...]]
    excluded: tuple[str, ...] | None


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    if Path(path).is_file() and Path(path).stat().st_size:
        read(path)  # what cannot be read may be somebody's data, and must not be written over
    document = {"format": FORMAT, "version": VERSION} | asdict(contents)
    document["checksum"] = _checksum(json.dumps(document))
    spread_out = json.dumps(document, indent=2, allow_nan=False)
    # One line for each innermost record keeps the file short and its diffs readable.
    text = re.sub(r"\{\n[^{}\[\]]*\}", lambda found: re.sub(r"\n *", " ", found[0]), spread_out)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read(path: str | os.PathLike[str]) -> Contents:
    try:
        # Another program may have written 2 as 2.0, or 2.0 as 2.
        document = json.loads(content := Path(path).read_bytes(), parse_int=float)
        _require(document["format"] == FORMAT, "it is another kind of file")
        if (version := document["version"]) > VERSION:
            raise InputError(
                f"{path} is a snapshot of format version {version:g}, and this release reads up to "
                f"version {VERSION}. Upgrade bayestwin."
            )
        _require(document["checksum"] == _checksum(content), "its values have been changed")
        return _contents(_from_version_1(document) if version == 1 else document)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the snapshot {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{path} is damaged, or is not a snapshot ({reason}). It was left as it is: restore "
            "it, or delete it and record again."
        ) from None


def _checksum(text: str | bytes) -> str:
    """Of the values alone, so that reformatting the file or changing its line ends is harmless."""
    values = json.loads(text, parse_int=float)
    values.pop("checksum", None)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _from_version_1(document: Any) -> Any:
    """It has no labels, shares of ties or rounding, and does not say what was left out."""
    for entry in document["quantities"].values():
        entry["step"] = None
        for quantile in entry["quantiles"]:
            quantile["tied"] = None
    return document | {"dims": {}, "coords": {}, "excluded": None}


def _contents(document: Any) -> Contents:
    return Contents(
        chains=int(document["chains"]),
        draws=int(document["draws"]),
        variables={name: tuple(map(int, each)) for name, each in document["variables"].items()},
        quantities={name: _quantity(each) for name, each in document["quantities"].items()},
        pairs=tuple(Pair(**each) for each in document["pairs"]),
        dims={name: tuple(dims) for name, dims in document["dims"].items()},
        coords={dim: tuple(labels) for dim, labels in document["coords"].items()},
        excluded=None if document["excluded"] is None else tuple(document["excluded"]),
    )


def _quantity(entry: Any) -> StoredQuantity:
    return StoredQuantity(
        mean=Measured(**entry["mean"]),
        sd=Measured(**entry["sd"]),
        least=entry["least"],
        most=entry["most"],
        discrete=entry["discrete"],
        quantiles=tuple(Quantile(**each) for each in entry["quantiles"]),
        location=Moment(**entry["location"]),
        spread=Moment(**entry["spread"]),
        step=entry["step"],
    )


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
