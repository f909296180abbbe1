"""Parquet files."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import Stream, damage_as_problem
from tweetlake.formats.tables.pieces import Record, Table, numbered, split_table


def recognises(head: bytes) -> bool:
    return head.startswith(b"PAR1")


def split(stream: Stream) -> Iterator[Piece]:
    with stream.seekable() as file:
        with damage_as_problem("Parquet footer", pa.ArrowException, OSError):
            reader = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        groups = map(reader.metadata.row_group, range(reader.num_row_groups))
        stream.allowance.check(sum(group.total_byte_size for group in groups))
        header = tuple(_flat(reader.schema_arrow.empty_table()).column_names)
        yield from split_table(stream, Table(header, _records(reader)), start=stream.position)


def _flat(table: pa.Table) -> pa.Table:
    """Flattens structs into columns such as `user.screen_name`."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _records(reader: pq.ParquetFile) -> Iterator[Record]:
    with damage_as_problem("Parquet data", pa.ArrowException, OSError, ValueError, OverflowError):
        tables = (_flat(pa.Table.from_batches([batch])) for batch in reader.iter_batches(2048))
        yield from numbered(row for table in tables for row in zip(*map(_values, table.columns), strict=True))


def _values(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # Python's times end at microseconds, and making a zoned time for each row is slow.
        column = column.cast(pa.timestamp("us"), safe=False)
    values: list[Any] = column.to_pylist()
    return values
