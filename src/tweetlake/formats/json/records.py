"""Handing each JSON record to the format that knows it."""

import codecs
from functools import cache
from itertools import pairwise

from tweetlake.formats import twitter_notices, twitter_v1
from tweetlake.formats.batch import Batch
from tweetlake.formats.json.scanner import Scanner, restarts
from tweetlake.formats.json_values import JsonFormat, Members, NotAPostError, UnreadableError, members_of
from tweetlake.formats.platforms import DISTINCTIVE, TWITTER
from tweetlake.formats.plugins import installed_formats
from tweetlake.formats.tables import json_rows

_BETWEEN_RECORDS = b" \t\r\n,[]"


@cache
def json_formats() -> list[JsonFormat]:
    return [*installed_formats("claims"), *DISTINCTIVE, json_rows, *TWITTER]


def decode_lines(data: bytes, batch: Batch) -> int:
    if data.isspace():
        return data.count(b"\n")
    expect_v1 = True
    quick, add, find = twitter_v1.decode_quickly, batch.add, data.find
    start = number = 0
    # `find` is several times faster than `split` on long lines.
    while start < len(data):
        end = find(b"\n", start)
        if is_last := end < 0:
            end = len(data)
        record = data[start:end].removesuffix(b"\r")
        batch.line = number
        start, number = end + 1, number + 1
        if expect_v1 and (post := quick(record)):
            add(post, twitter_v1.NAME)
        elif record.strip():
            expect_v1 = _decode_record(record, batch, is_last) in (twitter_v1, twitter_notices, None)
    return number


def decode_documents(data: bytes, batch: Batch, ends: list[int]) -> int:
    """Decodes the objects that end at the offsets `ends`.

    If `ends` is empty, the data is what follows a source's last whole object.
    """
    first_line = batch.line
    for start, end in pairwise([0, *(ends or [len(data)])]):
        span = data[start:end]
        record = span.lstrip(_BETWEEN_RECORDS)
        batch.line += span.count(b"\n", 0, len(span) - len(record))
        stray, brace, rest = record.partition(b"{")
        if stray:
            batch.reject("not a JSON object", stray.rstrip(_BETWEEN_RECORDS), foreign=True)
            batch.line += stray.count(b"\n")
            record = brace + rest
        if post := twitter_v1.decode_quickly(record):
            batch.add(post, twitter_v1.NAME)
        elif record:
            _decode_record(record, batch, is_last=not ends)
        if b"\n" in record:
            batch.line += record.count(b"\n")
    return batch.line - first_line


def _decode_record(record: bytes, batch: Batch, is_last: bool) -> JsonFormat | None:
    try:
        return _decode_object(record, members_of(record), batch)
    except NotAPostError as error:
        batch.reject(str(error), record, foreign=True)
    except UnreadableError as error:
        if _decode_several(record, batch) or _salvage(record, batch):
            return None
        batch.reject(str(error), record)
        batch.findings.cut_short |= is_last and record.startswith(b"{") and not Scanner().ends(record)
    return None


def _decode_object(record: bytes, members: Members, batch: Batch) -> JsonFormat:
    for json_format in json_formats():
        if json_format.claims(members):
            json_format.decode(record, members, batch)
            return json_format
    raise NotAPostError(f"not a post: an object with {', '.join(list(members)[:6]) or 'no fields'}")


def _decode_several(line: bytes, batch: Batch) -> bool:
    """Decodes a line that holds several whole objects: an array, or files that were joined."""
    line = line.removeprefix(codecs.BOM_UTF8).strip(_BETWEEN_RECORDS + b"\0")
    if not line:
        return True
    ends = Scanner().ends(line)
    if not ends or ends[-1] != len(line):
        return False
    records = [line[start:end].lstrip(_BETWEEN_RECORDS + codecs.BOM_UTF8) for start, end in pairwise([0, *ends])]
    if not all(map(_is_object, records)):
        return False
    for record in records:
        _decode_record(record, batch, is_last=False)
    return True


def _salvage(damaged: bytes, batch: Batch) -> bool:
    """Recovers whole records that a damaged one has run into."""
    first_line, rejected_from = batch.line, 0
    for start, end in pairwise([*restarts(damaged), len(damaged)]):
        record = damaged[start:end].rstrip(_BETWEEN_RECORDS)
        if not (_is_object(record) and any(json_format.claims(members_of(record)) for json_format in json_formats())):
            continue
        if start > rejected_from:
            batch.reject("not valid JSON: the record breaks off", damaged[rejected_from:start])
        batch.line += damaged.count(b"\n", rejected_from, start)
        _decode_record(record, batch, is_last=False)
        batch.line += damaged.count(b"\n", start, end)
        rejected_from = end
    if 0 < rejected_from < len(damaged):
        batch.reject("not valid JSON: the record breaks off", damaged[rejected_from:])
    batch.line = first_line
    return rejected_from > 0


def _is_object(record: bytes) -> bool:
    try:
        members_of(record)
    except UnreadableError:
        return False
    return True
