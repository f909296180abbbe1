"""Decoding stored records again with today's readers, while keeping what only the load knew."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa

from tweetlake.errors import SourceError
from tweetlake.formats import mastodon
from tweetlake.formats.batch import OWNER_COLUMNS, Batch
from tweetlake.formats.json.records import json_formats
from tweetlake.formats.json_values import UnreadableError, dict_at, members_of, parse, starts_with
from tweetlake.formats.platforms import ALL, decode_alone, stored_posts
from tweetlake.formats.record_fields import is_table_context, row_cells, table_of
from tweetlake.formats.tables import cells, dates, json_rows
from tweetlake.formats.tables.columns import CHOOSABLE, JSON_STYLE, Choices, match_columns
from tweetlake.formats.tables.rows import FROM_RECORD, FROM_TABLE, ID_COLUMNS, READERS, RowReader
from tweetlake.formats.tweet_text import unescape
from tweetlake.model.notices import ACCOUNT, ACCOUNT_DELETED
from tweetlake.model.post import DECODED, FROM_API, MADE_UP, TIME, WITH_NOTE, Post
from tweetlake.text.times import parse_time

# Gives one stored row's value in a column.
Stored = Callable[[str], Any]
# A post and its rank.
Found = tuple[Post, int] | None
# A notice's kind, subject, time and `up_to`.
Typed = tuple[str, str | None, datetime | None, int | None]

# What a withdrawal leaves in place of a post or an account inside another record.
_STUB = b'"withdrawn":true'
_TIMES = [column.name for column in DECODED if column.type == TIME]
# A stored time is at most this far from its cell's, which may lack the clock and the zone.
_LEEWAY = timedelta(hours=24 + 14)


def reread_posts(posts: pa.Table) -> pa.Table:
    """The columns of `DECODED` and `fullness` for each stored row, and whether its record was `understood`.

    A row that was not keeps its values. Ids never change. Locations and accounts that a scrub or a withdrawal
    has emptied come back if the record still has them, so the caller must apply those again.
    """

    @cache
    def column(name: str) -> list[Any]:
        values: list[Any] = (posts[name].cast(pa.string()) if name in _TIMES else posts[name]).to_pylist()
        return values

    sources = [(raw or b"", context) for raw, context in zip(column("raw"), column("context"), strict=True)]
    in_records: dict[int, Found] = {}
    for from_api in (True, False):
        places = [
            place
            for place, (raw, context) in enumerate(sources)
            if bool(_rank_in(column("fullness")[place])) == from_api
            and not (context and is_table_context(context))
            and (from_api or _is_exported_record(raw, context))
        ]
        records = [sources[place] for place in places]
        in_records |= zip(places, stored_posts(records, json_formats() if from_api else ALL), strict=True)
    batch, understood = Batch(), []
    for place in range(len(posts)):

        def stored(name: str, place: int = place) -> Any:
            return column(name)[place]

        found = _reread(stored, in_records.get(place))
        understood.append(found is not None)
        post, rank = found or (_as_stored(stored), _rank(stored))
        post.id, post.raw, post.context = stored("id"), stored("raw"), stored("context")
        batch.add(post, "", rank)
    batch.end_piece(0)
    return batch.table().select([*DECODED.names, "fullness"]).append_column("understood", pa.array(understood, "bool"))


def reread_notice(kind: str, subject: str | None, record: bytes) -> Typed:
    """Types a stored notice as a load would today. The time is None where the record gives none."""
    # Neither a table's row nor the data of a Mastodon event is a whole record.
    is_part = kind == "context" or (subject or "").startswith(mastodon.local_name(""))
    found = None if is_part else notice_in_reject(record)
    if found and (found[1] or not subject):
        return found
    if kind == ACCOUNT_DELETED and subject:
        subject = ACCOUNT + subject.removeprefix(ACCOUNT)
    return kind, subject, None, None


def notice_in_reject(record: bytes) -> Typed | None:
    """The notice that a record is today, though it was once rejected."""
    batch = decode_alone(record, json_formats())
    if batch.ranks or len(batch.findings.notices) != 1:
        return None
    notice = batch.findings.notices[0]
    return notice.kind, notice.id, notice.at, notice.up_to


def _rank(stored: Stored) -> int:
    return _rank_in(stored("fullness"))


def _rank_in(fullness: int | None) -> int:
    return (fullness or 0) & (FROM_API | WITH_NOTE)


def _as_stored(stored: Stored) -> Post:
    return Post(**{name: value for name in DECODED.names if (value := stored(name)) is not None})


def _reread(stored: Stored, in_record: Found) -> Found:
    raw, context = stored("raw") or b"", stored("context")
    try:
        if context and is_table_context(context):
            found = _from_table_row(stored, raw, context)
        elif _rank(stored):
            found = in_record and _from_platform(stored, in_record)
        elif in_record:
            # An export's other cells are not stored, so its values stay.
            found = _filled_from(in_record[0], stored), FROM_TABLE
        else:
            found = _from_json_row(stored, raw)
    except (UnreadableError, SourceError):
        return None
    if found is None:
        return None
    post = found[0]
    is_made_up = stored("id").startswith(MADE_UP)
    if post.id != stored("id") and not is_made_up:
        return None
    # An API's page or an export may have shown that the id is the platform's. Older lakes have null here.
    if is_made_up or stored("local_id") is False:
        post.local_id = False
    if _STUB in raw or _STUB in (context or b""):
        return _filled_from(post, stored), _rank(stored)
    return found


def _filled_from(post: Post, stored: Stored) -> Post:
    """The stored values, with `post`'s in those of the newer columns that are empty."""
    kept = _as_stored(stored)
    for name in (*FROM_RECORD, "local_id"):
        if stored(name) is None:
            setattr(kept, name, getattr(post, name))
    kept.withheld |= post.withheld
    return kept


def _from_platform(stored: Stored, found: tuple[Post, int]) -> Found:
    post = found[0]
    if post.author is None and stored("author"):
        # A personal archive names its owner in another file.
        for name in OWNER_COLUMNS:
            setattr(post, name, stored(name))
    if post.platform == mastodon.NAME:
        # The event's name told of the edit, and the statuses around it gave the parent's URI.
        post.edited_at = post.edited_at or stored("edited_at")
        if ":" in (stored("reply_to_id") or ""):
            post.reply_to_id = stored("reply_to_id")
    return found


def _is_exported_record(raw: bytes, context: bytes | None) -> bool:
    """Whether a row of a table came from an export that had source records."""
    if context:
        return True
    try:
        members = members_of(raw)
    except UnreadableError:
        return False
    is_nested = any(starts_with(value, b"{") for value in members.values())
    return is_nested and not (json_rows.claims(members) and "content" not in members)


def _from_json_row(stored: Stored, raw: bytes) -> Found:
    row = json_rows.flat_row(dict_at(parse(raw)))
    return _from_cells(stored, tuple(row), list(row.values()), None, is_text=False)


def _from_table_row(stored: Stored, raw: bytes, context: bytes) -> Found:
    table, row = table_of(context), row_cells(raw, context)
    if len(row) < len(table["columns"]):
        return None
    choices = tuple(table["choices"].items()) if "choices" in table else None
    return _from_cells(stored, tuple(table["columns"]), row, choices, table["style"] not in (JSON_STYLE, "sql"))


def _from_cells(
    stored: Stored, header: tuple[str, ...], row: list[Any], choices: Choices | None, is_text: bool
) -> Found:
    post = None
    with suppress(SourceError):
        post = _read_row(stored, header, row, choices or (), is_text)
    if choices is None and (shown := _choices_shown(stored, header, row, post)):
        post = _read_row(stored, header, row, shown, is_text)
    if post is None:
        return None
    # The order of day and month, and whether a column's ids were rounded, showed only in the whole table.
    for name in _TIMES:
        setattr(post, name, stored(name) or getattr(post, name))
    for name in ID_COLUMNS:
        if cells.ends_in_zeros(getattr(post, name) or "") and stored(name) is None:
            setattr(post, name, None)
    return post, FROM_TABLE


def _read_row(stored: Stored, header: tuple[str, ...], row: list[Any], choices: Choices, is_text: bool) -> Post | None:
    places = match_columns(header, choices).places
    if "text" not in places:
        return None
    order = _date_order(row[places["created_at"]], stored("created_at")) if "created_at" in places else None
    # Only the start of an exported file says whether a `'` was put before its formulas.
    is_guarded = is_text and _lost_a_guard(stored, places, row)
    batch = Batch()
    _reader(header, choices, order, is_guarded).add(row, b"", None, batch)
    return batch.posts[0] if batch.posts else None


def _lost_a_guard(stored: Stored, places: dict[str, int], row: list[Any]) -> bool:
    """Whether the load took a `'` off any cell."""
    guarded = ((name, row[place]) for name, place in places.items() if str(row[place])[:1] == "'")
    return any(name in DECODED.names and cell[1:] == stored(name) for name, cell in guarded)


@lru_cache(maxsize=256)
def _reader(header: tuple[str, ...], choices: Choices, date_order: str | None, is_guarded: bool) -> RowReader:
    return RowReader(match_columns(header, choices), date_order, guarded=is_guarded)


def _date_order(cell: Any, stored_time: str | None) -> str | None:
    """The order of day and month by which the load read a cell."""
    if dates.needs_order(cell) and (time := parse_time(stored_time or "")):
        for order in dates.DATE_ORDERS:
            with suppress(ValueError):
                if (read := dates.read_time(cell, order)) and abs(read - time) <= _LEEWAY:
                    return order
    return None


def _choices_shown(stored: Stored, header: tuple[str, ...], row: Sequence[Any], usual: Post | None) -> Choices:
    """The `--column` options that a row's stored values show, since older lakes did not record them.

    A value that the usual column does not give, but another does, was chosen.
    """
    choices: dict[str, str] = {}
    for name in CHOOSABLE:
        read, value = _text if name == "text" else READERS.get(name), stored(name)
        if not read or not value or value is True or name == "platform" or (usual and getattr(usual, name) == value):
            continue
        for place, cell in enumerate(row[: len(header)]):
            with suppress(ValueError, cells.DamagedIdError):
                if name not in choices and read(cell) == value:
                    choices[name] = header[place] if header.count(header[place]) == 1 else str(place + 1)
    return tuple(choices.items())


def _text(cell: Any) -> str:
    return unescape(cells.repaired(cells.as_written(cell)))
