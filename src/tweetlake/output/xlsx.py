"""Excel workbooks. Ids, times and text are text cells, so nothing is rounded or run.

The XML is put together a column at a time. Libraries write a cell at a time, which takes ten times as long.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import TweetlakeError
from tweetlake.output.cells import as_text, is_text_list, iso_times, json_texts, plain_values
from tweetlake.output.formats import Settings
from tweetlake.output.xlsx_package import DECLARATION, MAIN, write_package
from tweetlake.runtime.arrays import text_buffers, to_arrow, to_mask, with_mapped
from tweetlake.runtime.streams import in_slices

_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
# Excel keeps 15 digits of a number.
_EXACT_NUMBERS = 10**15
# Excel writes what XML cannot hold as _xHHHH_, so text that looks like that has its _ written so too.
_UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_TO_ESCAPE = re.compile(f"{_UNWRITABLE}|_(?=x[0-9a-fA-F]{{4}}(?:_|{_UNWRITABLE}))")
_MAY_NEED_ESCAPES = f"{_UNWRITABLE}|_x[0-9a-fA-F]{{4}}"
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" '
    'state="frozen"/><selection pane="bottomLeft"/></sheetView></sheetViews>'
)
_DIMENSION_BYTES = 48


def write_xlsx(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    """Writes a workbook. Rows that do not fit on a sheet go on to the next."""
    with TemporaryDirectory(prefix="tweetlake-") as folder:
        sheets = []
        for number, batches in groupby(_by_sheet(reader), lambda pair: pair[0]):
            sheets.append(Path(folder, f"{number}.xml"))
            _write_sheet(sheets[-1], reader.schema.names, (batch for _, batch in batches))
        if not sheets:
            sheets.append(Path(folder, "empty.xml"))
            _write_sheet(sheets[-1], reader.schema.names, iter(()))
        write_package(sheets, file)


def _by_sheet(reader: pa.RecordBatchReader) -> Iterator[tuple[int, pa.RecordBatch]]:
    done = 0
    for batch in in_slices(reader):
        rest = batch
        while len(rest):
            fitting = rest.slice(0, _SHEET_ROWS - done % _SHEET_ROWS)
            yield done // _SHEET_ROWS, fitting
            done, rest = done + len(fitting), rest.slice(len(fitting))


def _write_sheet(path: Path, names: list[str], batches: Iterator[pa.RecordBatch]) -> None:
    with path.open("wb") as file:
        # Some readers trust the sheet's dimension, which comes first and is known last.
        gap = file.write(f'{DECLARATION}<worksheet xmlns="{MAIN}">'.encode())
        file.write(f"{' ' * _DIMENSION_BYTES}{_FROZEN_HEADER}<sheetData>".encode())
        file.write(_rows([pa.array([name]) for name in names], 0))
        done = 1
        for batch in batches:
            file.write(_rows(batch.columns, done))
            done += len(batch)
        file.write(b"</sheetData></worksheet>")
        file.seek(gap)
        file.write(f'<dimension ref="A1:{_letters(len(names) - 1)}{done}"/>'.encode())


def _rows(columns: list[pa.Array], above: int) -> memoryview:
    numbers = to_arrow(np.arange(len(columns[0])) + above + 1).cast(pa.string())
    cells = [
        _joined(f'<c r="{_letters(place)}', numbers, *_cell_ends(column, above))
        for place, column in enumerate(columns)
        if column.null_count < len(column)
    ]
    rows = pc.binary_join_element_wise('<row r="', numbers, '">', *cells, "</row>", "", null_handling="replace")
    return text_buffers(rows)[1].data


def _cell_ends(column: pa.Array, above: int) -> tuple[Any, ...]:
    """The pieces of each cell after its address. One of them is null where there is no cell."""
    kind = column.type
    if kind == pa.bool_():
        return '" t="b"><v>', column.cast(pa.int8()).cast(pa.string()), "</v></c>"
    if pa.types.is_integer(kind) and all(abs(end) < _EXACT_NUMBERS for end in pc.min_max(column).as_py().values()):
        return _number_ends(column)
    if kind == pa.float64():
        return _number_ends(pc.if_else(pc.is_finite(column), column, None))
    if pa.types.is_timestamp(kind):
        return _text_ends(iso_times(column), above)
    if kind == pa.string() or is_text_list(kind):
        return _text_ends(json_texts(column) if is_text_list(kind) else column, above)
    values = plain_values(column)
    numbers = pa.array([repr(value) if _is_number(value) else None for value in values], pa.string())
    texts = pa.array([None if value is None or _is_number(value) else as_text(value) for value in values], pa.string())
    return (pc.coalesce(_joined(*_number_ends(numbers)), _joined(*_text_ends(texts, above))),)


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < _EXACT_NUMBERS)


def _number_ends(numbers: pa.Array) -> tuple[Any, ...]:
    return '"><v>', numbers.cast(pa.string()), "</v></c>"


def _text_ends(texts: pa.Array, above: int) -> tuple[Any, ...]:
    if (is_long := to_mask(pc.greater(pc.utf8_length(texts), _CELL_CHARACTERS))).any():
        raise TweetlakeError(
            f"Row {above + is_long.argmax()} has a value of more than {_CELL_CHARACTERS:,} characters, which Excel "
            "cannot hold. Use another format, or leave that column out with --columns."
        )
    texts = with_mapped(texts, to_mask(pc.match_substring_regex(texts, _MAY_NEED_ESCAPES)), _escaped)
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        texts = pc.replace_substring(texts, character, entity)
    return '" t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is></c>"


def _escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _joined(*pieces: Any) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
