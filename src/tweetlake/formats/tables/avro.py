"""Avro files, as Hadoop archives of yourTwapperKeeper's tables hold them."""

import zlib
from collections.abc import Iterator
from typing import Any

from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import OtherKindError, Stream, damage_as_problem
from tweetlake.formats.tables.pieces import Record, Table, numbered, split_table

_ERRORS = (ValueError, EOFError, zlib.error, IndexError, KeyError, StopIteration, MemoryError, OverflowError)


def recognises(head: bytes) -> bool:
    return head.startswith(b"Obj\x01")


def split(stream: Stream) -> Iterator[Piece]:
    from fastavro import reader
    from fastavro.schema import SchemaParseException

    with damage_as_problem("Avro header", SchemaParseException, *_ERRORS):
        records: Any = reader(stream.reader(), handle_unicode_errors="replace")
    if not isinstance(records.writer_schema, dict) or "fields" not in records.writer_schema:
        raise OtherKindError("holds no posts: its Avro values are not records")
    header = tuple(field["name"] for field in records.writer_schema["fields"])
    yield from split_table(stream, Table(header, _records(records)), start=stream.position)


def _records(records: Iterator[dict[str, Any]]) -> Iterator[Record]:
    with damage_as_problem("Avro data", *_ERRORS):
        yield from numbered(tuple(record.values()) for record in records)
