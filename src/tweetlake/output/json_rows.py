"""JSON: one array of objects, or one object on each line."""

from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import pyarrow as pa

from tweetlake.output.cells import plain_values
from tweetlake.output.formats import Settings
from tweetlake.runtime.streams import in_slices


def write_jsonl(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    for lines in _lines(reader):
        file.write(lines)


def write_json(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    _write_array(_lines(reader), file)


def write_solr(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    """Writes an array of documents to post to Solr's /update. Solr has no nulls, so such fields are left out."""
    _write_array(_lines(reader, sparse=True), file)


def _write_array(runs: Iterator[bytes], file: BinaryIO) -> None:
    file.write(b"[")
    for number, lines in enumerate(runs):
        file.write((b",\n" if number else b"") + lines[:-1].replace(b"\n", b",\n"))
    file.write(b"]\n")


def _lines(reader: pa.RecordBatchReader, sparse: bool = False) -> Iterator[bytes]:
    names = reader.schema.names
    encoder = msgspec.json.Encoder()
    for batch in in_slices(reader):
        rows = zip(*map(plain_values, batch.columns), strict=True)
        objects = [dict(zip(names, row, strict=True)) for row in rows]
        if sparse:
            objects = [{name: value for name, value in row.items() if value not in (None, [])} for row in objects]
        yield encoder.encode_lines(objects)
