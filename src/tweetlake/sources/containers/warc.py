"""WARC files of API traffic, as Social Feed Manager keeps them."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from tweetlake.errors import SourceError
from tweetlake.formats.chunks import Chunks
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import Stream, chunks_of, damage_as_problem
from tweetlake.sources.containers.members import Member, split_members


def recognises(head: bytes) -> bool:
    return head.startswith(b"WARC/")


def split(stream: Stream) -> Iterator[Piece]:
    from warcio.archiveiterator import ArchiveIterator
    from warcio.exceptions import ArchiveLoadFailed

    with damage_as_problem("WARC records", ArchiveLoadFailed):
        # Members are named by number, since a request's address could hold a token.
        members = (
            Member(f"record-{number}", partial(_body, record), may_break_off=partial(_is_ended_stream, record))
            for number, record in enumerate(_records(ArchiveIterator(stream.reader())), 1)
            if record.rec_type == "response" and record.http_headers and record.http_headers.get_statuscode() == "200"
        )
        yield from split_members(stream, members)


def _records(archive: Iterator[Any]) -> Iterator[Any]:
    # warcio raises these for a response without an address, and for an impossibly large length.
    with damage_as_problem("WARC records", AttributeError, OverflowError):
        for record in archive:
            if record.length is None or record.length > sys.maxsize:
                raise SourceError("is damaged: a WARC record does not state its length")
            yield record


def _is_ended_stream(record: Any) -> bool:
    return (
        "stream" in record.rec_headers.get_header("WARC-Target-URI", "").partition("?")[0]
        and not record.raw_stream.limit
    )


def _body(record: Any) -> Chunks:
    # The body's first bytes tell whether it is gzipped: some records say so and are not.
    record.http_headers.remove_header("content-encoding")
    yield from chunks_of(record.content_stream())
    record.raw_stream.read(1024)
    if record.raw_stream.limit > 0:
        raise SourceError("is cut short: it is shorter than its stated length")
