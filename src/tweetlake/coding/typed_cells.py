"""Whether a column of a user's table holds text, numbers or booleans, and its values as that."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any
from unicodedata import normalize

from tweetlake.errors import SourceError
from tweetlake.formats.tables.cells import SAFE_DIGITS, as_written, repaired
from tweetlake.runtime.arrays import INT64_MAX
from tweetlake.sources.user_table import UNKNOWN, UserTable

# What a spreadsheet or a script writes for a calculation that failed.
_NO_RESULT = re.compile(r"#(DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)|[+-]?inf(inity)?", re.IGNORECASE)
# Accounting formats write a negative number in brackets, or with its sign last.
_NEGATIVE = re.compile(r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$")
_BOOLEANS = {"true": True, "false": False}
_SPACES = re.compile(r"(?<=[0-9])[ '’\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
# For each decimal mark, how a number is written with it. One with a leading zero, such as 007, is a code.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:0|[1-9][0-9]{{0,{SAFE_DIGITS - 1}}}|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}}){{1,4}})"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]{{1,2}})?"
    )
    for mark, groups in (".,", ",.")
}
_WORDS = {"text": "text", "integer": "numbers", "number": "numbers", "boolean": "booleans"}


def typed_column(table: UserTable, place: int, name: str, held: str) -> tuple[str, list[Any]]:
    """A column's type and values. `held` is its type in the lake, if any. A new column with no value has no type."""
    cells = table.values(place)
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            raise SourceError(
                f"Row {table.line(row)} of {table.name} has several values for `{name}`, which takes one."
            )
    # What stands for a missing number could be a code in a column of text.
    known = [None if _is_missing(cell) else cell for cell in cells]
    is_text = (table.is_typed or held == "text") and any(isinstance(cell, str) and cell for cell in cells)
    if not is_text and all(cell is None for cell in known):
        return held, known
    kind = "text"
    values: list[Any] = [None if cell is None else repaired(as_written(cell)) for cell in cells]
    if not is_text and (booleans := _all_read(known, _boolean)):
        kind, values = "boolean", booleans
    elif not is_text and (numbers := _numbers(table, name, known)):
        is_whole = held != "number" and all(_is_whole(number) for number in numbers if number is not None)
        kind, convert = ("integer", int) if is_whole else ("number", float)
        values = [None if number is None else convert(number) for number in numbers]
    if held and _WORDS[held] != _WORDS[kind]:
        fits = {"text": lambda cell: None, "boolean": _boolean}.get(held, partial(_number, "."))
        row = next((row for row, cell in enumerate(known) if cell is not None and fits(cell) is None), 0)
        raise SourceError(
            f"`{name}` holds {_WORDS[held]} in this lake, and its type cannot change. In {table.name} it holds "
            f"{_WORDS[kind]}, such as '{str(cells[row])[:80]}' in row {table.line(row)}. "
            "Mend the values, or give the column another name."
        )
    return kind, values


def _is_missing(cell: Any) -> bool:
    return isinstance(cell, str | float) and (str(cell).lower() in UNKNOWN or bool(_NO_RESULT.fullmatch(str(cell))))


def _all_read(cells: list[Any], read: Callable[[Any], Any]) -> list[Any] | None:
    """The cells' values, or None if one cannot be read."""
    values = []
    for cell in cells:
        values.append(None if cell is None else read(cell))
        if values[-1] is None and cell is not None:
            return None
    return values


def _boolean(cell: Any) -> bool | None:
    return _BOOLEANS.get(str(cell).lower())


def _numbers(table: UserTable, name: str, cells: list[Any]) -> list[Any] | None:
    """Reads a column with a decimal point, or else with a decimal comma."""
    with_point, with_comma = (_all_read(cells, partial(_number, mark)) for mark in ".,")
    for row, cell in enumerate(cells if with_point and with_comma else ()):
        if "," in str(cell) and with_point != with_comma:
            raise SourceError(
                f"Row {table.line(row)} of {table.name} has '{cell}' for `{name}`, where the comma may mark decimals "
                "or thousands. Write numbers with a decimal point, and without marks for thousands."
            )
    return with_point or with_comma


def _number(mark: str, cell: Any) -> int | float | None:
    if not isinstance(cell, str):
        is_number = isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)
        return (cell if isinstance(cell, int) else float(cell)) if is_number else None
    text = _SPACES.sub("", normalize("NFKC", cell).replace("−", "-").lstrip("'"))
    text = _NEGATIVE.sub(r"-\1\2", text)
    if not _NUMBERS[mark].fullmatch(text):
        return None
    return float(text.replace("," if mark == "." else ".", "").replace(mark, "."))


def _is_whole(number: float) -> bool:
    return number == int(number) and abs(number) <= INT64_MAX
