"""JSON: one array of objects, or one object on each line."""

from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import pyarrow as pa

from tweetlake.export.cells import plain_values
from tweetlake.export.formats import Settings
from tweetlake.export.streams import in_slices


def write_jsonl(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    for lines in _lines(reader):
        file.write(lines)


def write_json(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    file.write(b"[")
    for number, lines in enumerate(_lines(reader)):
        file.write((b",\n" if number else b"") + lines[:-1].replace(b"\n", b",\n"))
    file.write(b"]\n")


def _lines(reader: pa.RecordBatchReader) -> Iterator[bytes]:
    names = reader.schema.names
    encoder = msgspec.json.Encoder()
    for batch in in_slices(reader):
        rows = zip(*map(plain_values, batch.columns), strict=True)
        yield encoder.encode_lines([dict(zip(names, row, strict=True)) for row in rows])
