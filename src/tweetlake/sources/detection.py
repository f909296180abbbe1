"""Telling a file's format from its first bytes. A new format is a module, and a name in one of these lists."""

from collections.abc import Iterator
from dataclasses import replace

from tweetlake.formats.chunks import decompressor_for, in_utf8, peek
from tweetlake.formats.json import personal_archive, server_events, splitting, ytk_export
from tweetlake.formats.piece import Piece
from tweetlake.formats.plugins import installed_formats
from tweetlake.formats.stream import FileFormat, OtherKindError, Stream, TooLargeError
from tweetlake.formats.tables import avro, delimited, mysql_dump, parquet
from tweetlake.sources.containers import tar, warc, zip_archive

# A tar of bzip2 files inside a zip, gzipped, is four deep.
MAX_DEPTH = 6
_HEAD_BYTES = 4096
_BINARY: list[FileFormat] = [zip_archive, tar, warc, parquet, avro]
_TEXT: list[FileFormat] = [personal_archive, ytk_export, server_events, mysql_dump, splitting, delimited]


def split(stream: Stream) -> Iterator[Piece]:
    if stream.depth > MAX_DEPTH:
        raise TooLargeError(f"has archives nested deeper than the limit of {MAX_DEPTH}")
    stream.head, stream.chunks = peek(stream.chunks, _HEAD_BYTES)
    if unpack := decompressor_for(stream.head):
        chunks = stream.allowance.spending(unpack(stream.chunks))
        return split(replace(stream, chunks=chunks, path=None, depth=stream.depth + 1))
    for file_format in [*installed_formats("recognises"), *_BINARY]:
        if file_format.recognises(stream.head):
            return file_format.split(stream)
    stream.head, stream.chunks = peek(in_utf8(stream.chunks, stream.options.encoding), _HEAD_BYTES)
    stream.path = None
    for file_format in _TEXT:
        if file_format.recognises(stream.head):
            return file_format.split(stream)
    raise OtherKindError("holds no posts: it is of no format that tweetlake reads")
