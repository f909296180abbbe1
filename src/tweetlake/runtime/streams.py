"""Streams of record batches."""

from collections.abc import Iterator

import pyarrow as pa


def limited(reader: pa.RecordBatchReader, limit: int | None) -> pa.RecordBatchReader:
    def batches(left: int) -> Iterator[pa.RecordBatch]:
        while left and (batch := next(reader, None)) is not None:
            yield batch.slice(0, left)
            left -= min(left, len(batch))

    return reader if limit is None else pa.RecordBatchReader.from_batches(reader.schema, batches(limit))


def skipped(reader: pa.RecordBatchReader, count: int) -> pa.RecordBatchReader:
    def batches(left: int) -> Iterator[pa.RecordBatch]:
        for batch in reader:
            yield batch.slice(min(left, len(batch)))
            left -= min(left, len(batch))

    return pa.RecordBatchReader.from_batches(reader.schema, batches(count))


def start_of(rows: pa.Table | pa.RecordBatchReader, count: int) -> tuple[pa.Table, int]:
    """The first rows, and how many there are in all."""
    if isinstance(rows, pa.Table):
        return rows.slice(0, count), len(rows)
    batches, total = [], 0
    for batch in rows:
        if total < count:
            batches.append(batch.slice(0, count - total))
        total += len(batch)
    return pa.Table.from_batches(batches, rows.schema), total


def in_slices(reader: pa.RecordBatchReader, rows: int = 4096) -> Iterator[pa.RecordBatch]:
    """Batches that are small enough to turn into Python objects, and never empty."""
    for batch in reader:
        for start in range(0, len(batch), rows):
            yield batch.slice(start, rows)
