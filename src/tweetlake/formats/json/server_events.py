"""Server-sent events, as Mastodon's streaming API sends them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tweetlake.formats import mastodon
from tweetlake.formats.batch import Batch
from tweetlake.formats.chunks import skip
from tweetlake.formats.json.records import decode_lines
from tweetlake.formats.json.splitting import split_lines
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import Stream

_START = re.compile(rb"(?:\s*:[^\n]*\n)*\s*event: ?[\w.]+\r?\ndata:")
_EVENT = re.compile(rb"event: ?([\w.]+)\s*$")


def recognises(head: bytes) -> bool:
    return bool(_START.match(head))


def split(stream: Stream) -> Iterator[Piece]:
    event = b""
    for piece in split_lines(skip(stream.chunks, stream.position), stream.position):
        last_event = _EVENT.search(piece.data[-100:])
        if piece.decode is decode_lines:
            # A later load cannot resume between an event's name and its data.
            yield replace(piece, decode=_decode, arguments=(event,), position=None if last_event else piece.position)
        else:
            yield piece
        event = last_event[1] if last_event else b""


def _decode(data: bytes, batch: Batch, event: bytes) -> int:
    lines = data.removesuffix(b"\n").split(b"\n")
    for batch.line, line in enumerate(lines):
        field, _, value = line.rstrip(b"\r").partition(b":")
        if field == b"event":
            event = value.strip()
        elif field == b"data":
            mastodon.add_event(event.decode(errors="replace"), value.removeprefix(b" "), batch)
        elif field.strip() not in (b"", b"id", b"retry"):
            batch.reject("not a line of an event stream", line)
    return len(lines)
