"""The rows of an xlsx workbook's sheets, as text."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

from bayestwin.compare.io.tables.cells import Row, Stored, filled, fold, listed, quoted
from bayestwin.compare.io.tables.header import SAMPLE_ROWS, matches
from bayestwin.errors import InputError, Remedy


@dataclass(frozen=True)
class Workbook:
    name: str
    open: Callable[[], BinaryIO]

    def choose_sheet(self, wanted: Sequence[str], given: str | None) -> str:
        """The named sheet, or the only one that holds anything, or most of the wanted columns."""
        with self._loaded(values=True) as book:
            titles: list[str] = [sheet.title for sheet in book.worksheets]
        if given is not None:
            found = [title for title in titles if fold(title) == fold(given)]
            if not found:
                raise InputError(
                    f"{self.name} has no sheet {quoted(given)}. Its sheets are {listed(titles)}."
                )
            return found[0]
        heads = {
            title: list(islice(filter(filled, self.rows(title)), SAMPLE_ROWS)) for title in titles
        }
        used = [title for title in titles if heads[title]]
        if not used:
            raise InputError(f"{self.name} is empty.")
        counts = {title: max(matches(heads[title], wanted)) for title in used}
        holding = [title for title in used if counts[title] == max(counts.values())]
        if len(holding) > 1:
            raise InputError(
                f"{self.name} has the sheets {listed(used)}. Choose one with ", Remedy("sheet"), "."
            )
        return holding[0]

    def rows(self, title: str) -> Iterator[Row]:
        # Only the second reading tells a formula that was never calculated from an empty cell.
        with self._loaded(values=True) as values, self._loaded(values=False) as formulas:
            sheets = values[title], formulas[title]
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs record a wrong size, which cuts rows off
            pairs = zip(*(sheet.iter_rows() for sheet in sheets), strict=True)
            for number, pair in enumerate(iter(lambda: _quietly(next, pairs, None), None), 1):
                yield Row(number, list(map(_text, *pair)))

    @contextmanager
    def _loaded(self, *, values: bool) -> Iterator[Any]:
        import openpyxl  # slow to import, and text files have no need of it

        try:
            with self.open() as stream:
                yield _quietly(openpyxl.load_workbook, stream, read_only=True, data_only=values)
        except Exception as error:  # a damaged workbook fails in the zip, XML or sheet reader
            raise InputError(
                f"{self.name} is not a readable xlsx workbook ({error}). Save it as xlsx or CSV."
            ) from None


def _quietly(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """openpyxl warns of styles and extensions that it skips. None of them bears on a value."""
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **options)


def _text(cell: Any, source: Any) -> str:
    if cell.value is None:
        uncalculated = source.data_type == "f" and cell.data_type != "str"
        return str(getattr(source.value, "text", source.value)) if uncalculated else ""
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int | float):
        return Stored(repr(cell.value))
    return str(cell.value).strip()
