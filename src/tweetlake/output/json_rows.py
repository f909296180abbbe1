"""JSON: one array of objects, or one object on each line."""

from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import pyarrow as pa

from tweetlake.output.cells import json_texts, plain_values
from tweetlake.output.formats import Settings
from tweetlake.output.line_layout import JSON, Layout
from tweetlake.output.lines import Lines, in_lines
from tweetlake.runtime.streams import in_slices


def write_jsonl(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    for lines in _lines(reader):
        file.write(lines)


def write_json(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    _write_array(_lines(reader), file)


def write_solr(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    """Writes an array of documents to post to Solr's /update. Solr has no nulls, so such fields are left out."""
    _write_array((_plainly(batch, sparse=True) for batch in in_slices(reader)), file)


def _write_array(runs: Iterator[Lines], file: BinaryIO) -> None:
    file.write(b"[")
    for number, lines in enumerate(runs):
        file.write((b",\n" if number else b"") + bytes(lines[:-1]).replace(b"\n", b",\n"))
    file.write(b"]\n")


def _lines(reader: pa.RecordBatchReader) -> Iterator[Lines]:
    names = reader.schema.names
    if len(set(names)) < len(names):
        return map(_plainly, in_slices(reader))
    keys = [b"%b%b:" % (b"," if number else b"{", msgspec.json.encode(name)) for number, name in enumerate(names)]
    return in_lines(reader, _plainly, Layout(JSON, [*keys, b"}\n"], b"null", json_texts))


def _plainly(batch: pa.RecordBatch, sparse: bool = False) -> bytes:
    names, rows = batch.schema.names, zip(*map(plain_values, batch.columns), strict=True)
    objects = [dict(zip(names, row, strict=True)) for row in rows]
    if sparse:
        objects = [{name: value for name, value in row.items() if value not in (None, [])} for row in objects]
    return msgspec.json.Encoder().encode_lines(objects)
