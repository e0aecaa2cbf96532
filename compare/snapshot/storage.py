"""The snapshot file. A change to its fields, or to the meaning of one, needs a new VERSION."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from itertools import combinations
from pathlib import Path
from typing import Any

from bayestwin.arrays import Shapes, scalar_names
from bayestwin.compare.files.atomic import replacing
from bayestwin.compare.judge.dependence import Pair
from bayestwin.compare.snapshot.stored import Measured, Moment, Quantile, StoredQuantity
from bayestwin.errors import InputError

FORMAT = "bayestwin-snapshot"
VERSION = 1


@dataclass(frozen=True)
class Contents:
    chains: int
    draws: int
    variables: Shapes
    quantities: Mapping[str, StoredQuantity]
    pairs: tuple[Pair, ...]


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    if Path(path).is_file() and Path(path).stat().st_size:
        read(path)  # what cannot be read may be somebody's data, and must not be written over
    document = {"format": FORMAT, "version": VERSION} | asdict(contents)
    spread_out = json.dumps(document, indent=2, allow_nan=False)
    # One line for each innermost record keeps the file short and its diffs readable.
    text = re.sub(r"\{\n[^{}\[\]]*\}", lambda found: re.sub(r"\n *", " ", found[0]), spread_out)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read(path: str | os.PathLike[str]) -> Contents:
    try:
        document = json.loads(Path(path).read_bytes())
        _require(document["format"] == FORMAT, "it is another kind of file")
        if (version := document["version"]) > VERSION:
            raise InputError(
                f"{path} is a snapshot of format version {version}, and this release reads up to "
                f"version {VERSION}. Upgrade bayestwin."
            )
        _require(version == VERSION, f"there is no version {version}")
        return _contents(document)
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


def _contents(document: Any) -> Contents:
    variables = {name: tuple(map(int, shape)) for name, shape in document["variables"].items()}
    quantities = {name: _quantity(each) for name, each in document["quantities"].items()}
    pairs = tuple(_record(Pair, each) for each in document["pairs"])
    possible = {name for item in variables.items() for name in scalar_names(*item)}
    _require(bool(quantities) and possible >= set(quantities), "its quantities do not add up")
    _require(
        {frozenset((pair.first, pair.second)) for pair in pairs}
        == set(map(frozenset, combinations(quantities, 2))),
        "its pairs do not match its quantities",
    )
    return Contents(int(document["chains"]), int(document["draws"]), variables, quantities, pairs)


def _quantity(entry: Any) -> StoredQuantity:
    quantiles = tuple(_record(Quantile, each) for each in entry["quantiles"])
    levels, values = [each.level for each in quantiles], [each.value for each in quantiles]
    _require(
        levels == sorted(levels) and values == sorted(values) and len(set(values)) > 1,
        "its quantiles are not in order",
    )
    mean, sd = (_record(Measured, entry[key]) for key in ("mean", "sd"))
    _require(sd.value > 0, "an sd is not above 0")
    location, spread = (_record(Moment, entry[key]) for key in ("location", "spread"))
    return StoredQuantity(mean, sd, bool(entry["discrete"]), quantiles, location, spread)


_RANGES = {
    "mcse": (0, math.inf),
    "sd": (0, math.inf),
    "ess": (1, math.inf),
    "level": (1e-9, 1 - 1e-9),
    "share": (0, 1),
    "correlation": (-1 - 1e-9, 1 + 1e-9),
}


def _record[T](kind: type[T], entry: Any) -> T:
    """A NaN would make every comparison false, and so pass any draws."""
    for field in fields(kind):  # type: ignore[arg-type]
        value = entry[field.name]
        low, high = _RANGES.get(field.name, (-math.inf, math.inf))
        valid = field.type is str or (math.isfinite(value) and low <= value <= high)
        _require(valid, f"a {field.name} is {value}")
    return kind(**entry)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
