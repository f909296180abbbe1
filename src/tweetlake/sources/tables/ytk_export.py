"""yourTwapperKeeper's JSON export: one object with `archive_info` and an array `tweets`, of any size."""

import re
from collections.abc import Iterator
from typing import Any

from tweetlake.sources.batch import Batch
from tweetlake.sources.json_splitting import split_array
from tweetlake.sources.json_values import UnreadableError, dict_at, parse
from tweetlake.sources.piece import Piece
from tweetlake.sources.stream import Stream
from tweetlake.sources.tables.json_rows import about_archive

_START = re.compile(rb'\s*\{\s*"archive_info"\s*:\s*(\{.*?\}|null)\s*,\s*"tweets"\s*:\s*(?=\[)', re.DOTALL)


def recognises(head: bytes) -> bool:
    return bool(_START.match(head, 0, 1 << 16))


def split(stream: Stream) -> Iterator[Piece]:
    start = _START.match(stream.head)
    assert start
    try:
        archive = dict_at(parse(start[1]))
    except UnreadableError:
        archive = {}
    yield from split_array(stream, start.end(), (b"]}",))
    yield describing(about_archive(archive))


def describing(about: dict[str, Any]) -> Piece:
    return Piece(_describe, b"", None, (about,))


def _describe(data: bytes, batch: Batch, about: dict[str, Any]) -> int:
    batch.findings.about = about
    return 0
