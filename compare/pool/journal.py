"""A resumable results file: a header line, then one line of JSON for each job, only appended to.

A file of an older version is continued under a second header, so each line's version is known.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from io import FileIO
from typing import Any

from bayestwin.errors import InputError


@dataclass(frozen=True)
class JournalFormat[Settings, Job, Result]:
    """What one command keeps in its file.

    Attributes:
        name: the command's, such as "sweep".
        settings: a dataclass of all that can change a result, with a `seed`. Each field is an
            option of the command.
        read: from a line's JSON and its version to a job and its result. It raises ValueError,
            TypeError or KeyError if the line is unsound.
        first_field: the one that each line begins with, by which a line cut short is known.
    """

    name: str
    version: int
    settings: type[Settings]
    read: Callable[[Any, int], tuple[Job, Result]]
    first_field: str

    @property
    def signature(self) -> bytes:
        return json.dumps({"format": f"bayestwin-{self.name}"}).removesuffix("}").encode()


class Journal[Settings, Job, Result]:
    """An open file, or none. `results` are those that it held when it was opened."""

    def __init__(
        self, file: FileIO | None, form: JournalFormat[Settings, Job, Result], settings: Settings
    ) -> None:
        self._file, self._form, self._version = file, form, 0
        self.settings = settings
        self.results: dict[Job, Result] = {}

    def append(self, values: Mapping[str, Any]) -> None:
        """Put one result on the disk."""
        if self._file is not None:
            self._declare(self._file)
            _write(self._file, values)

    def _declare(self, file: FileIO) -> None:
        form, settings = self._form, vars(self.settings)
        if self._version != form.version:
            header = {"format": f"bayestwin-{form.name}", "version": form.version}
            _write(file, header | {"bayestwin": version("bayestwin"), "settings": settings})
            self._version = form.version

    def _resume(self, file: FileIO, any_seed: bool) -> None:
        form, asked = self._form, self.settings
        file.seek(0)
        if file.read(len(form.signature)) != form.signature:
            raise InputError(
                f"{file.name} is not a {form.name}'s results file. Name another --output."
            )
        content = form.signature + file.readall()
        lines = content.removesuffix(b"\n").split(b"\n")
        unfinished = not content.endswith(b"\n")
        torn = lines.pop() if unfinished and lines[1:] and _is_torn(lines[-1], form) else b""
        for number, line in enumerate(lines, start=1):
            if line.startswith(form.signature):
                self._version, self.settings = _header(file.name, number, line, form)
                _require_same(file.name, self.settings, asked, any_seed)
                continue
            with _reading(file.name, number):
                job, result = form.read(json.loads(line), self._version)
                require(job not in self.results)
                self.results[job] = result
        # Only a file that has passed every check is touched.
        if torn:
            file.truncate(len(content) - len(torn))
        elif unfinished:
            file.write(b"\n")


@contextmanager
def opened[Settings, Job, Result](
    path: str | os.PathLike[str] | None,
    form: JournalFormat[Settings, Job, Result],
    settings: Settings,
    *,
    any_seed: bool = False,
) -> Iterator[Journal[Settings, Job, Result]]:
    """Start the file, or resume it. With `any_seed`, a stored seed replaces that of `settings`."""
    if path is None:
        yield Journal(None, form, settings)
        return
    with _errors(path):
        file = FileIO(os.fspath(path), "a+")
    with file:
        journal = Journal(file, form, settings)
        with _errors(path):
            _lock(file, form.name)
            if file.seek(0, os.SEEK_END):
                journal._resume(file, any_seed)
            else:
                journal._declare(file)
        yield journal


def record[Record](kind: type[Record], values: Any) -> Record:
    """A dataclass from JSON, which must give every field."""
    declared: Any = kind
    return kind(**{field.name: values[field.name] for field in fields(declared)})


def require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _lock(file: FileIO, command: str) -> None:
    try:
        import fcntl
    except ImportError:  # on Windows, a second writer shows only as damage when the file is read
        return
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another {command} is writing to {file.name}.") from None


def _is_torn(line: bytes, form: JournalFormat[Any, Any, Any]) -> bool:
    """Whether it is the start of a result or a header, as a write cut short leaves."""
    try:
        json.loads(line)
    except ValueError:
        starts = f'{{"{form.first_field}": '.encode(), form.signature
        return any(start.startswith(line[: len(start)]) for start in starts)
    return False


def _header(
    path: str, number: int, line: bytes, form: JournalFormat[Any, Any, Any]
) -> tuple[int, Any]:
    with _reading(path, number):
        header = json.loads(line)
        found = header["version"]
        if found <= form.version:
            settings = record(form.settings, header["settings"])
            require(found >= 1 and type(found) is type(settings.seed) is int)
            return found, settings
    raise InputError(
        f"{path} has format version {found}, and this bayestwin reads up to {form.version}. "
        "Upgrade bayestwin, or name another --output."
    )


def _require_same(path: str, stored: Any, asked: Any, any_seed: bool) -> None:
    changes = [
        f"no --{name}" if value is None else f"--{name} {value}"
        for name, value in asdict(stored).items()
        if value != getattr(asked, name) and not (any_seed and name == "seed")
    ]
    if changes:
        raise InputError(
            f"{path} was made with other settings. Resume it with {' and '.join(changes)}, "
            "or name another --output."
        )


def _write(file: FileIO, values: Mapping[str, Any]) -> None:
    data = f"{json.dumps(values, allow_nan=False)}\n".encode()
    with _errors(file.name):
        while data:
            data = data[file.write(data) :]
        os.fsync(file)


@contextmanager
def _reading(path: str, number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, OverflowError):
        advice = "Name another --output" if number == 1 else "Delete that line to run it again"
        raise InputError(f"{path} is damaged at line {number}. {advice}.") from None


@contextmanager
def _errors(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
