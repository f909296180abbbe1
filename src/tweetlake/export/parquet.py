"""Parquet."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.export.formats import Settings

_ROW_GROUP_BYTES = 64 << 20


def write_parquet(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    with pq.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        waiting, size = [], 0
        for batch in reader:
            waiting.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting, size = [], 0
        if waiting:
            writer.write_table(pa.Table.from_batches(waiting))
