"""Parquet."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.output.formats import Settings
from tweetlake.runtime.arrays import INT64_MAX, gathered

_ROW_GROUP_BYTES = 64 << 20


def write_parquet(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    with pq.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        for rows in gathered(map(pa.table, reader), INT64_MAX, _ROW_GROUP_BYTES):
            writer.write_table(rows)
