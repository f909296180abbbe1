"""yourTwapperKeeper's JSON export: one object with `archive_info` and an array `tweets`, of any size."""

import re
from collections.abc import Iterator

from tweetlake.formats.json.splitting import split_array
from tweetlake.formats.json_values import UnreadableError, dict_at, parse
from tweetlake.formats.piece import Piece
from tweetlake.formats.stream import Stream
from tweetlake.formats.tables.ytk_archives import about_archive, describing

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
