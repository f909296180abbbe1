"""CSV, as RFC 4180 has it, and safe to open in a spreadsheet."""

from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.output.cells import as_text, is_text_list, iso_times, json_texts, plain_values
from tweetlake.output.formats import Settings
from tweetlake.output.line_layout import EXACT_CSV, SAFE_CSV, Layout
from tweetlake.output.lines import in_lines
from tweetlake.runtime.arrays import text_buffers

# Quotes already in front count too, so that taking one quote off always gives the text back.
FORMULA = r"^'*[=+\-@\t\r]"


def write_csv(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    names = _cells(pa.array(reader.schema.names), settings.exact).to_pylist()
    if settings.exact and (names[0] == "id" or (len(names) > 1 and names[0].isidentifier())):
        # No CSV reader minds the quotes, and they tell a later load that no cell has been given a `'`.
        names[0] = f'"{names[0]}"'
    file.write(",".join(names).encode() + b"\r\n")
    # A line of one null would be blank, and readers would skip it.
    null, cells = '""' if len(names) == 1 else "", partial(_cells, exact=settings.exact)

    def plainly(batch: pa.RecordBatch) -> memoryview:
        rows = pc.binary_join_element_wise(
            *map(cells, batch.columns), ",", null_handling="replace", null_replacement=null
        )
        return text_buffers(pc.binary_join_element_wise(rows, "", "\r\n"))[1].data

    between = [b"", *[b","] * (len(names) - 1), b"\r\n"]
    layout = Layout(EXACT_CSV if settings.exact else SAFE_CSV, between, null.encode(), cells)
    for lines in in_lines(reader, plainly, layout):
        file.write(lines)


def _cells(column: pa.Array, exact: bool) -> pa.Array:
    kind = column.type
    if pa.types.is_timestamp(kind):
        return iso_times(column)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.bool_():
        return column.cast(pa.string())
    if is_text_list(kind):
        return _quoted(json_texts(column))
    if kind != pa.string():
        column = pa.array([None if value is None else as_text(value) for value in plain_values(column)], pa.string())
    if not exact:
        column = _where(column, FORMULA, pc.binary_join_element_wise("'", column, ""))
    return _quoted(column)


def _quoted(texts: pa.Array) -> pa.Array:
    # Empty text is quoted to tell it from null. Semicolons and tabs are, since some spreadsheets split at them.
    return _where(
        texts, '[",;\t\r\n]|^$', pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    )


def _where(texts: pa.Array, pattern: str, changed: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, pattern), changed, texts)
