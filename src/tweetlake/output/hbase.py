"""Input for HBase's ImportTsv, which knows no header, quotes or escapes."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.output.formats import Settings


def write_hbase(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    for batch in reader:
        lines = pc.binary_join_element_wise(*map(_cells, batch.columns), "\t", null_handling="replace")
        file.write("\n".join([*lines.to_pylist(), ""]).encode())


def _cells(column: pa.Array) -> pa.Array:
    texts = (
        pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
        if pa.types.is_list(column.type)
        else column.cast(pa.string())
    )
    return pc.replace_substring_regex(texts, "[\t\r\n]", " ")
