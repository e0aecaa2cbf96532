"""A snapshot's file: JSON with a format, a version and a checksum, written whole or not at all."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayestwin.atomic import replacing
from bayestwin.errors import InputError


@dataclass(frozen=True)
class FileFormat[Kept]:
    """A change to a file's fields, or to the meaning of one, needs a new `version`.

    Attributes:
        parse: makes the snapshot of a document of this version or an earlier one. All the numbers
            in it are floats, since another program may have written 2 as 2.0, or 2.0 as 2.
    """

    name: str
    version: int
    parse: Callable[[Any], Kept]

    def write(self, path: str | os.PathLike[str], fields: dict[str, Any]) -> None:
        if Path(path).is_file() and Path(path).stat().st_size:
            self.read(path)  # what cannot be read may be somebody's data, and is not written over
        document = {"format": self.name, "version": self.version} | fields
        document["checksum"] = _checksum(json.dumps(document))
        spread_out = json.dumps(document, indent=2, allow_nan=False)
        # One line for each innermost record keeps the file short and its diffs readable.
        text = re.sub(r"\{\n[^{}\[\]]*\}", lambda found: re.sub(r"\n *", " ", found[0]), spread_out)
        with replacing(path) as draft:
            draft.write_text(text + "\n", encoding="utf-8")

    def read(self, path: str | os.PathLike[str]) -> Kept:
        try:
            document = json.loads(content := Path(path).read_bytes(), parse_int=float)
            if document["format"] != self.name:
                raise ValueError("it is another kind of file")
            if (version := document["version"]) > self.version:
                raise InputError(
                    f"{path} is a snapshot of format version {version:g}, and this release reads "
                    f"up to version {self.version}. Upgrade bayestwin."
                )
            if document["checksum"] != _checksum(content):
                raise ValueError("its values have been changed")
            return self.parse(document)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read the snapshot {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(
                f"{path} is damaged, or is not a snapshot ({reason}). It was left as it is: "
                "restore it, or delete it and record again."
            ) from None


def _checksum(text: str | bytes) -> str:
    """Of the values alone, so that reformatting the file or changing its line ends is harmless."""
    values = json.loads(text, parse_int=float)
    values.pop("checksum", None)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
