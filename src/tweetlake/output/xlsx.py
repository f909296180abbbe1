"""Excel workbooks. Ids, times and text are text cells, so nothing is rounded or run."""

from typing import Any, BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from tweetlake.errors import TweetlakeError
from tweetlake.output.cells import as_text, plain_values
from tweetlake.output.formats import Settings
from tweetlake.runtime.streams import in_slices

_SHEET_ROWS = 1_048_575
_CELL_CHARACTERS = 32_767
# Excel keeps 15 digits of a number.
_EXACT_NUMBERS = 10**15


def write_xlsx(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    """Writes a workbook. Rows that do not fit on a sheet go on to the next."""
    try:
        with Workbook(file, {"constant_memory": True, "use_zip64": True}) as workbook:
            sheet, number = _new_sheet(workbook, reader.schema.names), 0
            for batch in in_slices(reader):
                for row in zip(*map(plain_values, batch.columns), strict=True):
                    if number == _SHEET_ROWS:
                        sheet, number = _new_sheet(workbook, reader.schema.names), 0
                    number += 1
                    _write_row(sheet, number, row)
    except FileCreateError as error:
        raise error.args[0] from None


def _new_sheet(workbook: Any, names: list[str]) -> Any:
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    _write_row(sheet, 0, tuple(names))
    return sheet


def _write_row(sheet: Any, number: int, row: tuple[Any, ...]) -> None:
    for column, value in enumerate(row):
        if value is None:
            continue
        if isinstance(value, bool):
            sheet.write_boolean(number, column, value)
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _EXACT_NUMBERS):
            sheet.write_number(number, column, value)
        elif len(text := as_text(value)) > _CELL_CHARACTERS:
            raise TweetlakeError(
                f"Row {number} has a value of more than {_CELL_CHARACTERS:,} characters, which Excel cannot hold. "
                "Use another format, or leave that column out with --columns."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such text for rich-text markup, and would write it unescaped.
            sheet.write_rich_string(number, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(number, column, text)
