"""Handing each JSON record to the format that knows it."""

import codecs
from collections.abc import Callable, Iterator
from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tweetlake.formats import bluesky, mastodon, twitter_v1, twitter_v2
from tweetlake.formats.batch import Batch
from tweetlake.formats.extraction.tape import line_spans
from tweetlake.formats.extraction.values import Values
from tweetlake.formats.json.scanner import Scanner, restarts
from tweetlake.formats.json_values import JsonFormat, Members, NotAPostError, UnreadableError, members_of
from tweetlake.formats.piece import Piece
from tweetlake.formats.platforms import DISTINCTIVE, TWITTER
from tweetlake.formats.plugins import installed_formats
from tweetlake.formats.shaped_posts import ColumnRules
from tweetlake.formats.tables import json_rows
from tweetlake.runtime.arrays import Ints

_BETWEEN_RECORDS = b" \t\r\n,[]"
# A piece's format is guessed from this much of it. A wrong guess costs only time.
_HEAD_BYTES = 1 << 16


class _FastPath(NamedTuple):
    """A format whose usual records the extractor reads, many at a time."""

    name: str
    rules: ColumnRules
    may_be_in: Callable[[bytes], bool]
    read: Callable[[bytes, Ints, Ints, Batch], Values]
    # Where a record has its time.
    time_path: tuple[str, ...] = ("created_at",)


_FAST_PATHS = [
    _FastPath(twitter_v1.NAME, twitter_v1.RULES, twitter_v1.may_be_in, twitter_v1.read_clear_tweets),
    _FastPath(
        bluesky.NAME, bluesky.RULES, bluesky.may_be_in, bluesky.read_clear_events, ("commit", "record", "created_at")
    ),
    _FastPath(mastodon.NAME, mastodon.RULES, mastodon.may_be_in, mastodon.read_clear_statuses),
    _FastPath(twitter_v2.NAME, twitter_v2.RULES, twitter_v2.may_be_in, twitter_v2.read_clear_tweets),
]
# The keys that show a v1 tweet, a Mastodon status and a v2 tweet.
_SIGNS = [{"id_str", "user", "entities"}, {"uri", "account", "content"}, {"text", "author_id", "public_metrics"}]


@cache
def json_formats() -> list[JsonFormat]:
    return [*installed_formats("claims"), *DISTINCTIVE, json_rows, *TWITTER]


def decode_lines(data: bytes, batch: Batch) -> int:
    if data.isspace():
        return data.count(b"\n")
    fast = _fast_path_for(data)
    starts, stops = line_spans(data, batch.is_compiled and fast is not None)
    for place, record in _unclear(data, starts, stops, list(range(len(starts))), fast, batch):
        if record.strip():
            _decode_record(record, batch, is_last=place == len(starts) - 1 and not data.endswith(b"\n"))
    return len(starts)


def decode_documents(data: bytes, batch: Batch, ends: list[int]) -> int:
    """Decodes the objects that end at the offsets `ends`.

    If `ends` is empty, the data is what follows a source's last whole object.
    """
    spans = []
    for start, end in pairwise([0, *(ends or [len(data)])]):
        start = end - len(data[start:end].lstrip(_BETWEEN_RECORDS))
        brace = found if (found := data.find(b"{", start, end)) >= 0 else end
        spans += [span for span in ((start, brace), (brace, end)) if span[0] < span[1]]
    starts, stops = np.array(spans, np.int64).reshape(-1, 2).T.copy()
    breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    first_line, count = batch.line, int(breaks.searchsorted(ends[-1] if ends else len(data)))
    lines = (first_line + breaks.searchsorted(starts)).tolist()
    for _, record in _unclear(data, starts, stops, lines, _fast_path_for(data), batch):
        if record.startswith(b"{"):
            _decode_record(record, batch, is_last=not ends)
        else:
            batch.reject("not a JSON object", record.rstrip(_BETWEEN_RECORDS), foreign=True)
    batch.line = first_line + count
    return count


def is_mostly_compiled(piece: Piece) -> bool:
    """Whether a piece seems to be of a format that is decoded mostly without the interpreter's lock."""
    if twitter_v2.starts_as_page(piece.data):
        return True
    if piece.decode is decode_documents:
        records = [
            piece.data[start:end].lstrip(_BETWEEN_RECORDS) for start, end in pairwise([0, *piece.arguments[0][:8]])
        ]
    else:
        records = piece.data[:_HEAD_BYTES].split(b"\n")[:8] if piece.decode is decode_lines else []
    objects = [members_of(record) for record in records if _is_object(record)]
    if any(members.keys() >= keys for members in objects for keys in _SIGNS):
        return True
    # Most of Jetstream's other events are notices, which are decoded one by one.
    return bool(objects) and all(map(bluesky.is_about_post, objects))


def _fast_path_for(data: bytes) -> _FastPath | None:
    head = data[:_HEAD_BYTES]
    return next((fast for fast in _FAST_PATHS if fast.may_be_in(head)), None)


def _unclear(
    data: bytes, starts: Ints, stops: Ints, lines: list[int], fast: _FastPath | None, batch: Batch
) -> Iterator[tuple[int, bytes]]:
    """Adds the records that the fast path takes, and yields each other one, with its place, when its turn comes."""
    others, times = np.arange(len(starts)), []
    if fast:
        taken = fast.read(data, starts, stops, batch)
        others = np.flatnonzero(~taken.present)
        times = reduce(Values.__getitem__, fast.time_path, taken).texts()
    done = 0
    for place, start, stop in zip(others.tolist(), starts[others].tolist(), stops[others].tolist(), strict=True):
        if fast and place > done:
            batch.add_read(fast.rules, lines[done:place], fast.name)
            batch.last_time = times[place - 1]
        batch.line, done = lines[place], place + 1
        yield place, data[start:stop]
    if fast and done < len(lines):
        batch.add_read(fast.rules, lines[done:], fast.name)


def _decode_record(record: bytes, batch: Batch, is_last: bool) -> None:
    try:
        _decode_object(record, members_of(record), batch)
    except NotAPostError as error:
        batch.reject(str(error), record, foreign=True)
    except UnreadableError as error:
        if _decode_several(record, batch) or _salvage(record, batch):
            return
        batch.reject(str(error), record)
        batch.findings.cut_short |= is_last and record.startswith(b"{") and not Scanner().ends(record)


def _decode_object(record: bytes, members: Members, batch: Batch) -> None:
    for json_format in json_formats():
        if json_format.claims(members):
            json_format.decode(record, members, batch)
            return
    raise NotAPostError(f"not a post: an object with {', '.join(list(members)[:6]) or 'no fields'}")


def _decode_several(whole: bytes, batch: Batch) -> bool:
    """Decodes a line that holds several whole objects: an array, or files that were joined."""
    line = whole.removeprefix(codecs.BOM_UTF8).strip(_BETWEEN_RECORDS + b"\0")
    if not line:
        return True
    ends = Scanner().ends(line)
    if not ends or ends[-1] != len(line):
        return False
    records = [line[start:end].lstrip(_BETWEEN_RECORDS + codecs.BOM_UTF8) for start, end in pairwise([0, *ends])]
    # One valid object may be unreadable too, such as a page that is over a limit.
    if records == [whole] or not all(map(_is_object, records)):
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
