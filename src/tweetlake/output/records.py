"""One line for each post: its source record, or its id."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.record_fields import is_table_context
from tweetlake.output.formats import Settings
from tweetlake.runtime.arrays import text_buffers
from tweetlake.runtime.streams import in_slices


def write_ids(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    for batch in in_slices(reader, 1 << 16):
        file.write(text_buffers(pc.binary_join_element_wise(batch["id"], "", "\n"))[1].data)


def write_raw(reader: pa.RecordBatchReader, file: BinaryIO, settings: Settings) -> None:
    for batch in in_slices(reader):
        file.write(b"\n".join([*map(_line, batch["raw"].to_pylist(), batch["context"].to_pylist()), b""]))


def _line(raw: bytes, context: bytes | None) -> bytes:
    """A post's source record as one line.

    A post from an API page goes out with the objects that it refers to, as the API sends a single tweet.
    """
    if context and is_table_context(context):
        return raw
    record = raw if context is None else b'{"data":%b,"includes":%b}' % (raw, context)
    # In JSON, a line break can only be space between values.
    return record.replace(b"\r\n", b"").replace(b"\n", b"") if b"\n" in record else record
