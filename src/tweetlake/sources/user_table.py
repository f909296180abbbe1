"""A small table that a user brings beside their posts, such as accounts or labels."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tweetlake.errors import SourceError
from tweetlake.formats.tables import cells
from tweetlake.formats.tables.layouts import plain_name
from tweetlake.runtime.arrays import Ints
from tweetlake.runtime.frames import from_frame
from tweetlake.sources.user_text import read_text

# A header may have a title above it.
_HEAD_ROWS = 20
UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
# What pandas, R and Spark call a column that has no header.
_ROW_NUMBERS = re.compile(r"|unnamed[0-9]+|indexlevel[0-9]+|c0")


class UserTable:
    """Its columns have the names that were asked for. One that the file lacks is all unknown."""

    def __init__(
        self, path: Path | str, places: Mapping[str, int], others: Mapping[int, str], rows: list[tuple[int, Any]]
    ) -> None:
        self.name, self._places, self._rows = path, places, rows
        # The headers of the other columns, by place.
        self.others = others
        # Whether a cell of text is meant as text, whatever it looks like.
        self.is_typed = not isinstance(path, Path) or path.suffix.lower() == ".parquet"

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def texts(self, name: str) -> pa.Array:
        return pa.array([cell or None for _, cell in self._cells(name)], pa.string())

    def ids(self, name: str) -> pa.Array:
        ids = []
        for line, cell in self._cells(name):
            try:
                ids.append(cells.identifier(cell))
            except cells.DamagedIdError:
                raise SourceError(
                    f"Row {line} of {self.name} has an id that was rounded, {cell}. Save the ids as text."
                ) from None
        return pa.array(ids, pa.string())

    def values(self, place: int) -> list[Any]:
        """The cells at a place, with the types that the file gave them. An empty one is None."""
        cells = (row[place] if place < len(row) else None for _, row in self._rows)
        trimmed = (cell.strip() if isinstance(cell, str) else cell for cell in cells)
        return [None if cell == "" or cell != cell else cell for cell in trimmed]

    def line(self, row: int) -> int:
        return self._rows[row][0]

    def lists(self, name: str) -> list[list[str]]:
        """A cell's items have `;` between them, or are a JSON array, as exports write them."""
        lists = []
        for _, cell in self._cells(name):
            items = cell.split(";")
            with suppress(ValueError):
                items = list(map(str, json.loads(cell))) if cell.startswith("[") else items
            lists.append([item.strip() for item in items if item.strip()])
        return lists

    def counts(self, name: str) -> Ints:
        """-1 is unknown."""
        counts = []
        for line, cell in self._cells(name):
            try:
                counts.append(-1 if cell.lower() in UNKNOWN else cells.count(cell) or 0)
            except ValueError:
                raise SourceError(
                    f"Row {line} of {self.name} has '{cell[:80]}' for {name}, which is not a whole number."
                ) from None
        return np.array(counts, np.int64)

    def _cells(self, name: str) -> Iterator[tuple[int, str]]:
        place = self._places.get(name)
        for line, row in self._rows:
            cell = row[place] if place is not None and place < len(row) else None
            # A spreadsheet keeps 15 digits of a number.
            if isinstance(cell, float):
                cell = f"{cell:.15g}"
            elif isinstance(cell, list):
                cell = json.dumps(cell)
            yield line, "" if cell is None else str(cell).strip()


def path_or_table(given: Any) -> Path | pa.Table:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else from_frame(given)


def read_table(source: Path | pa.Table, patterns: Mapping[str, str], needs: Sequence[Sequence[str]]) -> UserTable:
    """`patterns` match headers in lower case, without spaces or punctuation.

    Each of `needs` names columns, one of which must be there.
    """
    path = source if isinstance(source, Path) else "the table"
    for rows in (
        _readings(source) if isinstance(source, Path) else [_with_header(source.to_pylist(), source.column_names)]
    ):
        for number, (_, header) in enumerate(rows[:_HEAD_ROWS]):
            plain = [plain_name(str(cell)) for cell in header]
            found = {
                name: [place for place, cell in enumerate(plain) if re.fullmatch(pattern, cell)]
                for name, pattern in patterns.items()
            }
            if all(any(found[name] for name in names) for names in needs):
                for name, places in found.items():
                    if len(places) > 1 and name != "id":
                        raise SourceError(
                            f"{path} has several columns that could be `{name}`. Remove or rename all but one."
                        )
                filled = [(line, row) for line, row in rows[number + 1 :] if any(row) and row != header]
                # Of `id` and `id_str`, the text is the one that no tool has rounded.
                best = {
                    name: max(places, key=lambda place: len(plain[place])) for name, places in found.items() if places
                }
                taken = {place for places in found.values() for place in places}
                others = {
                    place: str(cell).strip()
                    for place, cell in enumerate(header)
                    if place not in taken and not _ROW_NUMBERS.fullmatch(plain[place])
                }
                return UserTable(path, best, others, filled)
    wanted = ", and ".join(" or ".join(f"`{name}`" for name in names) for names in needs)
    raise SourceError(f"{path} needs a header with the columns {wanted}.")


def _readings(path: Path) -> Iterator[list[tuple[int, Any]]]:
    """The rows of each sheet, or of the text with each separator, with their numbers."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    try:
        if suffixes & {".xlsx", ".xls", ".ods"}:
            from python_calamine import CalamineWorkbook

            book = CalamineWorkbook.from_path(path)
            yield from (list(enumerate(book.get_sheet_by_name(name).to_python(False), 1)) for name in book.sheet_names)
        elif suffixes & {".parquet", ".json", ".jsonl", ".ndjson"}:
            objects = _objects(path, suffixes)
            yield _with_header(objects, list(dict.fromkeys(name for item in objects for name in item)))
        else:
            text = read_text(path)
            for separator in ",\t;|":
                reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
                yield [(reader.line_num, row) for row in reader]
    except SourceError:
        raise
    except Exception as error:
        raise SourceError(f"{path} cannot be read as a table: {error}.") from error


def _with_header(objects: list[dict[str, Any]], header: list[str]) -> list[tuple[int, Any]]:
    return list(enumerate([header, *([item.get(name) for name in header] for item in objects)]))


def _objects(path: Path, suffixes: set[str]) -> list[dict[str, Any]]:
    import msgspec

    if ".parquet" in suffixes:
        import pyarrow.parquet as pq

        return list(pq.read_table(path).to_pylist())
    text = read_text(path).strip()
    return (
        msgspec.json.decode(text, type=list[dict[str, Any]])
        if text[:1] == "["
        else msgspec.json.Decoder(dict[str, Any]).decode_lines(text)
    )
