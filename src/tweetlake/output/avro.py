"""Avro records named `tweets`, with yourTwapperKeeper's fourteen fields."""

from typing import Any, BinaryIO

import pyarrow as pa
from fastavro import writer

from tweetlake.output.formats import Settings

# These files have no nulls: each type has a value that stands for a missing one.
_KINDS: dict[pa.DataType, tuple[str, Any]] = {
    pa.string(): ("string", "NONE"),
    pa.float64(): ("double", 0.0),
    pa.int64(): ("long", 0),
}


def write_avro(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    fields = [
        {"name": column.name, "type": _KINDS[column.type][0], "default": _KINDS[column.type][1]}
        for column in reader.schema
    ]
    filled = (
        pa.RecordBatch.from_arrays(
            [column.fill_null(_KINDS[column.type][1]) for column in batch.columns], reader.schema.names
        )
        for batch in reader
    )
    records = (record for batch in filled for record in batch.to_pylist())
    writer(
        file, {"type": "record", "name": "tweets", "fields": fields}, records, codec="deflate", sync_interval=1 << 20
    )
